#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# max_receive_buffer caps SRQs too. If dead clients hold all that it allows, they are evicted.
#
# srq: 1
# clock: instructions
# matrix: one
. tests/lib/crowd.sh

DEAD=20

within_limit() {
	local counters

	counters=$(<$SOFTHCA/server/counters)
	expect "the SRQ's memory" $(($(field srq_posted_bytes "$counters") +
		($(field held_buffers "$counters") << 16))) -le $((1 << 20))
}

start_fabric
add_hca server
add_hca client
# The limit holds for the port of the dead clients too, so they have small buffers of their own.
add_hca dead srq=0 sge=3
start_sm
load_driver max_receive_buffer=1
hosts_up connected server dead client
connect client server
tcpcheck -c client -s server -f 4 -b 1m "${ip4[server]}"
within_limit

crowd dead $DEAD
aim_crowd dead $DEAD "$(attribute server address)"
eventually crowd_connects dead $DEAD
die_in_mid_message dead
eventually counter_is server held_buffers -ge 12
within_limit
logged 'ib0: limit reached: receive-memory'

eventually statistic_is server rc_evicted -gt 0
eventually counter_is server held_buffers -eq 0
connect client server
all_pings_return client server
within_limit
