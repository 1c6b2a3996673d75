#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# ARP, ND or a REQ from a peer that then acknowledges nothing shows that it has
# restarted. From a healthy peer they change nothing.
#
# clock: instructions
# matrix: one
# connectx: 6.12
. tests/lib/invented-peers.sh

# The HCA's counter that shows each sign of life
declare -A ARRIVALS=([by_arp]=ud_rx_messages [by_nd]=ud_rx_messages [by_req]=mad_rx)

by_arp() {
	on b ip neighbour flush dev ib0
	pings b "${ip4[a]}" -W 0.01 || true
}

by_nd() {
	on b ip neighbour flush dev ib0
	pings b "${ip6[a]}" -W 0.01 || true
}

by_req() {
	know b a
	pings b "${ip4[a]}" -W 0.01 || true
}

network connected a b
know a b
connect a b

step "a healthy peer, even one whose acknowledgement is lost"
start_stream a b
for sign in by_arp by_nd; do
	fault b rules drop match=ack
	$sign
	fault b rules clear
	stop_stream
	pause 2.5
	start_stream a b
done
stop_stream
expect_statistic a rc_failed -eq 0

# To a, a port that drops all RC looks like one that has lost its QPs. The sign of life is
# all that differs between the rounds.
for sign in by_arp by_nd by_req; do
	step "$sign"
	connect a b
	pause 1
	[ $sign != by_req ] || set_mode b datagram
	failed=$(statistic a rc_failed)
	fault a rules drop match=rc
	pings a "${ip4[b]}" -W 0.01 || true
	heard=$(counter a "${ARRIVALS[$sign]}")
	[ $sign != by_req ] || set_mode b connected
	$sign
	# The time that b takes to send it, for instance to join a group, does not count.
	eventually counter_is a "${ARRIVALS[$sign]}" -gt "$heard"
	start=$(now_ms)
	eventually statistic_is a rc_failed -gt "$failed"
	expect_figure "the time to give up, in ms" $(($(now_ms) - start)) -lt 2200
	fault a rules clear
done

step "a real reboot"
connect a b
watch a b "${ip4[b]}" -L -1 -O -w 2000
reboot_host b
start=$(now_ms)
by_arp
eventually pings a "${ip4[b]}" -W 0.1
expect_figure "the time to the first ping, in ms" $(($(now_ms) - start)) -lt 2200
unwatch a b
connect a b

step "a reboot while the connection is quiet"
pause 4
connects=$(statistic a rc_connects)
reboot_host b
# Its announcement has the connection replaced.
eventually statistic_is a rc_connects -gt "$connects"
on a ip neighbour delete "${ip4[b]}" dev ib0
pings a "${ip4[b]}"
