#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The reaper ends idle connections in both roles, and spares those in use.
#
# kernels: 6.1 6.12 debug
. tests/lib/common.sh

all_reaped() {
	local host

	for host in a b; do
		eventually counter_is $host rc_qps -eq 0
		expect_counter $host rc_posted_bytes -eq 0
	done
}

network connected a b
connect a b

step "light traffic one way keeps its connection"
put $PARAMETERS/conn_idle_time 3
requests=$(counter a cm_req)
carried b rc_rx $((40 * 1400)) udpcheck -c a -s b -n 40 -i 100 -l 1400 "${ip4[b]}"
expect_counter a cm_req -eq "$requests"

step "silence ends it"
put $PARAMETERS/conn_idle_time 1
all_reaped
expect "the number reaped" $(($(statistic a rc_reaped) + $(statistic b rc_reaped))) -ge 2

step "each end reaps by itself when it hears nothing of the other"
put $PARAMETERS/conn_idle_time 600
connect a b
put $SOFTHCA/rules drop match=cm_dreq
put $PARAMETERS/conn_idle_time 1
all_reaped

put $SOFTHCA/rules clear
put $PARAMETERS/conn_idle_time 600
connect a b
