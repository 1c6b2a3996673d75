#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# NetworkManager brings up a connected-mode interface with a lease from dnsmasq,
# and a partition, and takes them down again.
#
# kernels: 6.12 6.1
# matrix: one
# cpus: 1
. tests/lib/clients.sh

client_network 1
start_dhcp_server
start_udev
mkdir /run/dbus
dbus-daemon --system --nofork --nopidfile &
eventually test -S /run/dbus/system_bus_socket
NetworkManager --debug &
eventually nm-online --wait-for-startup --quiet

run_example NetworkManager
step "the parent"
works ib0 $LEASE b
step "the partition"
works ib0.8001 198.19.0.1 b1
expect "the child's P_Key" "$(</sys/class/net/ib0.8001/pkey)" = 0x8001
expect "what is active" "$(nmcli -g NAME,STATE connection | grep -v ^lo: | sort | xargs)" \
	= "fabric:activated storage:activated"

step "deleting the profiles"
nmcli connection delete storage fabric
eventually test ! -e /sys/class/net/ib0.8001
remove_clients
