#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The core knows each channel's NAPI instance and statistics.
#
# kernels: 6.12 backport
. tests/lib/common.sh

# Each channel has an ID of its own, which both of its queues name.
expect_napi_ids() {
	local state ids='' id i

	state=$(queuestat a/ib0)
	for ((i = 0; i < $1; i++)); do
		id=$(field "rx${i}_napi" "$state")
		expect "the NAPI ID of TX queue $i" "$(field "tx${i}_napi" "$state")" -eq "$id"
		expect_match "the list of NAPI instances" "$state" "napi $id"$'\n'
		[[ $ids != *" $id "* ]] || fail "two channels have NAPI ID $id"
		ids+=" $id "
	done
	[[ $state != *"rx$1_"* ]] || fail "there are more than $1 queues: $state"
}

# The interface is never quite silent, so two readings may differ for a while.
statistics_agree() {
	local state ethtool way i

	state=$(queuestat a/ib0)
	ethtool=$(on a ethtool -S ib0)
	echo "$state $ethtool"
	for way in rx tx; do
		attribute_is a statistics/${way}_bytes "$(field ${way}_bytes "$state")" &&
			attribute_is a statistics/${way}_packets "$(field ${way}_packets "$state")" ||
			return
	done
	for ((i = 0; i < $1; i++)); do
		[ "$(field "rx${i}_bytes" "$state")" = "$(field "ch${i}_rx_bytes" "$ethtool")" ] &&
			[ "$(field "tx${i}_bytes" "$state")" = "$(field "ch${i}_tx_bytes" "$ethtool")" ] ||
			return
	done
}

network connected a b
connect a b
tcpcheck -c a -s b -d both -f 16 -b 1m "${ip4[b]}"
expect_napi_ids 2
eventually statistics_agree 2

step "the totals outlive a channel"
on a ethtool -L ib0 combined 1
expect_napi_ids 1
eventually statistics_agree 1
for way in rx tx; do
	expect "${way}_bytes" "$(field ${way}_bytes "$(queuestat a/ib0)")" -ge $((16 << 20))
done
