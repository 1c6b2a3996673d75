#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# In datagram mode, ARP or neighbour discovery from a peer's new LID is enough to
# have its path looked up again.
#
# clock: instructions
# matrix: one
# srq: 1
. tests/lib/faults.sh

# renumber LID: nobody tells a, which then sends to the old LID.
renumber() {
	stop_sm_with_groups
	assign_lid "$(lid b)" "$1"
	start_sm_unnoticed
	eventually lid_is b "$1"
	pause 3
	refused '100% packet loss' pings a "${ip4[b]}"
}

HCA_OPTIONS=dma=virtual partitioned_network datagram a b
know a b
know b a
reach a "${ip4[b]}"

step "an ARP request"
renumber 20
on b arping -U -c 1 -I ib0 "${ip4[b]}"
reach a "${ip4[b]}"

step "a neighbour solicitation"
renumber 21
on b ip neighbour delete "${ip6[a]}" dev ib0
reach b "${ip6[a]}"
