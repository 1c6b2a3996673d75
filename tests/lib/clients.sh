# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What the tests of real clients add to tests/lib/faults.sh. They configure host a,
# which stays in the initial namespace, with the manual's own examples.
. tests/lib/faults.sh

MANUAL=$(cat Documentation/admin/{configuration,rollout,kubernetes}.md)
LEASE=198.18.0.77
installed=()

# example TITLE: the block of the manual that starts with this comment
example() {
	[[ $MANUAL =~ $'\n'"# $1"$'\n'([^\`]*) ]] || fail "the manual has no example '$1'"
	echo "${BASH_REMATCH[1]}"
}

run_example() {
	local commands

	commands=$(example "$1")
	eval "$commands"
}

install_examples() {
	local file text

	for file; do
		text=$(example "$file")
		put "$file" "$text"
	done
	installed+=("$@")
}

# client_network PORTS [PARTITION-LINE SM-OPTION]: a's are ib0 and so on. Its peers are b, and b1 on the partition.
client_network() {
	partitioned_fabric
	example /etc/opensm/partitions.conf | sed "${2:+s/^Storage.*/$2/}" >"$PARTITIONS"
	name_host a a 1
	add_hca b
	load_driver
	configure_hosts connected b
	add_child b1 b
	ip4[b1]=198.19.0.2
	on b1 ip address add "${ip4[b1]}/24" dev ib0
	ip link set ib0 netns b name of-the-sm
	add_hca a "ports=$1"
	start_partitioned_sm "${@:3}"
	stay_outside a
	wait_for_hosts b b1
}

# stay_outside HOST: its namespace is the initial one.
stay_outside() {
	: >"/run/netns/$1"
	mkdir -p "/run/lab/sys/$1"
	mount --bind /proc/1/ns/net "/run/netns/$1"
	mount --bind /sys "/run/lab/sys/$1"
}

start_dhcp_server() {
	spawn b dnsmasq --keep-in-foreground --conf-file=/dev/null --user=root --port=0 --no-ping \
		--interface=ib0 --dhcp-range=$LEASE,$LEASE,255.255.255.0 --pid-file= \
		--dhcp-leasefile=/run/lab/leases --log-facility=/run/lab/dnsmasq.log
	eventually grep -qs 'IP range' /run/lab/dnsmasq.log
}

# As at boot, it is told of the interfaces that are there already.
start_udev() {
	put /etc/machine-id 0123456789abcdef0123456789abcdef
	/lib/systemd/systemd-udevd &
	eventually test -S /run/udev/control
	udevadm trigger --action=add --subsystem-match=net
}

start_networkd() {
	install -d -o systemd-network -g systemd-network /run/systemd/netif
	/lib/systemd/systemd-networkd &
}

# install_file FILE: from standard input
install_file() {
	cat >"$1"
	installed+=("$1")
}

# switch_driver ours|debian: what modprobe loads from now on
switch_driver() {
	use-driver "$1"
	LAB_DRIVER=$1
}

has_address() {
	[[ $(ip address show "$1") == *"inet $2/"* ]]
}

# works INTERFACE ADDRESS PEER: it is in connected mode, and RC carries its traffic.
works() {
	eventually has_address "$1" "$2"
	eventually file_is "/sys/class/net/$1/operstate" up
	expect "the mode of $1" "$(<"/sys/class/net/$1/mode")" = connected
	expect "the MTU of $1" "$(<"/sys/class/net/$1/mtu")" -eq 65520
	connect a "$3"
	carried a rc_rx $((1 << 18)) tcpcheck -c "a/$1" -s "$3" -d both -b 256k "${ip4[$3]}"
}

# The next test gets the same guest.
remove_clients() {
	stop_processes "$sm_pid"
	rm -rf "${installed[@]}" /run/{udev,systemd,dbus,NetworkManager,network}
}
