#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The driver is unloaded under traffic, and loaded again.
#
# kernels: 5.10 6.1 6.12 debug backport
# matrix: all
# connectx: 6.12
. tests/lib/common.sh

start_fabric
add_hca a
add_hca b
declare -A before
for gauge in pds cqs $(mapping_gauge); do
	before[$gauge]=$(counter a "$gauge")
done
start_sm
load_driver
hosts_up connected a b
start_stream a b
flood a "${ip4[b]}"
flows a rc
flows b rc

step "rmmod"
unload_driver
for hca in a b; do
	expect_released $hca
	for gauge in "${!before[@]}"; do
		eventually counter_is $hca "$gauge" -eq "${before[$gauge]}"
	done
	# The core keeps one, to the subnet manager.
	eventually counter_is $hca ahs -le 1
done

step "the stream goes on when the driver is back"
load_driver
hosts_up connected a b
flows b rc
stop_stream
