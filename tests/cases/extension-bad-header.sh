#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A message with a bad header is dropped and counted, and its connection stays.
. tests/lib/offload.sh

# header ETHERTYPE FLAGS GSO-TYPE SEGMENT-SIZE CHECKSUM-START CHECKSUM-OFFSET
header() {
	printf '%s0000%02x%02x0000' "$1" "$2" "$3"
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
expect_statistic b rx_bad_header -eq 0

dropped "half a header" 08000000 8
dropped "no packet" "$(header 0800 0 0 0 0 0)" 16
dropped "an unknown flag" "$(header 0800 3 0 0 20 16)$TCP4"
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

resets_seen 3 || fail "a bad message reached TCP"
expect "the number of REQs" $(($(counter a cm_req) + $(counter b cm_req))) -eq $requests
carried b rc_rx $((1 << 18)) tcpcheck -c a -s b -b 256k "${ip4[b]}"
