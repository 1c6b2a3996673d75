#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# In enhanced mode both kinds of child carry traffic on their partition, through
# their parent's receive queues, and are deleted under traffic.
#
# kernels: 6.12 backport
# profiles: connectx
# srq: 1
# cpus: 1
. tests/lib/connectx.sh

export AUTO_CONNECT=0

# adopt HOST HCA INTERFACE: it becomes ib0 of a new host.
adopt() {
	name_host "$1" "$2" 1
	mkdir -p "/run/lab/sys/$1"
	make_namespace "$1"
	ip link set "$3" netns "$1" name ib0
	on "$1" ip -batch - <<-EOF
		link set lo up
		address add ${ip4[$1]}/16 dev ib0
		address add ${ip6[$1]}/64 dev ib0 nodad
	EOF
}

partitioned_fabric a b
start_partitioned_sm
load_driver
# mlx5 looks for the parent in the child's namespace, and Debian's driver
# makes a child through sysfs in the first one.
find_interface a
put "/sys/class/net/$interface/create_child" $PKEY
adopt legacy a "$interface.8001"
find_interface b
ip link add link "$interface" name child type ipoib pkey $PKEY
adopt netlink b child
hosts_up default a b
on legacy ip link set ib0 up
on netlink ip link set ib0 up
wait_for_hosts legacy netlink
enhanced_exchange legacy netlink

step "partitions are apart, even for a host that knows the other's link address"
know legacy b
dropped=$(counter b drop_pkey)
refused '100% packet loss' pings legacy "${ip4[b]}"
eventually counter_is b drop_pkey -gt "$dropped"

step "children are deleted under traffic, and their parents notice nothing"
start_stream a b
flood legacy "${ip4[netlink]}"
flood netlink "${ip4[legacy]}"
flows b ud
on netlink ip link delete ib0
put "$(sysfs a)/delete_child" $PKEY
eventually test ! -e "$(sysfs legacy)"
flows b ud
stop_stream
