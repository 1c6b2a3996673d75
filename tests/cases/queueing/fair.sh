#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# On a full link a sparse flow goes first, local TCP loses nothing, and the link stays busy.
# That holds by UD, and by RC, extended or plain, with the mode set after link-up.
#
# clock: instructions
# matrix: one
# kernels: 6.12
# slow: yes
. tests/lib/queueing.sh

# A message of 64 KiB takes this long on the slow link.
MESSAGE_US=$((65536 * 8 / SLOW_MBPS))

expect_fair() {
	ping_behind_flows 100
	expect "the mean round trip in us" $ping_us -le $((5 * MESSAGE_US))
	expect "the number of lost pings" $pings_lost -eq 0
	expect "the number of segments after a gap" "$(stack_counter b TcpExtTCPOFOQueue)" -eq 0
	# Now and then TCP probes for a loss that there was not.
	expect "the number of retransmissions" $retransmissions -le 2
	expect "the use of the link in percent" $link_percent -ge 90
}

network datagram a b
step "by UD"
expect_fair

step "extended"
set_mode a connected
set_mode b connected
connect a b
expect_fair

# From a device that can have several queues, Linux takes eight packets at a time, and prio
# then does little for TCP on so slow a link. So a child with one queue stands in.
step "prio favours a TCP flow"
on a ip -batch - <<-EOF
	link set ib0 down
	address flush dev ib0
	link set ib0 name parent up
	link add link parent name ib0 numtxqueues 1 type ipoib mode connected
	address add ${ip4[a]}/16 dev ib0
	link set ib0 mtu 65520 up
EOF
on b ip neighbour flush dev ib0
connect a b
expect_favoured start_bulk a 1 5002

step "plain, with less memory than the flows would fill"
unload_driver
load_driver use_extension=0 max_send_buffer=1
hosts_up connected a b
on a ip link set ib0 mtu 9000
expect_fair
expect_statistic a tx_dropped -eq 0

step "new connections behind a thousand flows"
unload_driver
load_driver
hosts_up connected a b
connections_behind_flows
expect "the number of connections that took over a second" $slow_connections -eq 0
