#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The Nth verb, post or DMA mapping fails. The driver recovers, and leaks nothing.
#
# clock: instructions
# matrix: one
# timeout: 3600
. tests/lib/sweep.sh

SPARSENESS=3

arm() {
	fault a fail_verb "$1" "nth=$2"
}

disarm() {
	local failed

	read -r failed <$SOFTHCA/a/fail_verb
	fault a fail_verb none
	((failed))
}

mapping=() receive=post_recv
[ "$PROFILE" != mellanox ] || mapping=(dma_map)
((SRQ == 0)) || receive=post_srq_recv

before_load
sweep load any query_port
before_resolve
sweep resolve any
before_up
sweep up any query_port post_recv post_send "${mapping[@]}"
before_connections
sweep connect any $receive post_send "${mapping[@]}"
sweep accept any $receive
before_child
sweep child any
