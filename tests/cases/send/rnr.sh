#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A plain peer whose interrupts are late runs out of buffers, and each time makes us wait
# for 655 ms, as the in-tree driver does. That slows the sender down until it stops happening.
#
# channels: 16
# kernels: 6.12
# profiles: mellanox
# srq: 1
. tests/lib/queueing.sh

# waits_at_most COUNT BUFFERS BYTES
waits_at_most() {
	local waits

	step "$2 buffers"
	load_driver use_extension=0 "recv_queue_size=$2"
	hosts_up connected a b
	on a ip link set ib0 mtu 2044
	connect a b
	# The receive queue grows to its full size.
	tcpcheck -c a -s b -b 4m "${ip4[b]}" >/dev/null

	fault b long_rnr 1
	waits=$(counter a rnr_naks_received)
	tcpcheck -c a -s b -b "$3" "${ip4[b]}"
	waits=$(($(counter a rnr_naks_received) - waits))
	expect "the number of RNR waits" $waits -ge 1
	expect "the number of RNR waits" $waits -le "$1"
	expect_statistic a rc_failed -eq 0
	fault b long_rnr 0
	unload_driver
}

HCA_OPTIONS=dma=direct network connected a b
unload_driver
fault b irq_delay_us 2000
waits_at_most 3 256 64m
waits_at_most 10 32 16m
