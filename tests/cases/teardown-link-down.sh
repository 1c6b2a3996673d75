#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Link down and up under traffic: everything comes back, and no byte is damaged.
#
# kernels: 5.10 6.1 6.12 debug
# matrix: all
# connectx: backport
. tests/lib/common.sh

start_fabric
add_hca a
add_hca b
start_sm
load_driver
declare -A before
for gauge in ud_qps srqs cqs $(mapping_gauge); do
	before[$gauge]=$(counter a "$gauge")
done
hosts_up connected a b
start_stream a b
flood b "${ip4[a]}"

for round in 1 2; do
	step "round $round"
	flows a rc
	flows b rc
	on a ip link set ib0 down
	for gauge in rc_qps posted_bytes mcast_attachments; do
		expect_counter a $gauge -eq 0
	done
	for gauge in "${!before[@]}"; do
		eventually counter_is a "$gauge" -le "${before[$gauge]}"
	done
	on a ip link set ib0 up
done
flows b rc
stop_stream
