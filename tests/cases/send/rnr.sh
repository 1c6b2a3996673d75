#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A plain peer whose interrupts are late runs out of buffers, and each time asks us to wait
# for 655 ms, as the in-tree driver does. Soon we wait no more, and yet lose nothing.
#
# channels: 16
# kernels: 6.12
# profiles: mellanox
# srq: 1
. tests/lib/queueing.sh

# short_of_buffers BUFFERS: b runs dry from now on.
short_of_buffers() {
	step "$1 buffers"
	load_driver use_extension=0 "recv_queue_size=$1"
	hosts_up connected a b
	on a ip link set ib0 mtu 2044
	connect a b
	# The receive queue grows to its full size.
	tcpcheck -c a -s b -b 4m "${ip4[b]}" >/dev/null
	fault b long_rnr 1
}

lost_nothing() {
	local name

	for name in rc_failed rc_fallbacks tx_dropped tx_failed; do
		expect_statistic a $name -eq 0
	done
}

# waits_at_most COUNT BYTES
waits_at_most() {
	local naks stalls

	naks=$(counter a rnr_naks_received) stalls=$(statistic a tx_stalls)
	tcpcheck -c a -s b -b "$2" "${ip4[b]}"
	expect_counter a rnr_naks_received -gt "$naks"
	expect "the number of RNR waits" $(($(statistic a tx_stalls) - stalls)) -le "$1"
	lost_nothing
}

HCA_OPTIONS=dma=direct network connected a b
unload_driver
fault b irq_delay_us 2000

short_of_buffers 256
waits_at_most 3 64m
unload_driver
fault b long_rnr 0

short_of_buffers 16
# Only one small send in 32 is signalled. The last of these meet a wait after the last that is.
udpcheck -c a -s b -n 95 -l 64 "${ip4[b]}"
lost_nothing
unload_driver
fault b long_rnr 0

short_of_buffers 32
waits_at_most 5 16m

step "once paced, it never waits, and slows down until NAKs are rare"
# With firmware that takes no time, ten handshakes would fit into one late interrupt.
fault a command_us 500
paced=$(statistic a rc_paced) start=$(now_ms)
waits_at_most 0 128m
expect "new connections in ten seconds" \
	$((($(statistic a rc_paced) - paced) * 10000 / ($(now_ms) - start))) -le 40
expect "TCP's segments out of order" "$(stack_counter b TcpExtTCPOFOQueue)" -eq 0
fault a command_us 0

step "a peer that takes nothing is waited for in the end, and gets all datagrams in order"
paced=$(statistic a rc_paced) stalls=$(statistic a tx_stalls)
fault b stall_rx 1
udpcheck -c a -s b -p 7001 -i 1 -n 100 -f 3 -l 64 "${ip4[b]}" &
small=$!
udpcheck -c a -s b -p 7101 -i 1 -n 100 -l 2000 "${ip4[b]}" &
eventually statistic_is a tx_stalls -gt "$stalls"
expect "new connections" $(($(statistic a rc_paced) - paced)) -ge 2
expect "new connections" $(($(statistic a rc_paced) - paced)) -le 33
fault b stall_rx 0
wait $!
wait $small
lost_nothing
