#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# DHCP, gratuitous ARP and tcpdump work. Bad frames are dropped and counted, from
# a packet socket and from the wire.
#
# clock: instructions
# matrix: one
# connectx: backport
. tests/lib/faults.sh

zeros() {
	printf "%0$(($1 * 2))d" 0
}

# dhcp TYPE [OPTIONS]: as in RFC 4390, with no hardware address but a client ID
dhcp() {
	local message length sum

	message=012000001234567800008000$(zeros 224)638253633501$1
	message+=3d11ff00000001000300200002c90300000001${2:-}ff
	length=$((28 + ${#message} / 2))
	sum=$((0x4500 + length + 0x4011))
	printf '4500%04x000000004011%04x00000000ffffffff00440043%04x0000%s' \
		$length $((~sum & 0xffff)) $((length - 20)) "$message"
}

# captured HOST REGEX
captured() {
	[[ $(<"/run/lab/$1.capture") =~ $2 ]]
}

capture() {
	spawn "$1" tcpdump -Z root --immediate-mode -lnvi ib0 >"/run/lab/$1.capture" 2>&1
	eventually captured "$1" 'listening on'
}

neighbour_is() {
	[[ $(on "$1" ip neighbour show "$2") == *"$3"* ]]
}

# dropped COUNTER SENDFRAME-ARGUMENT...
dropped() {
	raises statistic a "$1" sendframe -c a/ib0 "${@:2}"
}

partitioned_network connected a b
children a b
address=$(attribute b address)
header=${address//:/}

step "DHCP on a partition"
spawn b1 dnsmasq --keep-in-foreground --conf-file=/dev/null --user=root --port=0 --no-ping \
	--interface=ib0 --dhcp-range=198.18.7.7,198.18.7.7,255.255.0.0 --pid-file= \
	--dhcp-leasefile=/run/lab/leases --log-facility=/run/lab/dnsmasq.log
eventually grep -qs 'IP range' /run/lab/dnsmasq.log
capture a1
sendframe -c a1/ib0 -a "$(attribute a1 broadcast)" "$(dhcp 01)"
eventually captured a1 'Your-IP 198.18.7.7.*Offer'
sendframe -c a1/ib0 -a "$(attribute a1 broadcast)" \
	"$(dhcp 03 "3204c61207073604c61200$(printf %02x "${ip4[b1]##*.}")")"
eventually captured a1 ': ACK'

step "gratuitous ARP moves an address"
on a ip neighbour add "${ip4[b]}" lladdr "80:00:12:34${address:11}" dev ib0 nud stale
pause 2
on b arping -q -U -c 1 -I ib0 "${ip4[b]}"
eventually neighbour_is a "${ip4[b]}" "$address"

step "tcpdump sees RC both ways, and does not disturb it"
capture a
connect a b
eventually captured a 'echo request.*echo reply'
tcpcheck -c a -s b -d both -b 128k "${ip6[b]}"

step "bad frames from a packet socket"
raises statistic b rc_rx_packets sendframe -c a/ib0 -l 100 "${header}08000000"
dropped tx_malformed "${header}08000000"
refused 'Invalid argument' sendframe -c a/ib0 "${header:0:20}"
dropped tx_malformed -l 100 "80000001${header:8}08000000"
dropped tx_malformed -l 100 "80ffffff${header:8}08000000"
dropped tx_bad_ethertype -l 100 -a "$address" -P 0x88b5
dropped tx_no_path -l 100 -a "80001234$(zeros 16)"
dropped tx_too_big -l 3000 -a "$address" -P 0x0806
dropped tx_too_big -l 3000 -a "$(attribute a broadcast)" 4f00ffff
dropped tx_too_big -l 3000 -a "$(attribute a broadcast)" -P 0x86dd 60000000ffff2c

step "bad frames from the wire"
# mlx5 checks no length, and leaves such frames to the stack.
malformed=(statistic b rx_malformed)
[ "$PROFILE" != connectx ] || malformed=(statistic b enhanced_rx_packets)
for data in 08 080000 08000000; do
	raises "${malformed[@]}" fault b inject ud data=$data
done
for data in 0800000045 080600000020 86dd000060 "86dd00006000000000ff3aff$(zeros 32)87"; do
	raises statistic b ud_rx_packets fault b inject ud "data=$data"
done
exchange rc a b
