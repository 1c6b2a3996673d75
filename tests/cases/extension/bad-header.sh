#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A message with a bad header is dropped and counted, and its connection stays.
. tests/lib/offload.sh

# header ETHERTYPE FLAGS GSO-TYPE SEGMENT-SIZE CHECKSUM-START CHECKSUM-OFFSET [INNER-START]
header() {
	printf '%s0000%02x%02x%02x00' "$1" "$2" "$3" "${7:-0}"
	printf '%02x%02x' $(($4 & 255)) $(($4 >> 8)) $(($5 & 255)) $(($5 >> 8)) \
		$(($6 & 255)) $(($6 >> 8)) 0 0
}

# ipv4 PROTOCOL LENGTH [FRAGMENT-FIELD]: from 198.18.0.99, which is nobody, to b
ipv4() {
	local sum=$((0x4500 + $2 + ${3:-0} + 0x4000 + $1 + 2 * 0xc612 + 99 + 2))

	printf '4500%04x0000%04x40%02x%04xc6120063c6120002' "$2" "${3:-0}" "$1" \
		$((~((sum & 0xffff) + (sum >> 16)) & 0xffff))
}

# ipv6 NEXT-HEADER PAYLOAD-LENGTH
ipv6() {
	printf '60000000%04x%02x4020010db8%024x20010db8%024x' "$2" "$1" 0x99 2
}

# A reset, which draws no answer
TCP=0009000900000001000000005004000100000000
UDP=0009000903d40000
TCP4=$(ipv4 6 1000)$TCP UDP4=$(ipv4 17 1000)$UDP TCP6=$(ipv6 6 960)$TCP
# 198.18.0.99's frame in a VXLAN header, and a packet in GRE
vxlan() {
	printf '%s000912b5%04x%s0800000000000700%024x%s' "$(ipv4 17 1000)" "${3:-980}" "$1" 1 "${2:-0800}"
	echo "$(ipv4 6 950)$TCP"
}
gre() {
	echo "$(ipv4 47 1000)$1$(ipv4 6 $((980 - ${#1} / 2)))$TCP"
}

IPIP=$(ipv4 4 1000)$(ipv4 6 980)$TCP
bad_headers=0

# dropped WHAT HEX [LENGTH]
dropped() {
	step "$1"
	fault b inject rc "data=$2" "length=${3:-1016}"
	eventually statistic_is b rx_bad_header -eq $((++bad_headers))
}

resets_seen() {
	[ "$(stack_counter b TcpInSegs)" -eq "$1" ]
}

network connected a b
connect a b
requests=$(($(counter a cm_req) + $(counter b cm_req)))

step "sound messages reach TCP"
fault b inject rc "data=$(header 0800 1 0 0 20 16)$TCP4" length=1016
fault b inject rc "data=$(header 0800 1 1 100 20 16)$TCP4" length=1016
fault b inject rc "data=$(header 86dd 1 4 100 40 16)$TCP6" length=1016
eventually resets_seen 3

step "so do sound trains and tunnels reach IP"
packets=$(stack_counter b IpInReceives)
for message in "$(header 0800 1 5 8 20 6)$UDP4" "$(header 0800 3 0 0 40 16 20)$IPIP" \
	"$(header 0800 7 0 0 70 16 50)$(vxlan 0000)" "$(header 0800 7 1 100 70 16 50)$(vxlan 1234)"; do
	fault b inject rc "data=$message" length=1016
done
fault b inject rc "data=$(header 0800 3 1 100 48 16 28)$(gre 8000080000000000)" length=1016
eventually reading_is stack_counter b IpInReceives -ge $((packets + 5))
expect_statistic b rx_bad_header -eq 0

dropped "half a header" 08000000 8
dropped "no packet" "$(header 0800 0 0 0 0 0)" 16
dropped "an unknown flag" "$(header 0800 9 0 0 20 16)$TCP4"
dropped "an unknown GSO type" "$(header 0800 1 3 100 20 6)$UDP4"
dropped "GSO without a partial checksum" "$(header 0800 0 1 100 20 16)$TCP4"
dropped "GSO of UDP" "$(header 0800 1 1 100 20 6)$UDP4"
dropped "GSO for the other IP version" "$(header 0800 1 4 100 20 16)$TCP4"
dropped "segments of no bytes" "$(header 0800 1 1 0 20 16)$TCP4"
dropped "segments of 7 bytes" "$(header 86dd 1 4 7 40 16)$TCP6"
dropped "a checksum inside the IP header" "$(header 0800 1 0 0 0 16)$TCP4"
dropped "a checksum beyond the packet" "$(header 0800 1 0 0 65535 16)$TCP4"
dropped "UDP's checksum offset for TCP" "$(header 0800 1 0 0 20 6)$TCP4"
dropped "a partial checksum on ARP" "$(header 0806 1 0 0 20 16)$TCP4"
dropped "the other IP version's EtherType" "$(header 86dd 1 0 0 20 16)$TCP4"
dropped "a fragment" "$(header 0800 1 0 0 20 16)$(ipv4 6 1000 0x2000)$TCP"
dropped "an IPv6 extension header" "$(header 86dd 1 0 0 40 16)$(ipv6 60 960)$TCP"
dropped "an IP length beyond the message" "$(header 0800 1 0 0 20 16)$TCP4" 500
dropped "an IP length short of the message" "$(header 0800 1 0 0 20 16)$TCP4" 9000
dropped "half a TCP header" "$(header 0800 1 0 0 20 16)$(ipv4 6 30)" 46
dropped "a train of TCP" "$(header 0800 1 5 100 20 16)$TCP4"
dropped "a train of empty datagrams" "$(header 0800 1 5 0 20 6)$UDP4"
dropped "a train of 139 datagrams" "$(header 0800 1 5 7 20 6)$UDP4"
dropped "a train with a wrong UDP length" "$(header 0800 1 5 100 20 6)$(ipv4 17 1000)0009000900100000"
dropped "a tunnel in TCP" "$(header 0800 3 0 0 60 16 40)$(ipv4 6 1000)$TCP$(ipv4 6 960)$TCP"
dropped "a tunnel without a partial checksum" "$(header 0800 2 0 0 40 16 20)$IPIP"
dropped "an inner packet that is the outer one" "$(header 0800 3 0 0 20 16 0)$TCP4"
dropped "an inner packet beyond the headers" "$(header 0800 3 0 0 220 16 200)$IPIP"
dropped "an inner packet of another length" "$(header 0800 3 0 0 40 16 20)$(ipv4 4 1000)$TCP4"
dropped "IPv4 in a tunnel for IPv6" "$(header 0800 3 0 0 40 16 20)$(ipv4 41 1000)$(ipv4 6 980)$TCP"
dropped "a wrong inner EtherType" "$(header 0800 7 0 0 70 16 50)$(vxlan 0000 86dd)"
dropped "VXLAN without a VNI" "$(header 0800 7 0 0 70 16 50)$(vxlan 0000 | sed s/0800000000000700/0000000000000700/)"
dropped "a wrong outer UDP length" "$(header 0800 7 0 0 70 16 50)$(vxlan 0000 0800 8)"
dropped "one segment with an outer checksum" "$(header 0800 7 1 2000 70 16 50)$(vxlan 1234)"
dropped "GRE with a sequence number" "$(header 0800 3 1 100 48 16 28)$(gre 1000080000000000)"
dropped "GRE without room for its checksum" "$(header 0800 3 1 100 44 16 24)$(gre 80000800)"

resets_seen 3 || fail "a bad message reached TCP"
expect "the number of REQs" $(($(counter a cm_req) + $(counter b cm_req))) -eq $requests

step "with gro off, the smallest segments in the largest message"
on b ethtool -K ib0 gro off
fault b inject rc "data=$(header 0800 1 1 8 20 16)$(ipv4 6 65520)$TCP" length=65536
eventually resets_seen $((3 + 65480 / 8))
carried b rc_rx $((1 << 18)) tcpcheck -c a -s b -b 256k "${ip4[b]}"
