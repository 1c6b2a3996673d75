#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# An SRQ grows for interleaved senders. When the load is over, its
# buffers and the pools' pages go back to the kernel.
#
# srq: 1
# clock: instructions
# timeout: 1800
# matrix: one
. tests/lib/crowd.sh

SENDERS=40
# The queue halves once a minute.
DEADLINE=600

pool_bytes() {
	figure pool-bytes "$(on server ipoibctl -o status)"
}

# A queue shrinks only as its buffers are used.
shrinks_to() {
	on client ping -nq -c 20 -i 0.5 "${ip4[server]}"
	counter_is server srq_posted_bytes -le $((36 << 16)) && reading_is pool_bytes - - -le "$1"
}

start_fabric
add_hca server
add_hca senders dma=virtual
add_hca client
start_sm
load_driver
hosts_up connected server senders client
connect client server
before=$(pool_bytes)
crowd senders $SENDERS
aim_crowd senders $SENDERS "$(attribute server address)"
eventually crowd_connects senders $SENDERS

step "on a slow link, all messages are under way at once"
fault senders rate_mbps 10
wmem=$(</proc/sys/net/core/wmem_default)
trap 'put /proc/sys/net/core/wmem_default "$wmem"; finish' EXIT
put /proc/sys/net/core/wmem_default $((32 << 20))
udpflood -c senders -n 1 -l 60000 "${targets[@]}"
eventually counter_is server held_buffers -eq $SENDERS
fault senders rate_mbps 0

step "a burst"
udpflood -c senders -n 8 -l 60000 "${targets[@]}"
expect "the memory after the burst" "$(pool_bytes)" -gt $((before + (2 << 20)))
eventually shrinks_to $((before + (1 << 20)))
