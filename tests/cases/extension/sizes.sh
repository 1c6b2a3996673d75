#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Packets of unusual sizes: BIG TCP, also in a tunnel, UDP trains, and a tunnel at the largest MTU.
#
# kernels: 6.1 6.12 backport
. tests/lib/offload.sh

export AUTO_CONNECT=0

# GRO joins the pieces that one poll finds.
joins_big() {
	traced netif_receive_skb 65536 tcpcheck -c a -s b -b 2m "$1"
}

# tunnels_big PEER 4|6 [OPTION]...: VXLAN takes BIG TCP only if it is bound to a device that does.
tunnels_big() {
	add_tunnel a "$1" "$2" vxlan dev ib0 "${@:3}"
	allow_big a overlay
	sends_big "$1" "${inner4[$1]}"
	sends_big "$1" "${inner6[$1]}"
	expect "the number of bad IPv6 headers at $1" "$(stack_counter "$1" Ip6InHdrErrors)" -eq 0
	delete_tunnel a "$1"
}

network connected a b plain datagram
make_plain plain
set_mode datagram datagram
connect a b
connect a plain
aim_by_ud a datagram

step "at the largest MTU, a tunnel's checksums are still left out"
TUNNEL_MTU=65400 add_tunnel a b 4 vxlan udpcsum
reach a "${inner4[b]}"
sends_whole a b "${inner4[b]}"
fault b rules corrupt match=rc dir=rx skip=80 count=8 offset=20000 data=0badda7a
refused damaged tcpcheck -c a -s b -b 8m "${inner4[b]}"
fault b rules clear

step "a local frame that ends with the TCP header that it wants a checksum for"
{
	# The virtio_net_hdr has the checksum start at byte 4994 of a broadcast.
	printf '\1\0\0\0\0\0\x82\x13\x10\0\xff\xff\xff\xff\xff\xff\2\0\0\0\0\1\x88\xb5\x45'
	head -c 4991 /dev/zero
	printf '\x50\0\0\0\0\0\0\0'
} >/run/lab/frame
bytes=$(counter b rc_rx_bytes)
on a socat -u /run/lab/frame INTERFACE:overlay,setsockopt-int=263:15:1
eventually counter_is b rc_rx_bytes -gt $((bytes + 5000))

step "a tunnel within that one"
for ends in "a ${inner4[b]} 1" "b ${inner4[a]} 2"; do
	read -r host remote n <<<"$ends"
	on "$host" ip -batch - <<-EOF
		link add nested mtu 65000 up type vxlan id 8 dstport 4790 remote $remote udpcsum
		address add 10.8.0.$n/24 dev nested
	EOF
done
reach a 10.8.0.2
tcpcheck -c a -s b -b 2m 10.8.0.2 >/dev/null
delete_tunnel a b

step "a train whose datagrams exceed the peer's MTU"
udpcheck -c a -s datagram -g 4 -n 8 -l 6000 -D dont "${ip4[datagram]}" >/dev/null
expect_statistic a tx_fragmented -ge 8

step "a train that exceeds a message"
udpcheck -c a -s b -g 13 -n 26 -l 5039 "${ip4[b]}" >/dev/null

step "trains"
small_mtu a b plain
for address in "${ip4[b]}" "${ip6[b]}"; do
	reach a "$address"
	messages_average b rx -gt 4000 trains a b "$address"
done
messages_average plain rx -le 2048 trains a plain "${ip4[plain]}"
trains a datagram "${ip4[datagram]}"

step "BIG TCP"
least_segments a 80
allow_big a ib0
allow_big b ib0
segmented=$(statistic a tx_segmented)
messages_average b rx -gt 6000 sends_big b "${ip6[b]}"
expect_statistic a tx_segmented -eq "$segmented"
eventually joins_big "${ip6[b]}"
# TCP moves its charge to the pieces, so only the guest's memory shows that the whole is freed.
free_kib=$(field MemAvailable "$(</proc/meminfo)")
tcpcheck -c a -s b -b 128m "${ip6[b]}" >/dev/null
expect "the KiB that are gone" $((free_kib - $(field MemAvailable "$(</proc/meminfo)"))) -lt $((64 << 10))
sends_big plain "${ip6[plain]}"
sends_big datagram "${ip6[datagram]}"
if [ "$LAB_KERNEL" != 6.1 ]; then
	eventually joins_big "${ip4[b]}"
	sends_big datagram "${ip4[datagram]}"
	sends_big plain "${ip4[plain]}" -z
fi

# Linux 6.1 damages such packets before any driver sees them, over veth too.
if [ "$LAB_KERNEL" != 6.1 ]; then
	step "BIG TCP in a tunnel"
	segmented=$(statistic a tx_segmented)
	messages_average b rx -gt 6000 tunnels_big b 4 udpcsum
	messages_average b rx -gt 6000 tunnels_big b 6
	expect_statistic a tx_segmented -eq "$segmented"
	tunnels_big plain 4 udpcsum
	tunnels_big datagram 4 noudpcsum
fi

step "BIG TCP that the stack segments"
set_mode a datagram
reach a "${ip6[datagram]}"
eventually traced net_dev_queue 65536 tcpcheck -c a -s datagram -b 2m "${ip6[datagram]}"

for host in a b plain datagram; do
	expect "the number of checksum errors at $host" "$(checksum_errors $host)" -eq 0
	expect_statistic $host rx_bad_header -eq 0
done
expect_statistic a tx_dropped -eq 0
