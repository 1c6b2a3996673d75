#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# netplan and ifupdown bring up connected-mode interfaces, and keepalived moves an
# address from one host to another.
#
# kernels: 6.12
# matrix: one
# cpus: 1
. tests/lib/clients.sh

VIRTUAL=198.18.0.100

start_keepalived() {
	spawn "$1" keepalived --dont-fork --log-console --no-syslog --vrrp \
		--pid "/run/lab/$1.pid" --vrrp_pid "/run/lab/$1-vrrp.pid" >"/run/lab/$1.log" 2>&1
}

# b_knows HOST: as the holder of the virtual address
b_knows() {
	[[ $(on b ip neighbour show $VIRTUAL) == *"$(attribute "$1" address)"* ]]
}

client_network 1

step ifupdown
install_examples /etc/network/interfaces.d/fabric
ifup --all
works ib0 "${ip4[a]}" b
works ib0.8001 198.19.0.1 b1
ifdown --all
eventually test ! -e /sys/class/net/ib0.8001
set_mode a datagram

step netplan
install_examples /etc/netplan/60-fabric.yaml /etc/udev/rules.d/70-ipoib.rules
chmod 600 /etc/netplan/60-fabric.yaml
/usr/libexec/netplan/generate
start_udev
start_networkd
works ib0 "${ip4[a]}" b
stop_processes "$sm_pid"

step keepalived
add_hca c
hosts_up connected c
install_examples /etc/keepalived/keepalived.conf
start_keepalived a
first=$!
reach b $VIRTUAL
b_knows a
start_keepalived c
second=$!
eventually grep -q 'BACKUP STATE' /run/lab/c.log
kill $first
wait $first
eventually b_knows c
reach b $VIRTUAL
kill $second
wait $second
remove_clients
