#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A packet too large for its way is segmented or fragmented. If neither is
# allowed, its sender learns the true limit.
#
# clock: instructions
. tests/lib/faults.sh

# gets_through FROM TO: TCP, UDP and ping, over IPv4 and IPv6
gets_through() {
	local address

	for address in "${ip4[$2]}" "${ip6[$2]}"; do
		reach "$1" "$address"
		tcpcheck -c "$1" -s "$2" -b 256k "$address"
		raises statistic "$1" tx_fragmented \
			udpcheck -c "$1" -s "$2" -e -n 2 -l 60000 "$address"
		pings "$1" "$address" -s 30000 -W "$DEADLINE"
	done
	# The adapter may segment IPv4 itself.
	raises statistic "$1" tx_segmented tcpcheck -c "$1" -s "$2" -z -b 256k "${ip6[$2]}"
	expect_statistic "$1" tx_too_big -eq 0
}

# learns FROM ADDRESS MTU: from a ping that may not be fragmented
learns() {
	local headers=28

	[[ $2 != *:* ]] || headers=48
	refused '100% packet loss' pings "$1" "$2" -M 'do' -s $(($3 - headers + 1))
	eventually has_path_mtu "$@"
	pings "$1" "$2" -M 'do' -s $(($3 - headers)) -W "$DEADLINE"
}

partitioned_network connected a flagless refusing small
children a flagless

step "multicast and broadcast at MTU 65520 arrive from the first datagram on"
for group in 239.1.2.3 ff05::1:2:3; do
	# OpenSM routes a group only once it has two members.
	on small ip address add $group dev ib0 autojoin
	on refusing ip address add $group dev ib0 autojoin
	pause 2
	udpcheck -c a/ib0 -s small/ib0 -s refusing/ib0 -n 8 -l 8000 $group
done
udpcheck -c a1/ib0 -s flagless1/ib0 -n 8 -l 8000 255.255.255.255

step "a peer with no RC flag, also on a child"
know a flagless 00
know a1 flagless1 00
gets_through a flagless
gets_through a1 flagless1
expect_counter flagless rc_rx_messages -eq 0

step "a peer that refuses"
fault refusing fail_verb create_qp count=0
gets_through a refusing
expect_counter refusing rc_rx_messages -eq 0

step "a plain peer with buffers of 4100 bytes"
fault a rules corrupt match=cm_req offset=12 data=00
fault small rules corrupt match=cm_rep offset=4 data=00001004
connect a small
gets_through a small

step "fragments of the stack's are cut again"
on a1 ip link set ib0 mtu 9000
for address in "${ip4[flagless1]}" "${ip6[flagless1]}"; do
	raises statistic a1 tx_fragmented udpcheck -c a1 -s flagless1 -e -n 4 -l 20001 "$address"
done

step "packets that we forward"
mkdir -p /run/lab/sys/far
make_namespace far
on a ip -batch - <<-EOF
	link add veth0 mtu 9000 type veth peer veth0 mtu 9000 netns far
	address add 198.19.0.1/24 dev veth0
	address add 2001:db8:1::1/64 dev veth0 nodad
	link set veth0 up
EOF
on far ip -batch - <<-EOF
	address add 198.19.0.2/24 dev veth0
	address add 2001:db8:1::2/64 dev veth0 nodad
	link set veth0 up
	route add 198.18.0.0/16 via 198.19.0.1
	route add 2001:db8::/64 via 2001:db8:1::1
EOF
on flagless ip -batch - <<-EOF
	route add 198.19.0.0/24 via ${ip4[a]} mtu 9000
	route add 2001:db8:1::/64 via ${ip6[a]} mtu 9000
EOF
on a sysctl -q net.ipv4.ip_forward=1 net.ipv6.conf.all.forwarding=1
reach far "${ip6[flagless]}"
udpcheck -c far -s flagless -e -n 4 -l 20001 -D dont "${ip4[flagless]}"
learns far "${ip4[flagless]}" 2044
step "only its source may cut an IPv6 packet, even one that is a fragment"
raises statistic a tx_too_big udpflood -c far -n 1 -l 20001 "${ip6[flagless]}"
eventually has_path_mtu far "${ip6[flagless]}" 2044
udpcheck -c far -s flagless -e -n 4 -l 20001 "${ip6[flagless]}"

step "our own packets that may not be fragmented"
learns a "${ip4[refusing]}" 2044
learns a "${ip6[refusing]}" 2044
learns a "${ip4[small]}" 4096
learns a1 "${ip6[flagless1]}" 2044
