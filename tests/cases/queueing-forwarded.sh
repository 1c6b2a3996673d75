#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# No socket holds back forwarded packets, so CoDel keeps their queue short: with ECN
# by marking, and otherwise by dropping, long before any memory limit.
#
# cpus: 1
# clock: instructions
# matrix: one
# kernels: 6.12
. tests/lib/queueing.sh

network connected a b
mkdir -p /run/lab/sys/behind
make_namespace behind
on a ip link add veth type veth peer veth netns behind
on a ip -batch - <<<$'address add 198.19.0.1/24 dev veth\nlink set veth up'
on behind ip -batch - <<-EOF
	address add 198.19.0.2/24 dev veth
	link set veth up
	route add default via 198.19.0.1
EOF
on b ip route add default via "${ip4[a]}"
on a sysctl -q net.ipv4.ip_forward=1
connect a b
fault a rate_mbps 50

transfer() {
	tcpcheck -c behind -s b -f 4 -b 3m "${ip4[b]}" >/dev/null
}

step "with ECN"
on behind sysctl -q net.ipv4.tcp_ecn=1
keeps statistic a tx_dropped transfer
expect "the number of marked packets" "$(stack_counter b IpExtInCEPkts)" -gt 0

step "without"
on behind sysctl -q net.ipv4.tcp_ecn=0
raises statistic a tx_backlog_full transfer
! logged 'limit reached' || fail "the queue grew to the memory limit"
