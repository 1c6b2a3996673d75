#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A peer reboots without a word, and traffic returns by itself.
# matrix: one
. tests/lib/faults.sh

# Without a cable, no connection can take the child's QPN first.
reboot_with_child() {
	put $SOFTHCA/control reboot b
	fault b port1/cable 0
	configure_hosts connected b
	add_child b1 b
	fault b port1/cable 1
	wait_for_hosts b b1
}

partitioned_network connected a b
children a
reboot_with_child
connect a b
connect a1 b1

step "the same QPNs; with static neighbours only the driver can notice"
address=$(attribute b address)
child_address=$(attribute b1 address)
know a b
know a1 b1
reboot_with_child
expect_attribute b address "$address"
expect_attribute b1 address "$child_address"
connect a b
reach a1 "${ip6[b1]}"

step "the rebooted host speaks first, from a QPN that we still know"
reboot_host b
connect b a

step "new QPNs, once the neighbour has expired"
on a ip neighbour flush dev ib0 nud all
expire_soon a
reach a "${ip4[b]}"
reach a "${ip6[b]}"
reboot_host b first_qpn=500
expect "the address of b" "$(attribute b address)" != "$address"
reach a "${ip6[b]}"
connect a b
