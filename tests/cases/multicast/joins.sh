#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Joins that cross a link down or an SM event, groups with no member, and an SM
# with no MLID left.
#
# kernels: 5.10 6.1 6.12 backport
# srq: 1
. tests/lib/faults.sh

# groups add|delete HOST PREFIX COUNT
groups() {
	local i length=32

	[[ $3 != *:* ]] || length=128
	for ((i = 1; i <= $4; i++)); do
		echo "address $1 $3$i/$length dev ib0 autojoin"
	done | on "$2" ip -batch -
}

modprobe softhca switch_ports=8 switch_mlids=64
partitioned_fabric a b
put /run/lab/opensm.conf force_log_flush TRUE
start_partitioned_sm
load_driver
hosts_up connected a b
on b sysctl -q net.ipv4.igmp_max_memberships=100
connect a b
reach a "${ip6[b]}"

step "the reply to a join lands after link down"
on b ip link set ib0 down
fault b rules delay match=sa_mcast dir=rx ms=400
raises counter b rule_hits on b ip link set ib0 up
on b ip link set ib0 down
pause 1
expect_counter b mcast_attachments -eq 0
expect_counter b posted_bytes -eq 0
fault b rules clear
on b ip link set ib0 up
wait_for_hosts b
reach a "${ip6[b]}"

step "a group that nobody has joined, and then somebody does"
raises counter a sa_mcast udpflood -c a/ib0 -n 8 239.9.9.9
on b ip address add 239.9.9.9 dev ib0 autojoin
eventually hears_group a b 239.9.9.9

step "the SM restarts during many joins"
fault b rules delay match=sa_mcast dir=rx ms=300
raises counter b rule_hits groups add b ff05::1: 8
groups add b 239.1.1. 8
stop_sm
raises counter a sa_mcast start_partitioned_sm
fault b rules clear
for group in {ff05::1:,239.1.1.}{1..8}; do
	eventually hears_group a b "$group"
done

step "no MLID is left: drops are counted, and unicast works"
groups add b 239.2.2. 64
eventually grep -q 'get_new_mlid failed' /run/lab/opensm.log
lines=$(dmesg | grep -c ib0 || true)
raises statistic a tx_no_group udpflood -c a/ib0 -n 8 239.3.3.3
# These are many times what a socket may have outstanding, so they must have been freed.
expect "the datagrams sent" "$(field sent "$(udpflood -c a/ib0 -n 1000 -t "$DEADLINE" 239.3.3.3)")" -eq 1000
on a ip neighbour flush dev ib0
connect a b
expect "the number of log lines" "$(dmesg | grep -c ib0 || true)" -eq "$lines"

step "MLIDs come free"
groups delete b 239.2.2. 64
on b ip address add 239.3.3.3 dev ib0 autojoin
eventually hears_group a b 239.3.3.3
