#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Packets of unusual sizes: BIG TCP, UDP trains, and a tunnel at the largest MTU.
#
# kernels: 6.1 6.12 backport debug
. tests/lib/offload.sh

TRACING=/sys/kernel/debug/tracing

# largest EVENT COMMAND...: the length of the largest packet at a tracepoint of the stack
largest() {
	put $TRACING/trace
	put "$TRACING/events/net/$1/filter" 'len > 65536'
	put "$TRACING/events/net/$1/enable" 1
	"${@:2}" >/dev/null || return
	put "$TRACING/events/net/$1/enable" 0
	put "$TRACING/events/net/$1/filter" 0
	{ echo 0 && sed -n 's/.*dev=ib0 .* len=\([0-9]*\).*/\1/p' $TRACING/trace; } | sort -n | tail -n 1
}

makes_big() {
	local size

	size=$(largest net_dev_queue tcpcheck -c a -s "$1" -b 2m "${@:3}" "$2") || fail "no stream"
	((size > 65536))
}

# sends_big PEER ADDRESS [TCPCHECK-OPTION]...: a loss by UD can keep the window too small.
sends_big() {
	reach a "$2"
	eventually makes_big "$@"
}

# GRO joins the pieces that one poll finds.
joins_big() {
	local size

	size=$(largest netif_receive_skb tcpcheck -c a -s b -b 2m "$1") || fail "no stream"
	((size > 65536))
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
for host in a b; do
	on $host ip link set ib0 gso_max_size 185000 gro_max_size 185000
	[ "$LAB_KERNEL" = 6.1 ] || on $host linkreq -g 185000 ib0
done
segmented=$(statistic a tx_segmented)
messages_average b rx -gt 6000 sends_big b "${ip6[b]}"
expect_statistic a tx_segmented -eq "$segmented"
eventually joins_big "${ip6[b]}"
sends_big plain "${ip6[plain]}"
sends_big datagram "${ip6[datagram]}"
if [ "$LAB_KERNEL" != 6.1 ]; then
	eventually joins_big "${ip4[b]}"
	sends_big datagram "${ip4[datagram]}"
	sends_big plain "${ip4[plain]}" -z
fi

step "BIG TCP that the stack segments"
set_mode a datagram
sends_big datagram "${ip6[datagram]}"

for host in a b plain datagram; do
	expect "the number of checksum errors at $host" "$(checksum_errors $host)" -eq 0
	expect_statistic $host rx_bad_header -eq 0
done
expect_statistic a tx_dropped -eq 0
