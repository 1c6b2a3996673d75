#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# In enhanced mode a ConnectX computes checksums and segments TCP, over IPv6 too.
# It gives received packets a sum and a hash, and stamps packets with its clock.
#
# kernels: 6.12 backport
# profiles: connectx
# srq: 1
# cpus: 1
. tests/lib/connectx.sh

TRACING=/sys/kernel/tracing

checksum_errors() {
	on "$1" nstat -asz '*InCsumErrors' | awk '!/^#/ { n += $2 } END { print n }'
}

# arrivals ADDRESS: what the driver tells the stack of four UDP flows to b
arrivals() {
	put $TRACING/trace
	udpcheck -c a -s b -f 4 -n 2 -l 1234 "$1" >/dev/null
	grep -E ' len=12[68]2 ' $TRACING/trace
}

# The host "plain" has no offloads, so its stack verifies every checksum.
start_fabric
add_hca a
add_hca b
add_hca plain profile=mellanox csum=0 tso=0
start_sm
load_driver
hosts_up default a b plain
enhanced_exchange a b

for address in "${ip4[plain]}" "${ip6[plain]}"; do
	step "sending to $address"
	reach a "$address"
	raises counter a tso_sends tcpcheck -c a -s plain -b 512k "$address"
	raises counter a csum_sends udpcheck -c a -s plain -n 4 -l 1400 "$address"
done
for host in a b plain; do
	expect "the checksum errors of $host" "$(checksum_errors $host)" -eq 0
done

step "the adapter's sum reveals damage"
fault b rules corrupt match=ud dir=rx skip=8 count=4 offset=1000 data=0badda7a
tcpcheck -c a -s b -b 256k "${ip6[b]}"
expect "the checksum errors of b" "$(checksum_errors b)" -gt 0
fault b rules clear

step "each flow has a hash of its own, which covers the ports"
mountpoint -q $TRACING || mount -t tracefs tracefs $TRACING
put $TRACING/events/net/napi_gro_receive_entry/enable 1
for address in "${ip4[b]}" "${ip6[b]}"; do
	packets=$(arrivals "$address")
	expect "the packets with a sum and a hash" \
		"$(grep -c 'ip_summed=2 .* l4_hash=1' <<<"$packets")" -eq 8
	expect "the number of hashes" "$(grep -o ' hash=[^ ]*' <<<"$packets" | sort -u | wc -l)" -eq 4
done
put $TRACING/events/enable 0
put $TRACING/trace
umount $TRACING

step "timestamps"
hwstamp -c a/ib0 -s b/ib0 "${ip4[b]}"

step "multicast"
for group in 255.255.255.255 239.1.2.3 ff05::1:2:3; do
	[ $group = 255.255.255.255 ] || on b ip address add $group dev ib0 autojoin
	eventually hears_group a b $group
done
