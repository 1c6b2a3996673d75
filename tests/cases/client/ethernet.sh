#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The manual's Ethernet segment carries a bridge, macvlan, DHCP and a VM's tap, and their
# packets go whole over an automatic connection.
#
# kernels: 6.12
# profiles: connectx
# srq: 1
# clock: instructions
. tests/lib/auto.sh
. tests/lib/clients.sh
. tests/lib/offload.sh

SERVER=10.7.0.2

# goes_whole FROM: verified TCP both ways, and in packets of many segments to b
goes_whole() {
	reach "$1" $SERVER
	least_segments "$1" 16
	tcpcheck -c "$1" -s b -d both -b 10m $SERVER >/dev/null
	eventually is_promoted a b
	keeps statistic b rx_segmented sends_whole "$1" b $SERVER
}

guest() {
	mkdir -p "/run/lab/sys/$1"
	make_namespace "$1"
}

modprobe tun
network default a b
for host in a b; do
	on $host sh -ec "$(example 'An Ethernet segment')"
done
on b ip address add $SERVER/24 dev br0

step "the bridge"
on a ip address add 10.7.0.1/24 dev br0
goes_whole a

step "macvlan, with an address by DHCP"
spawn b dnsmasq --keep-in-foreground --conf-file=/dev/null --user=root --port=0 --no-ping \
	--interface=br0 --dhcp-range=10.7.0.77,10.7.0.77 --pid-file= --dhcp-leasefile=/run/lab/leases
guest pod
on a ip link add link br0 name eth0 netns pod type macvlan mode bridge
on pod ip link set eth0 up
expect_match "the lease" "$(on pod busybox udhcpc -i eth0 -n -q -t 20 -T 1 -s /bin/true 2>&1)" \
	'lease of 10.7.0.77'
on pod ip address add 10.7.0.77/24 dev eth0
goes_whole pod

step "a tap with virtio_net_hdr"
guest vm
tapwire -c a -s vm -R /run/lab/tap tap0 &
eventually test -e /run/lab/tap
on a ip link set tap0 master br0 up
on vm ip address add 10.7.0.9/24 dev tap0
on vm ip link set tap0 up
goes_whole vm
expect_statistic b rx_bad_header -eq 0
