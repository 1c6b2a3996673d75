#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A tunnel that ends in a program's socket brings it single frames with true checksums,
# also behind NAT. A small packet, or a large one, survives NAT on a tunnel that it enters.
#
# kernels: 5.10 6.1 6.12 backport
# matrix: one
. tests/lib/offload.sh

send_frames() {
	udpflood -c a -n 10 -l 100 10.9.0.2
	udpflood -c a -n 10 -l "$1" 10.9.0.2
	udpcheck -c a -g 40 -n 80 -l 1200 10.9.0.2
}

# frames_arrive HOST ADDRESS BYTES [OPTION]...: a hundred, ten of them with so many bytes
frames_arrive() {
	step "frames of $3 bytes for $1 at $2 ${*:4}"
	aim_at_program a "$2" "${@:4}"
	to_sink "$1" "-V -n 100 -p 4790 $2" send_frames "$3"
	on a ip link del program
}

# through_tunnel TCP-BYTES UDP-BYTES
through_tunnel() {
	reach a "${inner4[plain]}"
	udpcheck -c a -s plain -n 32 -l "$2" "${inner4[plain]}" >/dev/null
	tcpcheck -c a -s plain -b "$1" "${inner4[plain]}" >/dev/null
	expect "the number of checksum errors" "$(checksum_errors plain)" -eq 0
}

stays_joined() {
	reach a "$1"
	traced netif_receive_skb_entry 4096 tcpcheck -c a -s router -b 20000 "$1"
	expect_match "the large packet" "$(<$TRACING/trace)" 'ip_summed=3 .* gso_size=[1-9]'
}

network connected a router plain
make_plain plain
connect a router
connect router plain
reach a "${ip6[router]}"

frames_arrive router "${ip4[router]}" 1300 noudpcsum
frames_arrive router "${ip6[router]}" 1300
TUNNEL_MTU=9000 frames_arrive router "${ip4[router]}" 8000 noudpcsum

on router sysctl -q net.ipv4.ip_forward=1 net.ipv6.conf.all.forwarding=1
add_ethernet_host pod
on router nft -f - <<-EOF
	table ip nat {
		chain in {
			type nat hook prerouting priority dstnat
			udp dport 4790 dnat to ${ip4[pod]}
		}
		chain out {
			type nat hook postrouting priority srcnat
			udp dport 4789 masquerade to :20000-20999
		}
	}
EOF
route_to pod eth0
reach a "${ip4[pod]}"
frames_arrive pod "${ip4[router]}" 1300 udpcsum

step "forwarded into a tunnel with NAT"
TUNNEL_MTU=65000 add_tunnel router plain 4 vxlan udpcsum
on a ip route add "${inner4[plain]}" via "${ip4[router]}" mtu 65000
on plain ip route add "${ip4[a]}" via "${inner4[router]}"
through_tunnel 100 100
through_tunnel 1000 1000
through_tunnel 1m 8000

step "a forwarding host does not sum a large segment, but takes it for two that GRO joined"
delete_tunnel router plain
stays_joined "${ip4[router]}"
for kind in ipip 'geneve noudpcsum'; do
	# shellcheck disable=SC2086
	TUNNEL_MTU=65000 add_tunnel a router 4 $kind
	stays_joined "${inner4[router]}"
	delete_tunnel a router
done
