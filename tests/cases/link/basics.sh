#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# An interface's identity, its carrier, and address resolution
#
# srq: 1
# cpus: 1
# kernels: 5.10 6.1 6.12
. tests/lib/common.sh

start_fabric
add_hca a
add_hca b
load_driver
configure_hosts default a b

expect_attribute a type 32
expect_attribute a pkey 0xffff
expect_attribute a broadcast 00:ff:ff:ff:ff:12:40:1b:ff:ff:00:00:00:00:00:00:ff:ff:ff:ff
expect_match "the link address" "$(attribute a address)" '^80(:..){3}:fe:80(:..){14}$'

step "carrier needs the broadcast group, and so a subnet manager"
expect_attribute a carrier 0
start_sm
wait_for_hosts a b
expect_counter a mcast_attachments -ge 1

step "ARP and neighbour discovery, then a path record"
for address in "${ip4[b]}" "${ip6[b]}"; do
	reach a "$address"
	expect_match "the neighbour" "$(on a ip neighbour show "$address")" "$(attribute b address)"
done
expect_counter a sa_path_get -ge 1

step "carrier follows the cable"
fault a port1/cable 0
eventually attribute_is a carrier 0
fault a port1/cable 1
wait_for_hosts a
reach a "${ip4[b]}"
reach b "${ip6[a]}"
