#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Whole, partly checksummed packets that are routed onward leave with true
# checksums, in sizes that their next link takes.
#
# kernels: 5.10 6.1 6.12
. tests/lib/offload.sh

# arrives HOST INTERFACE FRAME-SIZE
arrives() {
	local address statistics=/run/lab/sys/$1/class/net/$2/statistics

	for address in "${ip4[$1]}" "${ip6[$1]}"; do
		reach a "$address"
		messages_average router rx -gt 3000 tcpcheck -c a -s "$1" -b 1m "$address"
		udpcheck -c a -s "$1" -e -n 4 -l 1399 "$address" >/dev/null
		trains a "$1" "$address"
	done
	expect "the number of checksum errors at $1" "$(checksum_errors "$1")" -eq 0
	expect "the mean size of packets at $1" \
		$(($(<"$statistics/rx_bytes") / $(<"$statistics/rx_packets"))) -le "$3"
}

network connected a router plain datagram
make_plain plain
set_mode datagram datagram
small_mtu a router plain
least_segments a 16
on router sysctl -q net.ipv4.ip_forward=1 net.ipv6.conf.all.forwarding=1
on a sysctl -q net.ipv4.conf.{all,ib0}.accept_redirects=0 net.ipv6.conf.ib0.accept_redirects=0
connect a router

step "to Ethernet without offloads"
add_ethernet_host ethernet
route_to ethernet eth0
arrives ethernet eth0 1514

step "to a plain peer"
route_to plain ib0
connect router plain
messages_average plain rx -le 2048 arrives plain ib0 2068
expect_statistic plain rc_extended -eq 0

step "to a datagram peer, whose address has no RC flag"
aim_by_ud router datagram
route_to datagram ib0
arrives datagram ib0 2068
expect_counter datagram ud_rx_bytes -ge $((2 << 20))
expect_counter datagram drop_mtu -eq 0

expect "the number of packets too big to forward" "$(stack_counter router IpFragFails)" -eq 0
expect_statistic router rx_bad_header -eq 0
