#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# systemd-networkd brings up a connected-mode interface with a lease from
# dnsmasq, and a partition. tcpdump decodes what goes by.
#
# kernels: 6.12 6.1
# matrix: one
# cpus: 1
. tests/lib/clients.sh

captured() {
	[[ $(</run/lab/capture) =~ $1 ]]
}

client_network 1
start_dhcp_server
spawn b tcpdump -Z root --immediate-mode -lnvi ib0 -c 200 udp or icmp >/run/lab/capture 2>&1
eventually captured 'listening on'

install_examples /etc/systemd/network/ib0.{network,8001.netdev,8001.network} /etc/udev/rules.d/70-ipoib.rules
start_udev
start_networkd

step "the parent"
works ib0 $LEASE b
expect_match "the server's leases" "$(</run/lab/leases)" " $LEASE "
eventually captured "htype 32, hlen 0.*Flags .Broadcast.*Your-IP $LEASE.*: ACK.*$LEASE > ${ip4[b]}: ICMP echo request"

step "the partition"
works ib0.8001 198.19.0.1 b1
expect "the child's P_Key" "$(</sys/class/net/ib0.8001/pkey)" = 0x8001
remove_clients
