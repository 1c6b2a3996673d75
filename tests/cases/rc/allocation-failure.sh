#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The adapter can make no more queues. Traffic goes by UD, and RC returns.
#
# clock: instructions
# matrix: one
. tests/lib/faults.sh

verbs=(create_qp modify_qp)
((SRQ == 0)) || verbs+=(create_srq)

partitioned_network connected a b
children a b

for verb in "${verbs[@]}"; do
	step "$verb fails at one end, in both roles"
	put $PARAMETERS/conn_idle_time 1
	eventually counter_is a rc_qps -eq 0
	eventually counter_is b rc_qps -eq 0
	put $PARAMETERS/conn_idle_time 600
	fault a fail_verb "$verb" count=0
	raises counter a verb_faults exchange ud a b
	carried b ud_rx $((1 << 18)) tcpcheck -c a1 -s b1 -d both -b 256k "${ip6[b1]}"

	watch a b "${ip4[b]}" -O
	fault a fail_verb none
	flows a rc
	flows b rc
	unwatch a b
	connect a1 b1
done
