#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# With every mapping bounced, a missing DMA sync damages data.
#
# kernel-args: swiotlb=131072,force
# cpus: 1
# matrix: all
# kernels: 5.10 6.1 6.12
. tests/lib/common.sh

HCA_OPTIONS=dma=direct network connected a b
connect a b
expect "the number of bounce slots in use" "$(</sys/kernel/debug/swiotlb/io_tlb_used)" -gt 0
exchange rc a b

step "datagram mode"
set_mode a datagram
set_mode b datagram
exchange ud a b
