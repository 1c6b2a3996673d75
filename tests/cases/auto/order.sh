#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Numbered UDP and verified TCP cross $CHANGES promotions and demotions. Nothing is lost or
# reordered, and TCP repeats nothing.
#
# kernels: 6.12
# profiles: connectx mellanox
# srq: 1
# channels: 16
# slow: yes
. tests/lib/auto.sh

# Only the ConnectX model has enhanced datagrams, whose order is the harder to keep.
[ "$PROFILE" != connectx ] || : "${CHANGES:=100}"
: "${CHANGES:=20}"

# At a real-time priority, so that neither host is refused because the other is not yet on
set_both() {
	chrt --fifo 1 tee /run/lab/sys/{a,b}/class/net/ib0/auto_connect <<<"$1" >/dev/null
}

# change COUNT: so many times, each host gets a connection to the other, uses it and loses it.
change() {
	local POLL_MS=16 i to_a to_b demotions

	demotions=$(statistic a rc_demotions)
	for ((i = 1; i <= $1; i++)); do
		to_a=$(counter a rc_rx_bytes) to_b=$(counter b rc_rx_bytes)
		set_both 1
		eventually counter_is a rc_rx_bytes -ge $((to_a + 100000))
		eventually counter_is b rc_rx_bytes -ge $((to_b + 100000))
		set_both 0
		eventually statistic_is a rc_demotions -ge $((demotions + i))
		# A host whose connection the other has ended would wait before it asks again.
		on a ipoibctl reset "${ip4[b]}"
		on b ipoibctl reset "${ip4[a]}"
	done
}

# in_order MBPS COUNT: on a full link of that rate
in_order() {
	local host name

	step "$2 changes at $1 Mb/s"
	fault a rate_mbps "$1"
	fault b rate_mbps "$1"
	watch a b "${ip4[b]}" -i $((400 / $1)) -f 4
	start_stream a b
	change "$2"
	for host in a b; do
		for name in TcpExtTCPOFOQueue TcpRetransSegs; do
			expect "$name of $host" "$(stack_counter $host $name)" -eq 0
		done
		expect_statistic $host rc_failed -eq 0
	done
	stop_stream
	unwatch a b
}

# On a full link, fq_codel drops datagrams whose TX queue also has bulk TCP. It does so
# with the in-tree driver too, and the hash decides whether two flows share a queue.
set_sysctl net.core.default_qdisc pfifo_fast
DRIVER_OPTIONS=auto_connect_rate=128 network default a b
set_both 0
know a b
know b a
# A promotion waits for the datagrams that are queued, and this bounds them.
for host in a b; do
	on $host sysctl -q net.ipv4.tcp_wmem='4096 16384 262144'
done
reach a "${ip4[b]}"
pause 3

# On a full CPU, TCP sends needless probes whatever the driver does.
in_order 200 "$CHANGES"
# Here the datagrams that a promotion must wait for take over a tenth of a second to leave.
in_order 20 5

step "many flows of small packets earn lanes, as datagrams had RSS"
fault a rate_mbps 0
fault b rate_mbps 0
eventually statistic_is a rc_opened -eq 0
set_both 1
watch a b "${ip4[b]}" -i 2 -f 16 -l 100
eventually statistic_is a rc_opened -ge 4
unwatch a b
