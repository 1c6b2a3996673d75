#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A tunnel's whole packets leave with true checksums and sizes when a router forwards
# them, with NAT too, and when the tunnel ends in a bridge.
#
# kernels: 6.1 6.12 backport
. tests/lib/offload.sh

frames_dropped() {
	echo "$(</run/lab/sys/router/class/net/eth0/statistics/tx_dropped)"
}

# arrives ADDRESS [BYTES]: at the Ethernet host, whose stack checks every checksum
arrives() {
	local dropped

	reach a "$1"
	dropped=$(frames_dropped)
	messages_average router rx -gt 3000 tcpcheck -c a -s ethernet -b "${2:-512k}" "$1"
	udpcheck -c a -s ethernet -e -n 4 -l 1000 "$1" >/dev/null
	trains a ethernet "$1"
	expect "the number of checksum errors" "$(checksum_errors ethernet)" -eq 0
	expect "the number of frames too large" "$(frames_dropped)" -eq "$dropped"
}

network connected a router
small_mtu a router
least_segments a 16
on router sysctl -q net.ipv4.ip_forward=1 net.ipv6.conf.all.forwarding=1
connect a router
add_ethernet_host ethernet
route_to ethernet eth0
reach a "${ip6[ethernet]}"
TUNNEL_MTU=1400

for tunnel in '4 vxlan udpcsum' '6 geneve' '4 gre csum' '6 ip6tnl mode any'; do
	step "$tunnel, routed"
	# shellcheck disable=SC2086
	add_tunnel a ethernet $tunnel
	arrives "${inner4[ethernet]}"
	arrives "${inner6[ethernet]}"
	delete_tunnel a ethernet
done

step "with NAT"
on router nft -f - <<-EOF
	table ip nat {
		chain out {
			type nat hook postrouting priority srcnat
			oifname eth0 udp dport 4789 snat to 198.19.0.1:40000-40999
		}
	}
EOF
add_tunnel a ethernet 4 vxlan udpcsum nolearning
arrives "${inner4[ethernet]}"
expect_match "the router's connections" "$(on router cat /proc/net/nf_conntrack)" 'dst=198.19.0.1 sport=4789'
delete_tunnel a ethernet

step "with NAT, where each TCP packet is one segment"
for link in a/ib0 router/ib0 router/eth0 ethernet/eth0; do
	on "${link%/*}" ip link set "${link#*/}" mtu 65000
done
least_segments a 1
TUNNEL_MTU=64900 add_tunnel a ethernet 4 vxlan udpcsum nolearning
arrives "${inner4[ethernet]}" 4m
delete_tunnel a ethernet
small_mtu a router
least_segments a 16

step "bridged"
add_tunnel a router 4 vxlan
on router ip -batch - <<-EOF
	address flush dev overlay
	link add bridge mtu 1400 up type bridge
	link set overlay master bridge
	link set eth0 master bridge
EOF
on ethernet ip -batch - <<-EOF
	link set eth0 mtu 1400
	address add 10.7.0.99/16 dev eth0
EOF
arrives 10.7.0.99
expect_statistic router rx_bad_header -eq 0
