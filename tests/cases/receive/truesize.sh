#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A socket that nobody reads pins at most twice what it is charged for, even if its
# datagrams came between bulk TCP's packets.
#
# kernels: 6.12 5.10
# clock: instructions
# matrix: one
. tests/lib/report.sh

export AUTO_CONNECT=0

# What the pools keep when they are quiet, and what a posted buffer may hold beyond its size
POOLS=$((2 * 256 << 10)) BUFFER_EXCESS=4

charged() {
	[[ $(on b cat /proc/net/udp) =~ :0009\ [0-9:]+\ 07\ 0+:([0-9A-F]+) ]]
	echo $((16#${BASH_REMATCH[1]}))
}

pinned() {
	local status posted

	status=$(on b ipoibctl -o status)
	posted=$(figure posted-bytes "$status")
	echo $(($(figure pool-bytes "$status") - posted - posted / BUFFER_EXCESS - POOLS))
}

# Free pages, also those on the CPU's own lists
free_bytes() {
	awk -v size="$(getconf PAGESIZE)" '
		/pages free/ { sum += $3 } /count:/ { sum += $2 }
		END { printf "%d\n", sum * size }' /proc/zoneinfo
}

# Sets $reader, whose socket has port 9.
start_reader() {
	rm -f /run/lab/listening
	udpsink -s b -p 9 -t 600 -R /run/lab/listening "${ip4[b]}" &
	reader=$!
	eventually test -e /run/lab/listening
	kill -STOP $reader
}

stop_reader() {
	kill -KILL "$reader"
	wait "$reader" 2>/dev/null || true
}

# A whole message of TCP for each datagram, until stop_stream
start_paced_stream() {
	rm -f /run/lab/streaming
	tcpcheck -c a -s b -b 0 -l 64k -i 1 -R /run/lab/streaming "${ip4[b]}" >/dev/null &
	stream=$!
	eventually test -e /run/lab/streaming
}

# unread BYTES COUNT
unread() {
	step "$2 datagrams of $1 bytes"
	start_reader
	start_paced_stream
	udpflood -c a -n "$2" -l "$1" -i 1 "${ip4[b]}" >/dev/null
	stop_stream
	expect "what the socket is charged for" "$(charged)" -ge $(($1 * $2))
	eventually reading_is pinned - - -le $((2 * $(charged)))
	step "charged for $(charged) bytes, and pins $(pinned) more than the driver's own"
	stop_reader
}

# A page that a segment shared would leave its pool, so only the host's free memory shows it.
unread_segments() {
	local charged freed

	step "a rule lets one datagram of each train pass"
	on b nft -f - <<-EOF
		table ip thin {
			chain input {
				type filter hook input priority 0
				udp dport 9 numgen inc mod 10 != 0 drop
			}
		}
	EOF
	start_reader
	udpcheck -c a -p 9 -g 10 -n 3000 -l 6000 -i 1 "${ip4[b]}" >/dev/null
	eventually reading_is charged - - -ge $((300 * 6000))
	# The pools must have nothing left to give back.
	eventually reading_is pinned - - -le 0
	charged=$(charged) freed=$(free_bytes)
	stop_reader
	eventually reading_is free_bytes - - -ge $((freed + charged / 2))
	freed=$(($(free_bytes) - freed))
	step "charged for $charged bytes, and closing frees $freed"
	expect "what closing the socket frees" $freed -le $((2 * charged))
	on b nft delete table ip thin
}

HCA_OPTIONS=dma=virtual partitioned_fabric a b
partitions ,ipoib,mtu=5 ,ipoib
start_partitioned_sm
load_driver recv_queue_size=32
hosts_up connected a b
connect a b
unread 300 400
unread 6000 200
unread 20000 100
unread 64 1000
# That kernel has no nftables.
[ "$LAB_KERNEL" = arm64-guest ] || unread_segments

step "datagram mode"
set_mode a datagram
set_mode b datagram
eventually counter_is b rc_qps -eq 0
expect_attribute a mtu 4092
unread 300 400
# Its last bytes are in a buffer's second piece.
unread 4064 600

step "ports with an MTU of 1024"
unload_driver
stop_sm
for host in a b; do
	remove_hca $host
	add_hca $host dma=virtual mtu=1024
	# That is too little for IPv6.
	ip6[$host]=
done
partitions ,ipoib,mtu=3 ,ipoib,mtu=3
start_partitioned_sm
load_driver recv_queue_size=128
hosts_up default a b
expect_attribute a mtu 1020
unread 300 1000
