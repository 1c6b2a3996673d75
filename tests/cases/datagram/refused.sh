#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A datagram that the HCA refuses is dropped and counted. The others of its batch
# still leave, and the QP is not restarted.
#
# kernels: 6.12 debug
# profiles: rdmavt
# srq: 1
. tests/lib/faults.sh

network datagram a b
know a b
know b a
reach a "${ip4[b]}"
fault a max_datagram 1500

step "a lone one"
! pings a "${ip4[b]}" -s 1800 || fail "the HCA took the datagram"
expect_statistic a tx_post_failed -eq 1

step "the first of a batch: a group's packet is cut into a large fragment and a small one"
set_mode a connected
before=$(counter a ud_tx_bytes)
udpflood -c a/ib0 -n 300 -l 3000 224.0.0.1 >/dev/null
eventually statistic_is a tx_post_failed -eq 301
eventually counter_is a ud_tx_bytes -ge $((before + 300 * 980))

set_mode a datagram
udpcheck -c a -s b -e -n 200 -l 1400 "${ip4[b]}"
expect_statistic a ud_restarts -eq 0
