#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# An incoming rdma_cm request reaches the namespace of the interface that it is meant for.
#
# matrix: one
# cpus: 1
. tests/lib/rdma.sh

NOBODY=198.18.9.9

# listen HOST [ADDRESS]
listen() {
	serve rdma_cm "$1" rping -s -a "${2:-0.0.0.0}" -C 1
}

# rping_from HOST ADDRESS: rping gives a neighbour only two seconds to answer.
rping_from() {
	reach "$1" "$2"
	client "$1" rping -c -a "$2" -C 1 -V
}

partitioned_network datagram a b
add_child a1 a
add_child b1 b
add_child b2 b
wait_for_hosts a1 b1 b2

step "among children with one P_Key, the address chooses"
listen b1
first=$server
listen b2
rping_from a1 "${ip4[b2]}"
listen b2 ::
rping_from a1 "${ip6[b2]}"

step "an address that none of them holds is refused"
on a1 ip neighbour replace $NOBODY lladdr "$(attribute b1 address)" dev ib0
refused 'RDMA_CM_EVENT_REJECTED' on a1 rping -c -a $NOBODY -C 1
server=$first
rping_from a1 "${ip4[b1]}"

step "a bond holds the address for one of several"
modprobe bonding max_bonds=0
for host in b2 b; do
	on $host ip -batch - <<-EOF
		link add bond0 type bond mode active-backup miimon 100
		address flush dev ib0
		link set ib0 down
		link set ib0 master bond0
		address add ${ip4[$host]}/16 dev bond0
		link set bond0 up
	EOF
done
listen b2 "${ip4[b2]}"
rping_from a1 "${ip4[b2]}"

step "and stands in for the only one"
listen b "${ip4[b]}"
rping_from a "${ip4[b]}"
