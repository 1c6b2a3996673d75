#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# One subnet manager runs the switches of two guests, and Debian's driver
# carries verified data between them, here through bounce buffers.
#
# driver: debian
# peer: debian
# kernel-args: swiotlb=131072,force
. tests/lib/common.sh

bytes=$((1 << 21))

converse() {
	peer spawn z tcpcheck -s . -d both -b $bytes "${ip4[z]}"
	tcpcheck -c a -d both -b $bytes "${ip4[z]}"
	peer eval 'wait $!'
} >/dev/null

start_fabric
start_peer
add_hca a dma=direct
peer_hca z dma=direct
start_sm
load_driver
peer load_driver
hosts_up datagram a
peer hosts_up datagram z
reach a "${ip4[z]}"
carried a ud_rx $bytes converse

step "connected mode"
set_mode a connected
peer set_mode z connected
reach a "${ip4[z]}" -M 'do' -s 65000
carried a rc_rx $bytes converse
expect "the number of bounce slots in use" "$(</sys/kernel/debug/swiotlb/io_tlb_used)" -gt 0
