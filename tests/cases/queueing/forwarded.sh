#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# No socket holds back forwarded packets, so CoDel keeps their queue short: with ECN
# by marking, and otherwise by dropping, long before any memory limit. That holds in
# a tunnel too.
#
# clock: instructions
# matrix: one
# kernels: 6.12
. tests/lib/queueing.sh
. tests/lib/tunnels.sh

network connected a b
add_pod
connect a b
fault a rate_mbps 50

# is_managed ADDRESS
is_managed() {
	local marks

	on pod sysctl -q net.ipv4.tcp_ecn=1
	marks=$(stack_counter b IpExtInCEPkts)
	keeps statistic a tx_dropped pod_transfer "$1"
	expect "the number of marked packets" "$(stack_counter b IpExtInCEPkts)" -gt "$marks"

	on pod sysctl -q net.ipv4.tcp_ecn=0
	raises statistic a tx_backlog_full pod_transfer "$1"
	step "$retransmissions retransmissions"
}

step "routed"
is_managed "${ip4[b]}"

step "in a tunnel"
add_tunnel a b 4 vxlan
on b ip route replace default via "${inner4[a]}"
reach pod "${inner4[b]}"
is_managed "${inner4[b]}"
! logged 'limit reached' || fail "the queue grew to the memory limit"
