#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Packets go by UD, in order, while there is no connection; then RC returns.
#
# kernels: 6.1 6.12 debug
. tests/lib/faults.sh

first_packets_by_ud() {
	carried "$1" ud_rx $((64 * 1400)) udpcheck -c a -s "$1" -n 64 -l 1400 "${ip4[$1]}"
}

network connected a refusing silent flagless
# On another CPU, the stack lets a new packet overtake those that it has held back for ARP.
know a refusing
know a silent
know a flagless 00

step "a peer that refuses"
fault refusing fail_verb create_qp count=0
first_packets_by_ud refusing
expect_counter refusing cm_rej -ge 1
tcpcheck -c a -s refusing -d both -b 256k "${ip4[refusing]}"
expect_counter refusing rc_rx_messages -eq 0
fault refusing fail_verb none

step "a peer that never answers a REQ"
fault silent rules drop match=cm_req dir=rx
first_packets_by_ud silent
fault silent rules clear

step "a peer whose address has no RC flag"
first_packets_by_ud flagless
expect_counter flagless cm_rep -eq 0

step "RC returns"
connect a refusing
connect a silent
