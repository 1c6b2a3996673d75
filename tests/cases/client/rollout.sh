#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The examples of the page on rolling out: from Debian's driver to ours, and back.
#
# kernels: 6.12
# matrix: one
# cpus: 1
. tests/lib/clients.sh

# As a script of its own, which stops at the first failure
canary_is_well() {
	bash -ec "$(example "Checking a canary")"
}

configure() {
	hosts_up connected b
	find_interface a
	ip link set "$interface" name fabric
	ip link set ib0 netns b name of-the-sm
	ip link set fabric name ib0
	run_example "An interface"
	eventually file_is /sys/class/net/ib0/operstate up
	reach a "${ip4[b]}"
}

start_fabric
add_hca a
add_hca b
start_sm
stay_outside a
install_examples /etc/modprobe.d/ib_ipoib.conf

step "a canary"
load_driver
configure
connect a b
said=$(canary_is_well)
expect_match "the last that it says" "${said##*$'\n'}" '^rtt '
statistics=$(ethtool -S ib0)
# shellcheck disable=SC2016
for name in $(sed -n '/^## What to watch/,/^## Old/s/^| \(`[^|]*\)|.*/\1/p' <<<"$MANUAL" | tr -d '`,'); do
	field "$name" "$statistics"
done
expect "the last statistic in the table" "$name" = rx_posted_bytes

step "old tuning"
put /sys/class/net/ib0/queues/rx-0/rps_cpus 1
tc qdisc add dev ib0 root pfifo
ethtool -K ib0 rx off tx off sg off gro off >/dev/null
run_example "Undoing old tuning"
file_is /sys/class/net/ib0/queues/rx-0/rps_cpus 0
expect_match "the qdisc" "$(tc qdisc show dev ib0)" '^qdisc noqueue'
expect_match "the features" "$(ethtool -k ib0)" \
	'rx-checksumming: on.*tcp-segmentation-offload: on.*generic-receive-offload: on'
works ib0 "${ip4[a]}" b

step "rolling back"
run_example "Datagrams alone"
file_is /sys/class/net/ib0/auto_connect 0
ip link add link ib0 name later type ipoib
file_is /sys/class/net/later/auto_connect 0
ip link delete later
carried b ud_rx $((1 << 18)) tcpcheck -c a -s b -b 256k "${ip4[b]}"
switch_driver debian
run_example Reloading
logged "unknown parameter 'mode' ignored"
configure
refused "not ipoib-cm's" canary_is_well
remove_clients
