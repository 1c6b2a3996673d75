#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# After a fatal error, an adapter's thousand connections go within two seconds.
#
# profiles: mellanox
# srq: 1
# clock: instructions
# matrix: one
. tests/lib/crowd.sh

CHILDREN=32

# dies HOST KIND
dies() {
	local start took

	expect_counter "$1" rc_qps -ge $((CHILDREN * CHILDREN))
	fault "$1" fatal "$2"
	start=$(now_ms)
	on "$1" ip link set ib0 down
	took=$(($(now_ms) - start))
	step "host $1 was down after $took ms"
	expect "the milliseconds that link-down took" $took -le 2000
	expect_counter "$1" rc_qps -eq 0
	expect_counter "$1" srqs -eq 0
}

HCA_OPTIONS=dma=virtual DRIVER_OPTIONS=recv_queue_size=4 network connected a b
crowd a $CHILDREN
crowd b $CHILDREN
crowd_addresses b $CHILDREN
aim_crowd a $CHILDREN "${addresses[@]}"
eventually crowd_connects a $((CHILDREN * CHILDREN))
eventually counter_is b rc_rx_messages -ge $((CHILDREN * CHILDREN))

dies b 2
dies a 1
