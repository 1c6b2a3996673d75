#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# On a ConnectX, matches on the link address and the driver's name that were written for
# Debian's driver keep working in netplan, networkd and udev, also once the link is up.
#
# kernels: 6.12
# profiles: connectx
# srq: 1
# matrix: one
# cpus: 1
# slow: yes
. tests/lib/clients.sh

ALIAS=00:02:c9:03:00:aa:bb:01

address_is() {
	expect "the address of $1" "$(<"/sys/class/net/$1/address")" = "$2"
}

networkd_state_is() {
	grep -x "ADMIN_STATE=$2" "/run/systemd/netif/links/$(<"/sys/class/net/$1/ifindex")"
}

start_fabric
add_hca a dma=direct
add_hca b profile=mellanox dma=virtual
add_hca c dma=direct
start_sm
stay_outside a

step "matches for Debian's driver"
switch_driver debian
load_driver
find_interface a
of_a=$(<"/sys/class/net/$interface/address")
find_interface c
of_c=$(<"/sys/class/net/$interface/address")
expect_match "its addresses" "$of_a $of_c" '^00:.* 00:'
install_file /etc/netplan/50-fabric.yaml <<-EOF
	network:
	  version: 2
	  ethernets:
	    fabric:
	      match: {macaddress: "$of_a"}
	      set-name: fabric
	      addresses: [${ip4[a]}/16]
EOF
chmod 600 /etc/netplan/50-fabric.yaml
printf '%s\n' '[Match]' "MACAddress=$of_c" 'Driver=mlx5_core*' '[Link]' Name=second \
	>/etc/systemd/network/50-second.link
printf '%s\n' '[Match]' "MACAddress=$of_c" '[Network]' Address=198.19.0.3/24 \
	>/etc/systemd/network/50-second.network
installed+=(/etc/systemd/network/50-second.{link,network})
install_file /etc/udev/rules.d/70-second.rules <<-EOF
	ACTION=="add", SUBSYSTEM=="net", ATTR{address}=="$of_c", ATTR{ifalias}="matched"
EOF
/usr/libexec/netplan/generate
unload_driver

# An adapter counts its QP numbers up, so they come out the same only after a reboot.
step "ours, in connected mode from the start"
put $SOFTHCA/control reboot a
put $SOFTHCA/control reboot c
name_device a
name_device c
switch_driver ours
start_udev
load_driver mode=connected
eventually file_is /sys/class/net/second/ifalias matched
eventually test -e /sys/class/net/fabric
address_is fabric "$of_a"
address_is second "$of_c"
hosts_up connected b

step "only the GUID of an address can be set"
ip link set second address "${of_c:0:36}$ALIAS"
address_is second "${of_c:0:36}$ALIAS"
refused "Invalid argument" ip link set second address "80${of_c:2}"
refused "Invalid argument" ip link set second address "00:12:34:56${of_c:11}"
ip link set second address "$of_c"

step "a child keeps its address at link-up"
ip link add link second name child type ipoib
of_child=$(</sys/class/net/child/address)
ip link set child up
address_is child "00${of_child:2}"
ip link delete child

step networkd
start_networkd
works fabric "${ip4[a]}" b
eventually has_address second 198.19.0.3
eventually file_is /sys/class/net/second/operstate up
for name in fabric second; do
	eventually networkd_state_is $name configured
done
address_is fabric "$of_a"
address_is second "$of_c"
expect_match "the permanent address" "$(ethtool -P fabric)" "$of_a"
remove_clients
