#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Readers that stop, and hogs that take all memory, cost sixteen senders no byte and no
# connection. Afterwards the memory returns.
#
# clock: instructions
# slow: yes
# timeout: 1800
# matrix: one
. tests/lib/pressure.sh

pool_bytes() {
	figure pool-bytes "$(on receiver ipoibctl -o status)"
}

# A queue shrinks only as its buffers are used, and halves once a minute.
memory_is_back() {
	pause 60
	# shellcheck disable=SC2046
	udpflood -c senders -n 140 -i 2 -l 56 $(seq -f 10.%g.0.2 $SENDERS) >/dev/null
	reading_is pool_bytes - - -le $((before + (1 << 20)))
}

# scenario FUNCTION: sets $figures.
scenario() {
	step "$1"
	"$1" >/run/lab/figures
	figures=$(</run/lab/figures)
	echo "$figures"
	DEADLINE=900 eventually memory_is_back
}

HCA_OPTIONS=dma=virtual network connected senders receiver
prepare_senders
before=$(pool_bytes)
put $PARAMETERS/conn_idle_time 3600

scenario stopped_readers
expect "the KiB received" "$(field received_kib "$figures")" -eq $((SENDERS * 2048))
expect "the milliseconds to finish" "$(field resume_ms "$figures")" -le 2000

scenario beside_hogs
expect "the KiB received" "$(field received_kib "$figures")" -eq $((SENDERS * 1024))
expect "the longest silence" "$(field silence_ms "$figures")" -le 1000
expect_statistic receiver rc_failed -eq 0
expect_statistic receiver rc_accepts -eq $SENDERS

step "buffers that no message uses go with their connections"
stopped_readers
expect "the memory after the burst" "$(pool_bytes)" -gt $((before + (1 << 20)))
put $PARAMETERS/conn_idle_time 3
eventually reading_is pool_bytes - - -le "$before"
