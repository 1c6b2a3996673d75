#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A sender on one CPU is overtaken by the other. If its connection closes, the pieces of its
# packet do not overrun mlx5's ring. If mlx5 stops its queue, which Linux 5.10 does without
# the lock, no packet is left without a doorbell, and no pointer to the connection.
#
# kernels: 5.10
# profiles: connectx
# srq: 1
# kernel-args: isolcpus=1 irqaffinity=0 slub_debug=P,kmalloc-*
. tests/lib/connectx.sh
. tests/lib/offload.sh
. tests/lib/report.sh

HOLDUP=/sys/module/holdup/parameters
CPU1=/sys/devices/system/cpu/cpu1
TRAIN=(-g 60 -n 60 -l 1000)

# send UDPCHECK-OPTION...: from CPU 1, which runs nothing else, by its TX queue
send() {
	taskset -c 1 udpcheck -c a "$@" "${ip4[b]}" >/dev/null
}

# hold UDPCHECK-OPTION...: that CPU stops where holdup was told. Sets $sender.
hold() {
	send "$@" &
	sender=$!
	eventually file_is $HOLDUP/held Y
}

finish_test() {
	[ ! -d /sys/module/holdup ] || put $HOLDUP/released Y
	fault a command_us 0
	modprobe -r holdup
	finish
}

network connected a b
trap finish_test EXIT
keep_quiet a b
# RHEL 8's mlx5 gives an isolated CPU no queue.
put "$(sysfs a)/queues/tx-1/xps_cpus" 2
make_plain b
# It announces buffers of 4096 bytes.
fault a rules corrupt match=cm_rep dir=rx offset=4 data=00001000
set_mode a datagram
on a ethtool -G ib0 tx 64
set_mode a connected

# overtaken_by_close UDPCHECK-OPTION...: the packet is cut up for a connection, and goes by UD.
overtaken_by_close() {
	local own

	connect a b
	own=$(statistic a tx1_packets)
	# The ring must not drain as fast as it fills.
	fault a rate_mbps 1
	modprobe holdup at=ipoib_fit
	hold -s b -w $((DEADLINE * 1000)) "$@"
	set_mode a datagram
	# ethtool would wait for the sender.
	eventually peer_shows a b 'transport ud'
	put $HOLDUP/released Y
	wait $sender
	rmmod holdup
	# The sender had only the lock of its own queue.
	expect_statistic a tx1_packets -gt $((own + 2))
	fault a rate_mbps 0
	set_mode a connected
}

step "a connection closes while a train is being cut up for it"
overtaken_by_close "${TRAIN[@]}"

step "and while a datagram is being fragmented"
overtaken_by_close -n 1 -l 5000 -D dont

# We take a channel for each CPU that is online. With just one, "ethtool -L" changes only mlx5's.
reload_with_one_channel() {
	unload_driver
	put $CPU1/online 0
	load_driver
	put $CPU1/online 1
	hosts_up connected a b
	keep_quiet a b
	put "$(sysfs a)/queues/tx-1/xps_cpus" 2
}

# overtaken_by_change before|during
overtaken_by_change() {
	local arrived change

	step "a batch begins $1 a change that takes its TX queue away"
	reload_with_one_channel
	# The stack then cuts a train up, and sends it as one batch.
	on a ethtool -K ib0 tx-udp-segmentation off
	connect a b
	arrived=$(stack_counter b UdpNoPorts)
	if [ "$1" = before ]; then
		modprobe holdup at=ipoib_sendq_xmit until=ipoib_provider_ethtool_begin
		hold "${TRAIN[@]}"
		on a ethtool -L ib0 combined 1
	else
		modprobe holdup at=ipoib_sendq_xmit until=mlx5e_deactivate_priv_channels
		fault a command_us 1000000
		spawn a ethtool -L ib0 combined 1
		change=$!
		eventually grep -q mlx5e_open_channels /proc/$change/stack
		hold "${TRAIN[@]}"
		fault a command_us 0
		wait $change
	fi
	wait $sender
	rmmod holdup
	eventually reading_is stack_counter b UdpNoPorts -gt "$arrived"

	step "that queue returns when the connection has been freed"
	set_mode a datagram
	set_mode b datagram
	eventually counter_is a rc_qps -eq 0
	on a ethtool -L ib0 combined 2
	send -s b "${TRAIN[@]}"
}

overtaken_by_change before
overtaken_by_change during
