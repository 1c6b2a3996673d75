#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# However long a backlog is, nothing is lost or overtaken when its flows change connection.
#
# channels: 16
# kernels: 6.12
# profiles: mellanox
# srq: 1
. tests/lib/queueing.sh

backlog_is_long() {
	[[ $(on a ipoibctl -j peers) =~ \"backlog-bytes\":\ *([0-9]+) ]] && ((BASH_REMATCH[1] > 4 << 20))
}

warm-up
HCA_OPTIONS=dma=direct network connected a b
connect a b
set_sysctl net.core.wmem_default $((32 << 20))

step "a fence waits behind 17 MB for longer than its time-out"
fault a rate_mbps 20
fault a rules delay match=cm_req ms=300
udpcheck -c a -s b -f 8 -n 400 -l 8000 -i 1 -w 30000 "${ip4[b]}"
expect_statistic a rc_opened -gt 1
fault a rules clear

step "a connection ends in order"
fault a rate_mbps 100
udpcheck -c a -s b -n 300 -l 30000 -w 30000 "${ip4[b]}" &
sender=$!
eventually backlog_is_long
on a ipoibctl reset "${ip4[b]}"
wait $sender
expect_statistic a tx_dropped -eq 0
