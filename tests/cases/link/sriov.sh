#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The SR-IOV calls reach the right port and function of the HCA.
#
# kernels: 6.12 6.1
# matrix: one
# cpus: 1
. tests/lib/common.sh

GUID=00:02:c9:03:00:00:0f

start_fabric
add_hca a ports=2 vfs=2
name_host a2 a 2
add_hca guest vfs=1 is_vf=1
load_driver
configure_hosts default a2 guest

on a2 ip -batch - <<-EOF
	link set ib0 vf 1 state disable
	link set ib0 vf 1 node_guid $GUID:01
	link set ib0 vf 1 port_guid $GUID:02
EOF
state=$(on a2 ip -s link show ib0)
expect_match "VF 0" "${state%vf 1*}" "vf 0 .*link-state auto.* 2000 "
expect_match "VF 1" "${state#*vf 1}" \
	"$(attribute a2 address) .*NODE_GUID $GUID:01, PORT_GUID $GUID:02, link-state disable.* 2001 .* 4002 "
refused "Invalid argument" on a2 ip link set ib0 vf 2 state enable
refused "not supported" on a2 ip link set ib0 vf 0 vlan 5

step "a virtual function manages no others"
refused "not supported" on guest ip link set ib0 vf 0 state enable
