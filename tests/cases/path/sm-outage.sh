#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The subnet manager dies and returns. Established flows do not notice, though
# their paths are overdue, and a cached path is enough for a new connection.
#
# clock: instructions
# matrix: one
. tests/lib/faults.sh

partitioned_network connected a b datagram stranger
children a b
set_mode datagram datagram
connect a b
connect a1 b1

step "a connection is made anew with no SM"
stop_sm
put $PARAMETERS/conn_idle_time 1
eventually counter_is a rc_qps -eq 0
put $PARAMETERS/conn_idle_time 600
connect a b
connect a1 b1
raises counter a sa_mcast start_partitioned_sm

put $PARAMETERS/path_refresh_time 2
watch a b "${ip4[b]}" -i 100
watch a1 b1 "${ip6[b1]}" -i 100
watch datagram b "${ip4[b]}" -i 100
requests=$(counter a cm_req)
for seconds in 4 60; do
	step "away for $seconds s"
	stop_sm
	raises counter a sa_path_get pause $seconds
	raises counter a sa_mcast start_partitioned_sm
	pause 3
done
unwatch a b
unwatch a1 b1
unwatch datagram b
expect_counter a cm_req -eq "$requests"
# Off at first, then on
expect_attribute a carrier_up_count 1
expect_attribute a1 carrier_up_count 1

step "a peer that needs the SM is reached when it is back"
stop_sm
know a stranger
raises statistic a tx_no_path udpflood -c a -n 1 "${ip4[stranger]}"
start_partitioned_sm
connect a stranger
reach stranger "${ip6[b]}"
