#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A host that returns with a new QPN is reachable within 4 s, though its neighbour
# has a fresh entry for the old one.
#
# clock: instructions
# matrix: one
# srq: 1
. tests/lib/faults.sh

# returns QPN: b is back, down and without addresses.
returns() {
	local interface

	on a ip neighbour flush dev ib0
	reach a "${ip4[b]}"
	reach a "${ip6[b]}"
	put $SOFTHCA/control reboot b "first_qpn=$1"
	find_interface b
	ip link set "$interface" netns b name ib0
}

# add_addresses DEVICE
add_addresses() {
	on b ip address add "${ip4[b]}/16" dev "$1"
	on b ip address add "${ip6[b]}/64" dev "$1"
}

reachable_soon() {
	local start

	start=$(now_ms)
	reach a "${ip4[b]}" -W 0.2
	reach a "${ip6[b]}" -W 0.2
	step "reachable after $(($(now_ms) - start)) ms"
	expect "the wait in ms" $(($(now_ms) - start)) -lt 4000
}

HCA_OPTIONS=dma=virtual network connected a b
# Detection takes a second, and the gap between announcements up to one. The first solicitation
# back is often lost, which takes another: OpenSM has probably not routed its group yet.
# The stack's random wait before all this would leave the result to chance.
on b sysctl -q net.ipv6.conf.default.{accept_dad=1,router_solicitation_delay=0}

step "addresses from before the carrier, with duplicate address detection"
returns 200
add_addresses ib0
on b ip link set ib0 up
wait_for_hosts b
reachable_soon

step "addresses that come later"
returns 300
on b ip link set ib0 up
wait_for_hosts b
pause 5
add_addresses ib0
reachable_soon

step "addresses of a bond"
modprobe bonding max_bonds=0
trap 'rmmod bonding; finish' EXIT
returns 400
on b ip -batch - <<-EOF
	link add bond0 type bond mode active-backup miimon 100
	link set ib0 master bond0
	link set bond0 up
EOF
wait_for_hosts b
pause 3
add_addresses bond0
reachable_soon
