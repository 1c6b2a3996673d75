#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# HCAs with too few SGEs for a 64 KiB message of single pages. One is enough to receive.
# A send takes two, for its header and its packet.
#
# matrix: all
# cpus: 1
. tests/lib/common.sh

start_fabric
add_hca a sge=3
add_hca b sge=2
add_hca c
add_hca d max_recv_sge=1 max_srq_sge=1
add_hca mute max_send_sge=1
start_sm
load_driver

logged "mute: IPoIB needs at least 2 send SGEs" || fail "no message says why it has no interface"
expect_released mute

hosts_up connected a b c d
for host in a b d; do
	step "$host and a host with many SGEs"
	connect $host c
	# Learn the path MTU: the first datagram that exceeds it may be refused.
	reach c "${ip4[$host]}" -s 60000
	reach c "${ip6[$host]}" -s 60000
	exchange rc $host c
	tcpcheck -c $host -s c -z -b 256k "${ip4[c]}"
	expect_counter $host qp_errors -eq 0
done
expect_counter c qp_errors -eq 0
