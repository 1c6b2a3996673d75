#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# With nothing configured, a busy peer gets a connection and loses it when it calms down.
# Nothing else that an admin sees changes.
#
# kernels: 6.12 5.10
# profiles: connectx
# srq: 1
# clock: instructions
. tests/lib/auto.sh
. tests/lib/offload.sh

identity() {
	echo "$(attribute a mode) $(attribute a mtu) $(attribute a address)"
}

network default a b other
lacks_rc other
before=$(identity)
expect_attribute a auto_connect 1
shows a status 'mode datagram .*datagrams enhanced auto-connect'

step "light traffic"
exchange ud a b
expect_counter a cm_req -eq 0
peer_shows a b 'transport ud why not-busy'

step "TCP, trains and tunnels go whole to a busy peer"
promote a b
peer_shows b a 'extended automatic'
expect "the mode, MTU and address" "$(identity)" = "$before"
least_segments a 16
sends_whole a b
messages_average a tx -gt 6000 trains a b "${ip4[b]}"
add_tunnel a b 4 vxlan
reach a "${inner4[b]}"
sends_whole a b "${inner4[b]}"
delete_tunnel a b

step "a broadcast stays on datagrams"
carried b ud_rx 140000 udpcheck -c a/ib0 -s b/ib0 -n 100 -i 1 -l 1400 198.18.255.255

step "the stack, and not the driver, cuts them up for another driver"
stays_on_ud a other peer-lacks-auto-connect
add_tunnel a other 4 vxlan
reach a "${inner4[other]}"
keeps statistic a tx_segmented tcpcheck -c a -s other -b 1m "${inner4[other]}"
keeps statistic a tx_segmented trains a other "${ip4[other]}"

step "a host that takes receive timestamps ends the connection, and refuses another"
promote b a
hwstamp -c other/ib0 -s b/ib0 "${ip4[b]}"
eventually statistic_is a rc_opened -eq 0
pause 1
raises counter b cm_rej stays_on_ud a b peer-refuses

step "it takes transmit timestamps too, so it has ended its own, and opens no other"
DEADLINE=5 eventually statistic_is b rc_opened -eq 0
stays_on_ud b a datagram-mode
nothing_is_wrong a b other
expect_statistic a rc_failed -eq 0
