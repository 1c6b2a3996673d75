#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Flows move to a new connection when the peer has answered the fence: not before, and
# not only because the wait for an answer has run out. To tell these apart, time is
# counted in instructions. The other CPUs stay offline, and only allow a second channel.
#
# clock: instructions
# kernels: 6.12
# profiles: mellanox
# srq: 1
. tests/lib/queueing.sh

DELAY_MS=2000
FENCE_TIMEOUT_MS=5000

# Both have sent some more than the statistics in $sent say.
two_channels_send() {
	local now name

	now=$(on a ethtool -S ib0)
	for name in ch{0,1}_tx_bytes; do
		(($(field "$name" "$now") > $(field "$name" "$sent") + 10000)) || return
	done
}

sends_by_rc() {
	pings a "${ip4[b]}" && statistic_is a rc_extended -eq 1
}

# In datagram mode, b sends nothing by RC but answers to fences.
network datagram a b
set_mode a connected
on a ethtool -L ib0 combined 2
eventually sends_by_rc
# The clock leaps when a program is first looked up, which must not happen below.
tcpcheck -c a -s b -b 1k "${ip4[b]}"
fault b rules delay match=rc ms=$DELAY_MS

sent=$(on a ethtool -S ib0)
start=$(now_ms)
spawn a tcpcheck -c a -s b -f 2 -b 0 -i 20 "${ip4[b]}"
bulk=$!
eventually two_channels_send
waited=$(($(now_ms) - start))
expect "the number of answers that reached a" "$(counter a rc_rx_messages)" -eq 1
expect_counter a rc_rx_bytes -eq 0
expect "the time in ms until a second connection was used" $waited -ge $DELAY_MS
expect "the time in ms until a second connection was used" $waited -lt $FENCE_TIMEOUT_MS

fault b rules clear
kill $bulk
wait $bulk

step "without an answer, flows move when the wait runs out"
on a ipoibctl reset "${ip4[b]}"
eventually statistic_is a rc_opened -eq 0
eventually sends_by_rc
# The answer is spoilt and not dropped, or b would end the connection for lack of an ACK.
fault b rules corrupt match=rc length=1
sent=$(on a ethtool -S ib0)
start=$(now_ms)
spawn a tcpcheck -c a -s b -f 2 -b 0 -i 20 "${ip4[b]}"
bulk=$!
eventually two_channels_send
waited=$(($(now_ms) - start))
expect_statistic a rx_bad_header -eq 1
expect_statistic a rc_failed -eq 0
expect "the time in ms until a second connection was used" $waited -ge $FENCE_TIMEOUT_MS
expect "the time in ms until a second connection was used" $waited -le $((FENCE_TIMEOUT_MS + 2000))
fault b rules clear
kill $bulk
wait $bulk
