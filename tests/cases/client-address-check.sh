#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# check-address-matches tells the matches that will break from those that may, in each
# kind of file, and says nothing of the rest.
#
# kernels: 6.12
# matrix: one
# cpus: 1
. tests/lib/clients.sh

GUID=00:02:c9:03:00:aa:bb:01
ADDRESS=00:00:10:49:fe:80:00:00:00:00:00:00:$GUID

# finds: it says just what standard input lists, as "FILE:LINE: LEVEL".
finds() {
	said=$(scripts/check-address-matches 2>&1)
	diff -u <(sort) <(cut -d : -f 1-3 <<<"$said" | sort) || fail "it said: $said"
}

expect "what it says of a clean host" "$(scripts/check-address-matches 2>&1)" = ''

start_fabric
load_driver
own=$(</sys/class/net/ib0/address)
mkdir -p /etc/sysconfig/network-scripts /etc/systemd/network/a.network.d /run/systemd/network
installed+=(/etc/sysconfig /etc/systemd/network/a.network.d)

install_file /etc/netplan/a.yaml <<-EOF
	# macaddress: $ADDRESS
	match: {macaddress: "$ADDRESS"}
	match: {macaddress: "02:00:00:00:00:01"}
EOF
install_file /run/systemd/network/10-netplan-a.network <<-EOF
	[Match]
	PermanentMACAddress=$ADDRESS
	MACAddress=$ADDRESS
EOF
install_file '/etc/systemd/network/a b.link' <<-EOF
	[Match]
	MACAddress=$own
	MACAddress=80:12:34:56${own:11}
	[Link]
	MACAddress=$ADDRESS
EOF
install_file /etc/systemd/network/a.network.d/a.conf <<-EOF
	[Match]
	MACAddress=${ADDRESS//:/-}
	;MACAddress=$ADDRESS
	[Neighbor]
	LinkLayerAddress=$ADDRESS
EOF
install_file /etc/udev/rules.d/a.rules <<-EOF
	ACTION=="add", \\
	ATTR{address}=="$ADDRESS", RUN+="/bin/true"
	ACTION=="change", ATTR{address}=="$ADDRESS", RUN+="/bin/true"
	ATTR{address}=="?*$GUID", NAME="a"
	ATTR{address}=="??:??:??:??${ADDRESS:11}", NAME="a"
EOF
install_file /etc/udev/rules.d/a.rules.off <<<"ATTR{address}==\"$ADDRESS\""
install_file /etc/NetworkManager/system-connections/a.nmconnection <<-EOF
	mac-address=$ADDRESS
	dhcp-client-id=ff:00:00:00:00:00:02:00:00:02:c9:00:$GUID
EOF
install_file /etc/NetworkManager/dispatcher.d/a <<<"grep -q $ADDRESS /sys/class/net/ib0/address"
install_file /etc/network/interfaces.d/a <<-EOF
	auto mac/$ADDRESS=fabric
	up ip neighbour add 198.18.0.2 lladdr $ADDRESS dev ib0
EOF
install_file /etc/sysconfig/network-scripts/ifcfg-ib0 <<<"HWADDR=${ADDRESS^^}"
ln -s nowhere /etc/sysconfig/network-scripts/ifcfg-gone

expected='/etc/netplan/a.yaml:2: note
/run/systemd/network/10-netplan-a.network:3: warning
/etc/systemd/network/a b.link:2: note
/etc/systemd/network/a b.link:3: warning
/etc/systemd/network/a.network.d/a.conf:2: warning
/etc/udev/rules.d/a.rules:1: note
/etc/udev/rules.d/a.rules:3: warning
/etc/NetworkManager/dispatcher.d/a:1: warning
/etc/network/interfaces.d/a:1: warning
/etc/sysconfig/network-scripts/ifcfg-ib0:1: warning'
finds <<<"$expected"
expect_match "the remedy for udev" "$said" "a.rules:3: [^/]*\"\\?\\*$GUID\""
expect_match "the warning of a QPN" "$said" "link:3: [^/]*QP number 12:34:56"

step "ipoib_enhanced=0 breaks every match that starts with 00"
install_file /etc/modprobe.d/a.conf <<<'options ib-ipoib send_queue_size=256 ipoib_enhanced=0'
finds < <(sed '/link:2/!s/note/warning/' <<<"$expected")
expect_match "the remedy" "$said" "a.yaml:2: [^/]*ipoib_enhanced=0"
remove_clients
