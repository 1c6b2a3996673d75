#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# REQs that wait for room: what they cost, and what happens when they get it
#
# cpus: 1
# clock: instructions
# memory: 4096
# srq: 0
# matrix: one
. tests/lib/invented-peers.sh

# busy_us SECONDS: what the CPU does in that time, beside the HCA
busy_us() {
	local before after

	read -ra before <$SOFTHCA/clock
	pause "$1"
	read -ra after <$SOFTHCA/clock
	echo $(((after[0] - before[0] - after[1] + before[1] - after[2] + before[2]) / 1000))
}

restart() {
	unload_driver
	load_driver use_extension=0 "$@"
	hosts_up connected server a b
}

DRIVER_OPTIONS="use_extension=0 max_nonsrq_conn_qp=500" network connected server a b
mend_requests a server

step "500 wait while 500 are busy"
keep_knocking a server 500 1000
busy=$!
eventually statistic_is server rc_accepted -eq 500
alone=$(busy_us 0.5)
posted=$(counter server rc_posted_bytes)
knock a server 1000 -r 10000
eventually counter_is a cm_req -ge 1000
expect_figure "their cost for half a second, in us" $(($(busy_us 0.5) - alone)) -lt 15000
expect_statistic server rc_refused -eq 0
expect_counter server rc_qps -eq 500
expect_counter server rc_posted_bytes -eq "$posted"
eventually statistic_is server rc_refused -eq 500
kill $busy

# Of 1 MiB, the accepted ring takes 384 KiB. If one REQ that waits took as much,
# the rest would not do for eight opened connections of 64 KiB.
step "they hold no receive memory"
restart max_receive_buffer=1 max_nonsrq_conn_qp=1
keep_knocking a server 1 10
busy=$!
eventually statistic_is server rc_accepted -eq 1
knock a server 3
pause 0.2
kill $busy
fault b rules drop match=cm
knock server b 8
eventually counter_is server rc_qps -eq 9
expect_statistic server rc_refused -eq 0

step "the one that gets the seat is not evicted for the next, however long it has waited"
fault server command_us 20000
eventually statistic_is server rc_refused -ge 1
expect_statistic server rc_evicted -eq 1
fault server command_us 0

# REQs come a millisecond apart, and each is rejected before the next comes.
step "rejected ones count until they are freed"
restart max_nonsrq_conn_qp=0 max_accepted_conns=4
expect_logged 0 "limit reached: waiting-requests"
fault a command_us 1000
knock a server 50 -r 1000
eventually statistic_is server rc_refused -ge 50
expect_logged 1 "limit reached: waiting-requests"
