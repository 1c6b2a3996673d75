#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A ping that waits in a backlog goes before large flows that began after it.
#
# clock: instructions
# matrix: one
# srq: 1
. tests/lib/queueing.sh

network connected a b
keep_quiet a b
connect a b
spawn b tcpdump -l -n -c 1 -Q in -i ib0 icmp or greater 8000 >/run/lab/first 2>/run/lab/tcpdump
tcpdump=$!
eventually grep -q listening /run/lab/tcpdump

fault b stall_rx 1
# Three sockets, since one may not have a whole ring outstanding.
for _ in 1 2 3; do
	udpflood -c a -n 100 -l 100 "${ip4[b]}" >/dev/null
done
on a ping -nq -c 1 -W 0.01 "${ip4[b]}" >/dev/null || true
for _ in {1..8}; do
	udpflood -c a -n 1 -l 30000 "${ip4[b]}" >/dev/null
done
fault b stall_rx 0
wait $tcpdump
expect_match "the first to arrive" "$(</run/lab/first)" 'ICMP echo request'
