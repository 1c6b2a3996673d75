#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A packet that the adapter or a limit costs us shows in a counter of its own.
#
# clock: instructions
# profiles: mellanox
# matrix: one
# srq: 1
. tests/lib/faults.sh

# lost CAUSE COMMAND...: because of it host a drops packets, all for this cause.
lost() {
	local sum=${1%%_*}_dropped others

	step "$1"
	others=$(($(statistic a "$sum") - $(statistic a "$1")))
	raises statistic a "$@"
	expect "the rest of $sum" $(($(statistic a "$sum") - $(statistic a "$1"))) -eq $others
}

# failing VERB: once, under a packet that is too large to be copied
failing() {
	fault a fail_verb "$1"
	pings a "${ip4[b]}" -s 2000 >/dev/null || true
}

# More than the table holds, and than it may evict at once
too_many_groups() {
	local high

	fault a rules drop match=sa_mcast
	for high in {1..30}; do
		udpflood -c a/ib0 -n 50 "239.1.$high."{1..50} >/dev/null
	done
}

down_with_a_backlog() {
	fault b stall_rx 1
	udpflood -c a -n 300 -l 1000 "${ip4[b]}" >/dev/null
	on a ip link set ib0 down
}

HCA_OPTIONS=block_loopback=0 network connected a b
know a b
know b a
connect a b
expect_statistic a rc_connects -eq 1
expect_statistic a rc_accepts -eq 1
raises statistic a rx_own_multicast udpflood -c a/ib0 -n 1 224.0.0.1

lost tx_dma_failed failing dma_map
lost tx_post_failed failing post_send
connect a b
lost rx_failed fault a inject ud data=0800 length=8000

step rx_refill_failed
fault a fail_verb post_srq_recv
raises statistic a rx_refill_failed udpflood -c b -n 40 "${ip4[a]}"
connect a b

step tx_table_full
raises statistic a tx_table_full too_many_groups
step tx_link_down
raises statistic a tx_link_down down_with_a_backlog
