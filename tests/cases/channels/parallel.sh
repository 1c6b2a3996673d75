#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Two CPUs race to a new peer. Then, on a link with a delay, lanes open behind fences and the
# number of channels changes, under verified TCP and numbered UDP. On the debug kernel the two
# CPUs run side by side.
#
# kernels: 6.12 debug
# profiles: mellanox
# cpus: 2
# channels: 4
. tests/lib/faults.sh

# lanes_carry HOST: since $sent, two of its channels have each sent some.
lanes_carry() {
	local now channel busy=0

	now=$(on "$1" ethtool -S ib0)
	for ((channel = 0; channel < channels; channel++)); do
		(($(field ch${channel}_tx_bytes "$now") < $(field ch${channel}_tx_bytes "$sent") + 65536)) ||
			busy=$((busy + 1))
	done
	((busy >= 2))
}

wait_for_lanes() {
	local host

	for host in a b; do
		sent=$(on $host ethtool -S ib0)
		eventually statistic_is $host rc_opened -gt 1
		eventually lanes_carry $host
	done
}

# start_numbered [OPTION]...: a socket that is not read in time loses some.
start_numbered() {
	rm -f /run/lab/numbered
	udpcheck -c a -s b -f 8 -n 0 -i 100 -L -1 -t 3600 -R /run/lab/numbered "$@" "${ip4[b]}" &
	numbered=$!
	eventually test -e /run/lab/numbered
}

finish_job() {
	kill "$1"
	wait "$1"
}

# The slowest path, so that even the debug kernel's traffic earns lanes.
HCA_OPTIONS=path_mbps=2500 network connected a b
channels=$CHANNELS

step "first packets from two CPUs at once, while the SA takes its time"
know a b
know b a
fault a rules delay match=sa_path dir=rx ms=300
pids=()
for cpu in 0 1; do
	taskset -c $cpu udpcheck -c a -s b -p 500$cpu -n 32 -O -w 60000 "${ip4[b]}" &
	pids+=($!)
done
wait "${pids[0]}"
wait "${pids[1]}"
fault a rules clear
expect_statistic a peers -eq 1
# A handshake that is slow enough to give way to UD also asks for the path.
expect_statistic a path_queries -le $((1 + $(statistic a rc_fallbacks)))

for host in a b; do
	fault $host delay_us 2000
done
fault b irq_delay_us 500
connect a b

step "lanes open, and nothing is reordered"
start_numbered
rm -f /run/lab/streaming
tcpcheck -c a -s b -d both -f 4 -b 0 -t 3600 -R /run/lab/streaming "${ip4[b]}" &
stream=$!
eventually test -e /run/lab/streaming
wait_for_lanes
finish_job $numbered

# A flow that moves to another queue can overtake itself, as on any adapter.
step "the channels change under traffic"
start_numbered -O
for channels in 1 3 4; do
	for host in a b; do
		on $host ethtool -L ib0 combined $channels
		flows $host rc
	done
done
wait_for_lanes
finish_job $numbered
stop_stream
for host in a b; do
	expect_counter $host qp_errors -eq 0
done
