#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A connection whose QP fails is ended at once, in either role, and replaced.
#
# kernels: 6.1 6.12 debug
# connectx: backport
. tests/lib/common.sh

one_way() {
	udpcheck -c a -s b -n 4 -l 1400 "${ip4[b]}"
}

DRIVER_OPTIONS=conn_idle_time=600 network connected a b
one_way
eventually counter_is b rc_rx_messages -ge 1

step "an over-long message fails both ends; neither hears the other disconnect"
put $SOFTHCA/rules drop match=cm_dreq
fault a rules corrupt match=rc length=70000 count=1
udpflood -c a -n 1 "${ip4[b]}"
for host in a b; do
	eventually counter_is $host qp_errors -ge 1
	eventually counter_is $host rc_qps -eq 0
	expect_counter $host rc_posted_bytes -eq 0
done

step "a new connection takes over"
put $SOFTHCA/rules clear
connect a b

step "a peer that hangs exhausts the retries"
fault b hung 1
udpflood -c a -n 1 "${ip4[b]}"
eventually statistic_is a rc_opened -eq 0
fault b hung 0
connect a b
exchange rc a b
