#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Verified traffic with Debian's driver in a second guest, in all four pairings
# of modes. A host's mode decides only how it sends.
#
# peer: debian
# matrix: all
. tests/lib/common.sh

declare -A transport=([connected]=rc [datagram]=ud)
tcp=$((1 << 17))
bytes=$((2 * (tcp + 2 * 20000)))

# Debian's driver drops most of what it is given while it connects.
settled() {
	local sent received

	sent=$(counter a "$1_tx_bytes")
	received=$(counter a "$2_rx_bytes")
	pings a "$3" -s 1000 &&
		counter_is a "$1_tx_bytes" -ge $((sent + 1000)) &&
		counter_is a "$2_rx_bytes" -ge $((received + 1000))
}

# We are the client for IPv4, and the server for IPv6.
converse() {
	local tcp_options=(-d both -b "$tcp") udp_options=(-e -n 2 -l 20000) server

	peer spawn z udpcheck -s . -R /run/lab/listening "${udp_options[@]}" "${ip4[z]}"
	peer eventually rm /run/lab/listening
	udpcheck -c a "${udp_options[@]}" "${ip4[z]}"
	peer eval 'wait $!'
	peer spawn z tcpcheck -s . "${tcp_options[@]}" "${ip4[z]}"
	tcpcheck -c a "${tcp_options[@]}" "${ip4[z]}"
	peer eval 'wait $!'

	spawn a udpcheck -s . -R /run/lab/listening "${udp_options[@]}" "${ip6[a]}"
	server=$!
	eventually rm /run/lab/listening
	peer udpcheck -c z "${udp_options[@]}" "${ip6[a]}"
	wait $server
	spawn a tcpcheck -s . "${tcp_options[@]}" "${ip6[a]}"
	server=$!
	peer tcpcheck -c z "${tcp_options[@]}" "${ip6[a]}"
	wait $server
} >/dev/null

two_guests default
peer test ! -e /sys/module/ib_ipoib/version

for pairing in datagram/datagram connected/datagram connected/connected datagram/connected; do
	ours=${pairing%/*} theirs=${pairing#*/}
	step "we are in $ours mode, Debian's driver in $theirs mode"
	set_mode a "$ours"
	peer set_mode z "$theirs"
	for address in "${ip4[z]}" "${ip6[z]}"; do
		eventually settled "${transport[$ours]}" "${transport[$theirs]}" "$address"
	done
	carried a "${transport[$ours]}_tx" $bytes carried a "${transport[$theirs]}_rx" $bytes converse
	if [ $pairing = connected/connected ]; then
		pings a "${ip4[z]}" -W "$DEADLINE" -M 'do' -s $((65520 - 28))
	fi
done
expect_counter a qp_errors -eq 0
