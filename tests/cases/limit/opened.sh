#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# max_opened_conns caps the connections that a host opens. The least recently used
# makes room, and if all are busy, UD serves.
#
# clock: instructions
# matrix: one
. tests/lib/invented-peers.sh

by_rc() {
	carried a rc_tx $((8 * 1400)) udpcheck -c a -s "$1" -n 8 -l 1400 "${ip4[$1]}"
}

DRIVER_OPTIONS=max_opened_conns=2 network connected a b c d
by_rc b
by_rc c
by_rc b
pause 1.5
by_rc d
expect_statistic a rc_evicted -eq 1
keeps counter a cm_req by_rc b

step "all are busy"
watch a b
watch a d
raises counter c ud_rx_bytes udpcheck -c a -s c -n 8 -l 1400 "${ip4[c]}"
peer_shows a c "transport ud .*limit reached: opened-connections"
expect_logged 1 "limit reached: opened-connections"

step "invented QPNs"
keeps counter a cm_req knock a c 2000 -r 10000
unwatch a b
unwatch a d
