#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# In enhanced mode a ConnectX computes checksums and segments TCP, over IPv6 too.
# It gives received packets a sum and a hash, and stamps packets with its clock.
# BIG TCP, tunnels and UDP trains arrive intact in both modes.
#
# kernels: 6.12 backport
# profiles: connectx
# srq: 1
# cpus: 1
. tests/lib/connectx.sh
. tests/lib/offload.sh

export AUTO_CONNECT=0

# arrivals ADDRESS: what the driver tells the stack of four UDP flows to b
arrivals() {
	put $TRACING/trace
	udpcheck -c a -s b -f 4 -n 2 -l 1234 "$1" >/dev/null
	grep -E ' len=12[68]2 ' $TRACING/trace
}

# sends_large PEER EVENT: a tunnel's GSO packets and trains get as far as this tracepoint.
sends_large() {
	add_tunnel a "$1" 4 vxlan udpcsum
	reach a "${inner4[$1]}"
	traced "$2" 8000 tcpcheck -c a -s "$1" -b 256k "${inner4[$1]}"
	delete_tunnel a "$1"
	traced "$2" 8000 trains a "$1" "${ip4[$1]}"
}

# The host "plain" has no offloads, so its stack verifies every checksum.
start_fabric
add_hca a
add_hca b
add_hca plain profile=mellanox csum=0 tso=0
start_sm
load_driver
hosts_up default a b plain
enhanced_exchange a b

for address in "${ip4[plain]}" "${ip6[plain]}"; do
	step "sending to $address"
	reach a "$address"
	raises counter a tso_sends tcpcheck -c a -s plain -b 512k "$address"
	raises counter a csum_sends udpcheck -c a -s plain -n 4 -l 1400 "$address"
done
for host in a b plain; do
	expect "the checksum errors of $host" "$(checksum_errors $host)" -eq 0
done

step "the adapter's sum reveals damage"
fault b rules corrupt match=ud dir=rx skip=8 count=4 offset=1000 data=0badda7a
tcpcheck -c a -s b -b 256k "${ip6[b]}"
expect "the checksum errors of b" "$(checksum_errors b)" -gt 0
fault b rules clear

step "each flow has a hash of its own, which covers the ports"
put $TRACING/events/net/napi_gro_receive_entry/enable 1
for address in "${ip4[b]}" "${ip6[b]}"; do
	packets=$(arrivals "$address")
	expect "the packets with a sum and a hash" \
		"$(grep -c 'ip_summed=2 .* l4_hash=1' <<<"$packets")" -eq 8
	expect "the number of hashes" "$(grep -o ' hash=[^ ]*' <<<"$packets" | sort -u | wc -l)" -eq 4
done
put $TRACING/events/enable 0
put $TRACING/trace

step "timestamps"
hwstamp -c a/ib0 -s b/ib0 "${ip4[b]}"

step "multicast"
for group in 255.255.255.255 239.1.2.3 ff05::1:2:3; do
	[ $group = 255.255.255.255 ] || on b ip address add $group dev ib0 autojoin
	eventually hears_group a b $group
done

step "BIG TCP by enhanced datagrams"
errors=$(checksum_errors b)
allow_big a ib0
least_segments a 80
for address in "${ip4[plain]}" "${ip6[plain]}"; do
	raises counter a tso_sends sends_big plain "$address"
done
expect_statistic a tx_segmented -eq 0

step "a tunnel and trains, which the stack cuts up in datagram mode"
least_segments a 16
raises counter a enhanced_sends sends_large plain net_dev_queue
expect_counter a rc_tx_messages -eq 0

step "connected, they go whole to another ConnectX"
set_mode a connected
set_mode b connected
small_mtu a b
connect a b
segmented=$(statistic a tx_segmented)
messages_average b rx -gt 4000 sends_large b net_dev_start_xmit
least_segments a 80
for address in "${ip4[b]}" "${ip6[b]}"; do
	messages_average b rx -gt 6000 sends_big b "$address"
done
expect_statistic a tx_segmented -eq "$segmented"

step "connected, the driver cuts them up for enhanced datagrams"
aim_by_ud a plain
raises counter a tso_sends sends_big plain "${ip6[plain]}"
least_segments a 16
raises statistic a tx_segmented raises counter a enhanced_sends sends_large plain net_dev_start_xmit

expect "the checksum errors of plain" "$(checksum_errors plain)" -eq 0
expect "the checksum errors of b" "$(checksum_errors b)" -eq "$errors"
expect_statistic b rx_bad_header -eq 0
expect_statistic a tx_dropped -eq 0
