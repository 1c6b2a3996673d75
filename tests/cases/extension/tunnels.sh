#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# TCP and UDP trains in each kind of tunnel go whole to an extended peer, and cut up
# with true checksums to a plain one and by UD. So does GENEVE with options.
#
# kernels: 5.10 6.1 6.12 backport
# slow: yes
. tests/lib/offload.sh

TUNNELS=('4 vxlan udpcsum' '4 vxlan noudpcsum' '6 vxlan' '4 geneve' '6 geneve' '4 gre'
	'4 gretap csum key 7' '6 ip6gre csum' '6 ip6gretap' '4 ipip' '4 sit mode any' '6 ip6tnl mode any')
MAC=02:00:00:00:00

inner_addresses() {
	[[ $2 = *sit* ]] || echo "${inner4[$1]}"
	[[ $2 = *ipip ]] || echo "${inner6[$1]}"
}

# through PEER TUNNEL CHECK...: run CHECK PEER ADDRESS for each inner IP version.
through() {
	local address

	step "$2 to $1"
	# shellcheck disable=SC2086
	add_tunnel a "$1" $2
	for address in $(inner_addresses "$1" "$2"); do
		reach a "$address"
		"${@:3}" "$1" "$address"
	done
	delete_tunnel a "$1"
}

whole() {
	messages_average "$1" rx -gt 4000 tcpcheck -c a -s "$1" -b 512k "$2"
}

whole_with_trains() {
	local sizes=(-gt 4000)

	whole "$@"
	# There the tunnel's own device cuts trains up.
	[ "$LAB_KERNEL" != 5.10 ] || sizes=(-le 2060)
	messages_average "$1" rx "${sizes[@]}" trains a "$@"
}

cut_up() {
	tcpcheck -c a -s "$1" -b 128k "$2" >/dev/null
	trains a "$@"
}

# with_option PEER WORDS CHECK...: as "through", with a GENEVE option that has so many words
# of data. The peer's end ignores options, since Linux 6.12 logs a false warning when an
# external one receives any. Its firewall drops packets that lack the option instead.
with_option() {
	local data

	step "GENEVE with a $2-word option to $1"
	printf -v data '%0*d' $((8 * $2)) 7
	tunnel_end "$1" "${ip4[$1]}" "${ip4[a]}" geneve
	# ARP has no route to take the tunnel from, so the neighbours are static.
	on "$1" ip -batch - <<-EOF
		link set overlay address $MAC:02
		neighbour replace ${inner4[a]} lladdr $MAC:01 dev overlay
	EOF
	on a ip -batch - <<-EOF
		link add overlay address $MAC:01 mtu 1800 up type geneve external
		address add ${inner4[a]}/32 dev overlay
		neighbour replace ${inner4[$1]} lladdr $MAC:02 dev overlay
		route add ${inner4[$1]} encap ip id 7 dst ${ip4[$1]} csum geneve_opts 0x102:1:$data dev overlay
	EOF
	on "$1" nft -f - <<-EOF
		table ip options {
			chain in {
				type filter hook input priority filter
				udp dport 6081 @th,128,32 != $((0x01020100 + $2)) drop
				udp dport 6081 @th,$((128 + 32 * $2)),32 != 7 drop
			}
		}
	EOF
	reach a "${inner4[$1]}"
	"${@:3}" "$1" "${inner4[$1]}"
	on "$1" nft flush ruleset
	delete_tunnel a "$1"
}

network connected a b plain datagram
make_plain plain
set_mode datagram datagram
small_mtu a b plain
least_segments a 16
connect a b
connect a plain
aim_by_ud a datagram

for tunnel in "${TUNNELS[@]}"; do
	through b "$tunnel" whole
done
expect_statistic a tx_segmented -eq 0
through b '4 vxlan' whole_with_trains

# The extension has room for 20 words before the inner IP header.
with_option b 1 whole_with_trains
with_option b 20 whole
expect_statistic a tx_segmented -eq 0
with_option b 21 messages_average b rx -le 2060 cut_up

segmented=$(statistic a tx_segmented)
for tunnel in '4 vxlan udpcsum' '6 geneve' '4 gretap csum' '4 ipip'; do
	through plain "$tunnel" cut_up
	through datagram "$tunnel" cut_up
done
with_option plain 1 cut_up
with_option datagram 1 cut_up
expect_statistic a tx_segmented -gt "$segmented"
expect_counter datagram drop_mtu -eq 0

step "segments shrink for a peer with a smaller MTU"
on a ip link set ib0 mtu 9000
least_segments a 4
TUNNEL_MTU=8900 add_tunnel a datagram 4 vxlan
reach a "${inner4[datagram]}"
segmented=$(statistic a tx_segmented)
tcpcheck -c a -s datagram -b 256k "${inner4[datagram]}" >/dev/null
expect_statistic a tx_segmented -gt "$segmented"
expect_statistic a tx_too_big -eq 0
delete_tunnel a datagram

for host in a b plain datagram; do
	expect "the number of checksum errors at $host" "$(checksum_errors $host)" -eq 0
	expect_statistic $host rx_bad_header -eq 0
done

# This comes last, since its packets count as checksum errors until the other end exists.
through b '6 vxlan udp6zerocsumtx udp6zerocsumrx' whole
