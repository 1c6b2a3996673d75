#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Prometheus's node_exporter scrapes the peers in fallback, and loses none of our
# statistics or mlx5's to a clash of names.
#
# kernels: 6.12
# profiles: connectx
# cpus: 1
# matrix: one
# srq: 1
. tests/lib/invented-peers.sh

ADDRESS=127.0.0.1:9100

scrape() {
	# shellcheck disable=SC2016
	on a bash -c 'exec 3<>"/dev/tcp/${1/://}" && printf "GET /metrics HTTP/1.0\r\n\r\n" >&3 &&
		cat <&3' - $ADDRESS >/run/lab/metrics
}

# metric NAME
metric() {
	field "$1" "$(</run/lab/metrics)"
}

network connected a b
spawn a prometheus-node-exporter --web.listen-address=$ADDRESS --web.disable-exporter-metrics \
	--collector.disable-defaults --collector.ethtool --collector.ethtool.device-include='^ib0$' \
	--path.sysfs=/run/lab/sys/a 2>/run/lab/exporter.log
shows a status 'datagrams enhanced'
connect a b
eventually scrape
expect "the gauge" "$(metric 'node_ethtool_peers_fallback{device="ib0"}')" -eq 0

step "every statistic is a metric of its own"
expect "the collector's success" "$(metric 'node_scrape_collector_success{collector="ethtool"}')" -eq 1
expect "its complaints" "$(grep -E 'level=(warn|error)' /run/lab/exporter.log | grep -v 'as root' || true)" = ''
statistics=$(on a ethtool -S ib0)
expect_match "the statistics" "$statistics" ' enhanced_rx_packets: '
expect "the number of metrics" "$(grep -c '^# TYPE node_ethtool_.* untyped' /run/lab/metrics)" -eq \
	"$(grep -c '^ ' <<<"$statistics")"

step "three peers that do not listen"
knock a b 3
eventually statistic_is a peers_fallback -eq 3
scrape
expect "the gauge" "$(metric 'node_ethtool_peers_fallback{device="ib0"}')" -eq 3
