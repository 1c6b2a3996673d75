#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The stack gets a whole packet only if GRO could have made it under the host's settings.
# Otherwise it gets segments, whose checksums are true.
#
# kernels: 5.10 6.1 6.12 backport debug
# matrix: one
. tests/lib/offload.sh

# sees_whole BYTES COMMAND... and sees_at_most BYTES COMMAND...
sees_whole() {
	traced netif_receive_skb "$@" || fail "'${*:2}' brought no packet over $1 bytes"
}

sees_at_most() {
	! traced netif_receive_skb "$@" || fail "'${*:2}' brought a packet over $1 bytes"
}

stream() {
	tcpcheck -c a -s b -b 128k "$1"
}

# to_gro_socket ADDRESS
to_gro_socket() {
	to_sink b "-G -n 40 $1" udpcheck -c a -g 40 -n 40 -l 1200 "$1"
}

# Nothing listens there. The answer to the ping shows that the train has come.
to_nobody() {
	udpcheck -c a -g 40 -n 40 -l 1200 "${ip4[b]}"
	pings a "${ip4[b]}" -W "$DEADLINE"
}

offload() {
	on b ethtool -K ib0 "$@" >/dev/null
}

# firewall RULE
firewall() {
	on b nft -f - <<-EOF
		flush ruleset
		table inet filter {
			chain in {
				type filter hook input priority filter
				udp dport 5001 $1
			}
		}
	EOF
}

firewall_dropped() {
	[[ $(on b nft list ruleset) = *"counter packets $1 "* ]]
}

network connected a b
small_mtu a b
least_segments a 16
connect a b
reach a "${ip6[b]}"
distrust b ib0

step "a train is cut up for a plain socket, and not for one that asks for trains"
for address in "${ip4[b]}" "${ip6[b]}"; do
	sees_at_most 1500 trains a b "$address"
	to_gro_socket "$address"
	expect "the longest train" "$(field longest_train "$sunk")" -eq 40
done
expect_statistic b rx_segmented -eq 8

step "so a firewall sees each datagram"
firewall 'meta length > 1500 drop'
udpcheck -c a -s b -g 40 -n 800 -l 1200 "${ip4[b]}" >/dev/null
if [ "$LAB_KERNEL" != debug ]; then
	firewall 'limit rate over 1/day burst 100 packets counter drop'
	to_sink b "-n 100 ${ip4[b]}" udpcheck -c a -g 40 -n 800 -l 1200 "${ip4[b]}"
	eventually firewall_dropped 700
fi
on b nft flush ruleset

step "the admin may ask for trains too"
sees_at_most 1500 to_nobody
offload rx-udp-gro-forwarding on
sees_whole 40000 to_nobody
offload rx-udp-gro-forwarding off rx-gro-list on
sees_whole 40000 trains a b "${ip4[b]}"
offload rx-gro-list off

step "a train has at most 64 datagrams"
# Older kernels send no more, so this is made up: 128 of 100 bytes, from a to b's port 5001.
extension=08000000010500006400140006000000
ip=4500321c000000004011bca9c6120001c6120002
udp=000913893208be41
to_sink b "-G -n 128 ${ip4[b]}" fault b inject rc "data=$extension$ip$udp" length=12844
expect "the longest train" "$(field longest_train "$sunk")" -le 64

step "a tunnel that ends in the kernel"
add_tunnel a b 4 vxlan udpcsum
reach a "${inner4[b]}"
sees_whole 8000 stream "${inner4[b]}"
sees_at_most 1500 trains a b "${inner4[b]}"
# There the tunnel's own device cuts trains up.
[ "$LAB_KERNEL" = 5.10 ] || sees_whole 40000 to_gro_socket "${inner4[b]}"
delete_tunnel a b

# Linux has had this setting since 5.17, and a user's own kernel may be older.
if [[ $LAB_KERNEL != @(5.10|tree-*) || $(on b ip -d link show ib0) == *gro_max_size* ]]; then
	step "gro_max_size"
	on b ip link set ib0 gro_max_size 8000
	for address in "${ip4[b]}" "${ip6[b]}"; do
		sees_at_most 8000 stream "$address"
	done
	on b ip link set ib0 gro_max_size 65536
fi

if [ "$LAB_KERNEL" != debug ]; then
	step "generic XDP"
	on b ip link set ib0 xdpgeneric pinned "$(bpf_program xdp)"
	sees_at_most 2044 stream "${ip4[b]}"
	on b ip link set ib0 xdpgeneric off
fi
sees_whole 8000 stream "${ip4[b]}"

step "gro off"
offload gro off
for address in "${ip4[b]}" "${ip6[b]}"; do
	sees_at_most 2044 stream "$address"
	sees_at_most 1500 to_gro_socket "$address"
done
for tunnel in '4 vxlan udpcsum' '6 geneve' '4 geneve noudpcsum' '4 gretap csum' '6 ip6gre' \
	'4 sit mode any' '6 ip6tnl mode any'; do
	step "gro off, in $tunnel"
	# shellcheck disable=SC2086
	add_tunnel a b $tunnel
	reach a "${inner6[b]}"
	sees_at_most 2044 stream "${inner6[b]}"
	delete_tunnel a b
done

step "gro off, with large segments, and in datagram mode"
for host in a b; do
	on $host ip link set ib0 mtu 9000
done
least_segments a 4
sees_at_most 9000 stream "${ip4[b]}"
small_mtu a
set_mode b datagram
add_tunnel a b 4 vxlan udpcsum
reach a "${inner4[b]}"
segmented=$(statistic b rx_segmented)
eventually statistic_is a rc_extended -ge 1
sees_at_most 2044 stream "${inner4[b]}"
expect_statistic b rx_segmented -gt "$segmented"

expect "the number of checksum errors" "$(checksum_errors b)" -eq 0
expect_statistic b rx_dropped -eq 0
