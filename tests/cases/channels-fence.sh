#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Flows move to a new connection only when the peer has answered the fence. A slow
# machine can only lengthen the wait that this test measures.
#
# cpus: 4
# kernels: 6.12
# profiles: mellanox
# srq: 1
. tests/lib/common.sh

DELAY_MS=3000

two_channels_send() {
	on a ethtool -S ib0 |
		awk '/ch[0-9]+_tx_bytes/ && $2 > 10000 { busy++ } END { exit busy < 2 }'
}

now_ms() {
	echo $((${EPOCHREALTIME/./} / 1000))
}

# In datagram mode, b sends nothing by RC but answers to fences.
network datagram a b
set_mode a connected
reach a "${ip4[b]}"
eventually statistic_is a rc_extended -eq 1
fault b rules delay match=rc ms=$DELAY_MS

start=$(now_ms)
spawn a tcpcheck -c a -s b -f 8 -b 0 "${ip4[b]}"
bulk=$!
eventually two_channels_send
expect "the time in ms until a second connection was used" $(($(now_ms) - start)) -ge $DELAY_MS

fault b rules clear
kill $bulk
wait $bulk
