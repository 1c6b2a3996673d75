#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Debian's driver, which verifies every checksum, gets plain messages within the
# MTU over one connection: from us, and from an extended peer that we route for.
#
# peer: debian
. tests/lib/released.sh

to_debian() {
	peer spawn z tcpcheck -s . -f 4 -b 64k "$2"
	tcpcheck -c "$1" -f 4 -b 64k "$2"
	peer eval 'wait $!'
}

start_fabric
start_peer
add_hca a
add_hca router
peer_hca z
start_sm
load_driver
peer load_driver
configure_hosts datagram a router
peer hosts_up datagram z
wait_for_hosts a router

step "it is not for automatic connections"
asks_once
set_mode a connected
set_mode router connected
peer set_mode z connected
small_mtu a router
peer on z ip link set ib0 mtu 2044

step "directly"
for address in "${ip4[z]}" "${ip6[z]}"; do
	reach router "$address"
	messages_average router tx -le 2048 to_debian router "$address"
done
expect_statistic router rc_extended -eq 0
expect_statistic router rc_opened -eq 1

step "routed"
on router sysctl -q net.ipv4.ip_forward=1 net.ipv4.conf.{all,ib0}.send_redirects=0
on a ip route add "${ip4[z]}" via "${ip4[router]}"
connect a router
reach a "${ip4[z]}"
segmented=$(statistic router tx_segmented)
messages_average router tx -le 2048 to_debian a "${ip4[z]}"
expect_statistic a tx_segmented -eq 0
expect_statistic router tx_segmented -gt "$segmented"

expect "Debian's count of checksum errors" \
	"$(field TcpInCsumErrors "$(peer on z nstat -asz TcpInCsumErrors)")" -eq 0
