#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Neighbour discovery works at once, whatever a user sends to: a full table of
# groups evicts, the fabric keeps some multicast LIDs, and other joins do not delay it.
#
# kernels: 6.12
# clock: instructions
# matrix: one
# srq: 1
# slow: yes
. tests/lib/report.sh

# addresses FORMAT COUNT: FORMAT takes the two bytes of each number.
addresses() {
	seq "$2" | awk -v format="$1\n" '{ printf format, $1 / 256, $1 % 256 }'
}

# send_to FORMAT COUNT: one datagram to each
send_to() {
	local list

	mapfile -t list < <(addresses "$@")
	udpflood -c a/ib0 -n 1 -l 10 "${list[@]}" >/dev/null
}

# listens N: b gets a new address, and so a new group, which the switch forwards.
listens() {
	on b ip address add "2001:db8::77:$1/64" dev ib0 nodad
	reach c "2001:db8::77:$1"
}

# finds N: by the first solicitation, as the second would be too late
finds() {
	pings a "2001:db8::77:$1" -W 0.9
}

count_groups() {
	on a ipoibctl groups | grep -c -- "$1"
}

few_are_left() {
	pause 2
	(($(count_groups send-only) < 10))
}

HCA_OPTIONS=dma=virtual network datagram a b c
sysctl -q net.ipv6.neigh.default.gc_thresh{2,3}=4096
trap 'sysctl -q net.ipv6.neigh.default.gc_thresh{2=512,3=1024}; finish' EXIT
reach a "${ip6[b]}"
listens 2
listens 3
expect "the limits reached" "$(on a ipoibctl -j status | jq '.[0]["limits-reached"]')" = null

step "more groups than fit, and than the switch has LIDs for"
send_to 239.1.%d.%d 1100
pause 2
listens 1
finds 1
on b ip address add 239.9.9.9 dev ib0 autojoin
eventually hears_group c b 239.9.9.9
hears_group a b 239.9.9.9
expect "the number of send-only groups" "$(count_groups send-only)" -le 1024
shows a status ' limits-reached groups$'
expect "the limits reached" "$(on a ipoibctl -j status | jq -c '.[0]["limits-reached"]')" = '["groups"]'
expect_logged 1 'limit reached: groups'

step "joins wait for a slow SA"
fault a rules delay match=sa_mcast dir=rx ms=100
send_to 239.2.%d.%d 1100
finds 2

step "so do those for absent neighbours"
send_to 2001:db8::1:%02x%02x 1500
finds 3
fault a rules clear

step "the groups go when they are unused"
pause 60
eventually few_are_left

step "a container's own list is bounded, and leaves room for its solicited-node groups"
fault a rules drop match=sa_mcast
on a sysctl -q net.ipv4.igmp_max_memberships=4096 net.core.optmem_max=1048576
addresses 'address add 239.3.%d.%d dev ib0 autojoin' 2200 | on a ip -batch -
on a ip address add 2001:db8::78:1/64 dev ib0 nodad
eventually shows a groups ':1:ff78:1 ' >/dev/null
expect "the number of listed groups" "$(count_groups '::f03:')" -le 2048
fault a rules clear
