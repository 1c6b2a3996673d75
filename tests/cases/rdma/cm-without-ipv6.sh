#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A kernel that was booted without IPv6 refuses an rdma_cm request for an IPv6
# address, and takes the next one.
#
# kernels: 6.12
# kernel-args: ipv6.disable=1
# matrix: one
# cpus: 1
. tests/lib/rdma.sh

start_fabric
add_hca a
start_sm
load_driver
find_interface a
ip -batch - <<-EOF
	link set lo up
	address add ${ip4[a]}/16 dev $interface
	link set $interface up
EOF
eventually file_is "/sys/class/net/$interface/operstate" up
rping -s -a "${ip4[a]}" -C 1 &
server=$!
eventually listens_by_rdma_cm $server

# The version of IP in rdma_cm's private data
fault a rules corrupt match=cm_req offset=1 data=60 count=1
refused RDMA_CM_EVENT_REJECTED rping -c -a "${ip4[a]}" -C 1
rping -c -a "${ip4[a]}" -C 1 -V
wait $server
