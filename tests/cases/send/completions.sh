#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Lost interrupts, and completions that overtake each other.
. tests/lib/report.sh

# The driver also arms its CQs again once a second, which can forestall the progress timer.
stall_is_counted() {
	local stalls

	stalls=$(statistic a tx_stalls)
	fault a swallow_send_irq 1
	udpflood -c a/ib0 -n 1 "$1" && pause 0.3 && file_is $SOFTHCA/a/swallow_send_irq 0 &&
		statistic_is a tx_stalls -gt "$stalls"
}

network connected a b

step "a send interrupt never comes, by RC and by UD"
connect a b
eventually stall_is_counted "${ip4[b]}"
set_mode a datagram
eventually stall_is_counted "${ip4[b]}"
set_mode a connected
connect a b

step "nor does the receiver's"
fault b swallow_irq 2
raises counter b interrupts_swallowed udpcheck -c a -s b -e -n 4 -l 1400 "${ip4[b]}"
expect_statistic a rc_failed -eq 0
expect_statistic a ud_restarts -eq 0

step "multicast fills the UD ring and overtakes RC, whose ACKs come late"
on b ip address add 239.1.2.3 dev ib0 autojoin
eventually hears_group a b 239.1.2.3
fault b rules delay match=ack permille=200 ms=20
start_stream a b
raises statistic a tx_fragmented udpflood -c a/ib0 -l 60000 -n 24 239.1.2.3
stop_stream
fault b rules clear
eventually peer_shows a b 'backlog 0 '
udpcheck -c a/ib0 -s b/ib0 -e -n 4 -l 8000 239.1.2.3
expect_statistic a tx_errors -eq 0
