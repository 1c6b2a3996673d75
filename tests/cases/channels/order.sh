#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A TCP connection stays on one queue, and so on one QP, when routes change. With
# mqprio it stays in its traffic class.
#
# kernels: 6.12 backport
# matrix: one
. tests/lib/common.sh

# count_senders COMMAND...: set $senders to how many of the two channels send data meanwhile.
count_senders() {
	local first second

	first=$(statistic a ch0_tx_bytes) second=$(statistic a ch1_tx_bytes)
	"$@" >/dev/null
	senders=$((($(statistic a ch0_tx_bytes) > first + 20000) + ($(statistic a ch1_tx_bytes) > second + 20000)))
}

both_send() {
	count_senders transfer && ((senders == 2))
}

change_routes() {
	local i

	for i in {1..6}; do
		on a ip route add "198.19.$i.0/24" dev ib0
		flows b rc
	done
}

transfer() {
	tcpcheck -c a -s b -f 8 -b 256k "${ip4[b]}"
}

network connected a b
connect a b
# From here on both queues have a connection of their own.
eventually both_send

step "route changes under one flow"
tcpcheck -c a -s b -b 0 -R /run/lab/flowing "${ip4[b]}" >/dev/null &
stream=$!
eventually test -e /run/lab/flowing
count_senders change_routes
expect "the number of channels that carried the flow" $senders -eq 1
stop_stream

step "all priorities in the class of queue 0"
on a tc qdisc add dev ib0 root mqprio num_tc 2 map 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 \
	queues 1@0 1@1 hw 0
first=$(statistic a ch0_tx_bytes) second=$(statistic a ch1_tx_bytes)
transfer
(($(statistic a ch0_tx_bytes) == first || $(statistic a ch1_tx_bytes) == second)) ||
	fail "both connections have sent"
