#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# At the limit a REQ is rejected at once, and holds nothing. Evictions do not
# pile up closing connections, and spare one that still waits for the firmware.
#
# clock: instructions
# srq: 0
# matrix: one
# connectx: backport
. tests/lib/invented-peers.sh

restart() {
	unload_driver
	load_driver use_extension=0 "$@"
	hosts_up connected server a b
}

DRIVER_OPTIONS="use_extension=0 max_nonsrq_conn_qp=500" network connected server a b
mend_requests a server

step "2,000 more while 500 are busy"
keep_knocking a server 500 1000
busy=$!
eventually statistic_is server rc_accepted -eq 500
posted=$(counter server rc_posted_bytes)
mend_requests b server
spawn server ipoibctl monitor >/run/lab/events
monitor=$!
knock b server 2000 -r 10000
eventually statistic_is server rc_refused -ge 2000
expect_statistic server rc_evicted -eq 0
expect_counter server rc_qps -eq 500
expect_counter server rc_posted_bytes -eq "$posted"

step "the monitor shows who is refused"
refusal_is_shown() {
	knock b server 1 && grep -q "gid $(gid b) .*we have no room: accepted-conn" /run/lab/events
}
eventually refusal_is_shown
kill $monitor

# No DREQ is answered, so each victim keeps its QP for six seconds.
step "a flood evicts idle ones only as fast as they close"
fault server rules drop match=cm_dreq
kill $busy
pause 2
keep_knocking b server 2000 10000
busy=$!
eventually statistic_is server rc_evicted -ge $((500 / 16))
pause 1
expect_counter server rc_qps -le $((500 + 500 / 16))
kill $busy
fault server rules clear

step "one that waits for the firmware is not idle"
restart max_nonsrq_conn_qp=1
for host in a b; do
	fault $host rules clear
	mend_requests $host server
done
fault server command_us 1000000
knock a server 1
pause 1.5
# mlx5's statistics would wait for the firmware too.
raises counter server cm_rej knock b server 1
fault server command_us 0
expect_statistic server rc_refused -gt 0
expect_statistic server rc_evicted -eq 0

step "while memory is short, only one connection closes at a time"
restart max_receive_buffer=16
keep_knocking a server 100 200
busy=$!
eventually logged 'limit reached: receive-memory'
kill $busy
fault server rules drop match=cm_dreq
pause 10
evicted=$(statistic server rc_evicted)
refusals=$(statistic server rc_refused)
knock b server 20 -r 100
eventually statistic_is server rc_refused -ge $((refusals + 10))
expect_statistic server rc_evicted -eq $((evicted + 1))
