#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# 64 datagrams at once to a peer with no path or connection yet all arrive, in order.
# With a second CPU, the stack itself could let one overtake those that have waited for ARP.
#
# matrix: all
# cpus: 1
. tests/lib/common.sh

network connected a b c d

step "the neighbour is unknown too"
udpcheck -c a -s b -n 64 "${ip4[b]}"

step "with a static neighbour, nothing has made a path"
on a ip neighbour add "${ip6[c]}" lladdr "$(attribute c address)" dev ib0
udpcheck -c a -s c -n 64 -l 1400 "${ip6[c]}"

step "datagram mode"
set_mode d datagram
on d ip neighbour add "${ip4[a]}" lladdr "$(attribute a address)" dev ib0
carried d ud_tx $((64 * 1400)) udpcheck -c d -s a -n 64 -l 1400 "${ip4[a]}"
