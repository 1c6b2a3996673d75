#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Under traffic, the link goes down, the driver is unloaded, and the HCA is removed. Each time
# everything is given back, and afterwards the stream goes on with no byte damaged.
#
# kernels: 5.10 6.1 6.12 debug backport
# matrix: all
# connectx: 6.12 backport
. tests/lib/common.sh

declare -A unloaded down

# read_gauges ARRAY GAUGE...
read_gauges() {
	local -n values=$1
	local gauge

	for gauge in "${@:2}" $(mapping_gauge); do
		# shellcheck disable=SC2034
		values["$gauge"]=$(counter a "$gauge")
	done
}

both_receive() {
	flows a rc
	flows b rc
}

start_fabric
add_hca a
add_hca b
read_gauges unloaded pds cqs
start_sm
load_driver
read_gauges down ud_qps srqs cqs
hosts_up connected a b
start_stream a b
flood a "${ip4[b]}"
flood b "${ip4[a]}"

for round in 1 2; do
	both_receive
	step "link down, round $round"
	on a ip link set ib0 down
	for gauge in rc_qps posted_bytes mcast_attachments; do
		expect_counter a $gauge -eq 0
	done
	for gauge in "${!down[@]}"; do
		eventually counter_is a "$gauge" -le "${down[$gauge]}"
	done
	on a ip link set ib0 up
done
both_receive

step "rmmod"
unload_driver
for hca in a b; do
	expect_released $hca
	for gauge in "${!unloaded[@]}"; do
		eventually counter_is $hca "$gauge" -eq "${unloaded[$gauge]}"
	done
	# The core keeps one, to the subnet manager.
	eventually counter_is $hca ahs -le 1
done
load_driver
hosts_up connected a b
both_receive

step "removal"
remove_hca a
refused "does not exist" on a ip link show ib0
expect "the number of HCA violations" "$(<$SOFTHCA/violations)" -eq 0
add_hca a
hosts_up connected a
flows b rc
stop_stream
