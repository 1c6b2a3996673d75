#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Peers that hang or take nothing harm nobody else, even through one socket; and
# a receiver that is only slow keeps its connection.
#
# clock: instructions
. tests/lib/faults.sh

# Each datagram has reached b, or has been counted as dropped.
accounted_for() {
	(($(statistic b rc_rx_packets) + $(statistic a tx_dropped) >= $1))
}

partitioned_network connected a b dead deaf
children a b
connect a b
connect a1 b1
connect a dead
connect a deaf

step "a receiver with an empty queue"
start_stream a1 b1
before=$(($(statistic b rc_rx_packets) + $(statistic a tx_dropped)))
fault b stall_rx 1
udpflood -c a -n 200 -l 60000 "${ip4[b]}"
fault b stall_rx 0
expect_counter a rnr_naks_received -gt 0
expect_statistic a tx_backlog_full -gt 0
eventually accounted_for $((before + 200))
stop_stream
for host in a b; do
	expect_counter $host qp_errors -eq 0
	expect_counter $host cm_dreq -eq 0
done

# A backlog holds ten socket buffers, so it fills only if the socket is not held up.
step "one socket floods two that hang, and talks to one that does not"
fault dead hung 1
fault deaf stall_rx 1
watch a1 b1 "${ip6[b1]}"
raises statistic a tx_backlog_full watch a b "${ip4[b]}" -x "${ip4[dead]}" -x "${ip4[deaf]}"
unwatch a b

step "their connections are given up, and return with them"
eventually statistic_is a rc_failed -ge 2
eventually logged "no connection to"
unwatch a1 b1
fault dead hung 0
fault deaf stall_rx 0
connect a dead
connect a deaf
