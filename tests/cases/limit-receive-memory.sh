#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# max_receive_buffer caps the memory of all rings, however busy the peers are.
#
# srq: 0
# cpus: 1
. tests/lib/common.sh

clients=(c{1..3})
DRIVER_OPTIONS=max_receive_buffer=4 network connected server "${clients[@]}"

streams=()
for host in "${clients[@]}"; do
	connect "$host" server
	start_stream "$host" server
	streams+=("$stream")
	flood "$host" "${ip4[server]}"
done

for _ in {1..10}; do
	flows server rc
	expect_counter server rc_posted_bytes -le $((4 << 20))
done
for stream in "${streams[@]}"; do
	stop_stream
done
