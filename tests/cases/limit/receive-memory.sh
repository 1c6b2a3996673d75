#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# max_receive_buffer caps the memory of all rings of a port, however busy the peers are.
#
# srq: 0
# cpus: 1
. tests/lib/faults.sh

clients=(c{1..3})
DRIVER_OPTIONS=max_receive_buffer=4 partitioned_network connected server "${clients[@]}"

streams=()
for host in "${clients[@]}"; do
	connect "$host" server
	start_stream "$host" server
	streams+=("$stream")
	flood "$host" "${ip4[server]}"
done

# The rings start with a third of the limit, and would grow to many times it.
fault server irq_delay_us 100000
eventually statistic_is server rx_posted_bytes -gt $((3 << 20))
eventually logged 'limit reached: receive-memory'
for _ in {1..10}; do
	flows server rc
	expect_counter server rc_posted_bytes -le $((4 << 20))
done
# The HCA counts only buffers that are still empty, so let the driver keep up again.
fault server irq_delay_us 0
eventually counter_is server rc_posted_bytes -gt $((2 << 20))
for _ in {1..10}; do
	flows server rc
	expect_counter server rc_posted_bytes -le $((4 << 20))
done
for stream in "${streams[@]}"; do
	stop_stream
done

step "with a child"
stop_processes "$sm_pid"
children server "${clients[@]}"
for host in "${clients[@]}"; do
	flood "${host}1" "${ip4[server1]}"
	flood "$host" "${ip4[server]}"
done
eventually statistic_is server1 rx_bytes -gt $((4 << 20))
expect_counter server rc_posted_bytes -le $((4 << 20))
