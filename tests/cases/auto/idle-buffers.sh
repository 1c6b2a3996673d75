#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Peers that have gone quiet do not keep the receive buffers that the next busy peer needs.
#
# kernels: 6.12
# profiles: mellanox
# srq: 1
# channels: 16
# slow: yes
. tests/lib/auto.sh
. tests/lib/crowd.sh

PEERS=8

# earns_connection TARGET COUNT: a has accepted that many so far.
earns_connection() {
	udpflood -c b -n 40 -l 100 "$1" && statistic_is a rc_accepts -ge "$2"
}

# burst_to TARGET: enough to make an SRQ grow to its full size. Sets $taken, in ms.
burst_to() {
	local before start POLL_MS=20

	before=$(statistic a rc_rx_packets) start=$(now_ms)
	udpflood -c b -n 400 -l 100 "$1" >/dev/null
	eventually statistic_is a rc_rx_packets -ge $((before + 400))
	taken=$(($(now_ms) - start))
}

server_and_crowd $PEERS
aim_crowd b $PEERS "$(attribute a address)"
fault a irq_delay_us 4000

step "peers are busy in turn, until three SRQs have wanted to grow"
for ((i = 0; $(channels_with a rx 100) < 3; i++)); do
	eventually earns_connection "${targets[i]}" $((i + 1))
	pause 0.2
	burst_to "${targets[i]}"
done

step "the last gets its part of the buffers"
pause 2
burst_to "${targets[i - 1]}"
expect "the time of a burst in ms" "$taken" -lt 150
nothing_is_wrong a
