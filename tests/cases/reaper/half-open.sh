#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A handshake that never finishes leaves nothing behind, in either role. The CM
# would give up by itself some seconds after the reaper, and that counts as a failure.
# Time is counted in instructions, so that a slow machine cannot change the order.
#
# clock: instructions
. tests/lib/common.sh

DRIVER_OPTIONS=conn_idle_time=2 network connected a b

step "a waits for a REP, and b for an RTU; neither hears the other give up"
put $SOFTHCA/rules drop match=cm_rep
put $SOFTHCA/rules drop match=cm_rej
udpcheck -c a -s b -n 1 "${ip4[b]}"
eventually counter_is b cm_rep -ge 1
for host in a b; do
	eventually counter_is $host rc_qps -eq 0
	expect_statistic $host rc_reaped -ge 1
	expect_statistic $host rc_failed -eq 0
	expect_counter $host rc_posted_bytes -eq 0
	expect_counter $host rc_rx_messages -eq 0
done

step "the next handshake works"
put $SOFTHCA/rules clear
put $PARAMETERS/conn_idle_time 600
connect a b
