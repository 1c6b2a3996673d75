#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The UD QP asks for no larger descriptors than it needs, for steering where that is on
# offer, and for less if the HCA refuses.
#
# profiles: mellanox
# clock: instructions
# matrix: one
. tests/lib/common.sh

export AUTO_CONNECT=0

offloads() {
	field tcp-segmentation-offload "$(on "$1" ethtool -k ib0)"
}

start_fabric
add_hca mlx5
add_hca mlx4 ud_wqe=mlx4 max_send_wqe=1008 steering=1
add_hca full ud_wqe=mlx4 max_send_wqe=512 steering=2
add_hca small ud_wqe=mlx4 max_send_wqe=256 steering=1
start_sm
load_driver
hosts_up datagram mlx5 mlx4 full small

expect_counter mlx4 ud_wqe_bytes -eq 512
expect_counter mlx4 netif_qps -eq 1
expect_counter full netif_qps -eq 0
expect_counter small netif_qps -eq 1
expect "TSO with small descriptors" "$(offloads small)" = off
exchange ud small full
tcpcheck -c small -s full -z -b 1m "${ip4[full]}"

step "the HCA segments sendfile's packets, which have the most fragments"
for host in mlx5 mlx4 full; do
	expect "TSO of host $host" "$(offloads $host)" = on
	# Writes that end within a page make packets of 17 fragments.
	tcpcheck -c $host -s small -z -l 100001 -b 4m "${ip4[small]}"
	expect_statistic $host tx_segmented -eq 0
done
