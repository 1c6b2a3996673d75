#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# One SGE is enough to receive. A send takes two, for its header and its packet.
#
# cpus: 1
. tests/lib/common.sh

start_fabric
add_hca a max_recv_sge=1 max_srq_sge=1
add_hca b
add_hca c max_send_sge=1
start_sm
load_driver

logged "c: IPoIB needs at least 2 send SGEs" || fail "no message says why c has no interface"
expect_released c

hosts_up connected a b
connect a b
reach b "${ip4[a]}" -s 60000
reach b "${ip6[a]}" -s 60000
exchange rc a b
