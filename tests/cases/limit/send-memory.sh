#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Hung peers pin no more than max_send_buffer, and the memory comes back. When they
# would use all of it up, a healthy peer still gets its large packets.
#
# clock: instructions
# matrix: one
# kernels: 6.12
# profiles: rdmavt
. tests/lib/queueing.sh

# This is less than two packets for each peer.
LIMIT_MIB=4

memory_is_back() {
	read_free_memory
	((free_kib > idle_kib - 1024 * LIMIT_MIB / 2))
}

DRIVER_OPTIONS="max_send_buffer=$LIMIT_MIB recv_queue_size=8" network connected a b dead
add_peers dead 40
connect_peers
connect a b
watch a b "${ip4[b]}" -l 30000
read_free_memory
idle_kib=$free_kib

pinned_by_hung_peers dead
# A packet pins whole pages, which can be half as much again as it is charged for.
expect "the MiB that 40 hung peers pin" $pinned_mib -le $((LIMIT_MIB * 3 / 2))
unwatch a b
expect "the longest silence of the healthy peer in ms" "$(watched a b silence_ms)" -lt 1000
expect "the number of log lines" "$(dmesg | grep -c 'limit reached: send-memory')" -eq 1

# The flood may have been held up before it got to every peer.
udpflood -c a -n 1 -l 100 "${peers[@]}" >/dev/null
eventually statistic_is a rc_opened -eq 1
eventually memory_is_back
