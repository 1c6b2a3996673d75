#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A burst finds the receive queue empty once, and never again after seconds of silence.
#
# clock: instructions
# timeout: 1800
. tests/lib/queueing.sh

burst() {
	local before

	before=$(counter b rc_rx_messages)
	udpflood -c a -n "$1" -l "$2" "${ip4[b]}" >/dev/null
	eventually counter_is b rc_rx_messages -ge $((before + $1))
}

network connected a b
connect a b
fault b irq_delay_us 5000

for size in 20/100 45/8000 200/8000; do
	step "bursts of ${size%/*}"
	burst "${size%/*}" "${size#*/}"
	for _ in {1..8}; do
		pause 10
		keeps counter b rnr_naks_sent burst "${size%/*}" "${size#*/}"
	done
done
expect_counter b rnr_naks_sent -gt 0
