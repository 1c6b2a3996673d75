#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A socket that busy-polls takes its packets from the queue itself, and leaves
# the queue working for others.
. tests/lib/offload.sh

polled_more_than() {
	[ "$(stack_counter b TcpExtBusyPollRxPackets)" -gt "$1" ]
}

network connected a b
connect a b

for mode in connected datagram; do
	step "in $mode mode"
	set_mode a $mode
	polled=$(stack_counter b TcpExtBusyPollRxPackets)
	sysctl -q net.core.busy_poll=20000
	spawn b tcpcheck -s . -b 0 -B 20000 "${ip4[b]}"
	server=$!
	spawn a tcpcheck -c . -b 0 -l 100 -i 2 "${ip4[b]}"
	eventually polled_more_than "$polled"
	kill $!
	wait $!
	wait $server
	sysctl -q net.core.busy_poll=0
	udpcheck -c a -s b -e "${ip4[b]}"
done
