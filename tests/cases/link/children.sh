#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Both kinds of child carry traffic: on a partition, beside siblings with the
# same P_Key, and in containers that come and go.
#
# kernels: 6.12 6.1
# matrix: one
# clock: instructions
# connectx: 6.12 backport
. tests/lib/faults.sh

# adopt HOST INTERFACE: it becomes ib0 of a new host on HCA a.
adopt() {
	name_host "$1" a 1
	mkdir -p "/run/lab/sys/$1"
	make_namespace "$1"
	on a ip link set "$2" netns "$1"
	on "$1" ip -batch - <<-EOF
		link set $2 name ib0
		link set ib0 mtu 9000
		link set lo up
		address add ${ip4[$1]}/16 dev ib0
		address add ${ip6[$1]}/64 dev ib0 nodad
		link set ib0 up
	EOF
	wait_for_hosts "$1"
}

# As ipoib-cni does it: the master's P_Key without bit 15, its mode, and umcast.
pod() {
	on a ip link add new link ib0 type ipoib pkey 0x7fff mode "$(attribute a mode)" umcast 1
	adopt "$1" new
}

# talk A B
talk() {
	connect "$1" "$2"
	reach "$1" "${ip6[$2]}"
	carried "${hca_of[$2]}" rc_rx $((1 << 17)) tcpcheck -c "$1" -s "$2" -d both -b 128k "${ip6[$2]}" >/dev/null
}

partitioned_network connected a b
children b

step "a child made through sysfs"
put "$(sysfs a)/create_child" $PKEY
put "$(sysfs a).8001/mode" connected
adopt legacy ib0.8001
talk legacy b1

step "partitions are apart, even for a host that knows the other's link address"
know legacy b
refused '100% packet loss' pings legacy "${ip4[b]}" -W 5
expect_statistic b rc_accepts -eq 0

step "containers on the parent's P_Key"
pod pod1
pod pod2
talk pod1 b
talk b pod2
talk pod1 pod2
talk a pod1
# With umcast, pod2 joins a group only if it is the first on its port to do so.
for host in pod2 a b; do
	on $host ip address add 239.1.1.1 dev ib0 autojoin
	pause 2
done
eventually udpcheck -c pod1/ib0 -s pod2/ib0 -s a/ib0 -s b/ib0 -n 1 -w 500 239.1.1.1
expect_attribute pod1 mtu 9000

step "without umcast, a child joins the group that it had left alone"
on pod2 ip address add 239.1.1.2 dev ib0 autojoin
eventually hears_group b pod2 239.1.1.2
on pod1 ip address add 239.1.1.2 dev ib0 autojoin
pause 2
refused 'nothing got through' hears_group b pod1 239.1.1.2
on pod1 ip link set ib0 type ipoib umcast 0
eventually hears_group b pod1 239.1.1.2

step "a child works while its parent is down, unless it needs the parent's queues"
on a ip link set ib0 down
on pod2 ip link set ib0 up
if [ "$PROFILE" != connectx ]; then
	wait_for_hosts pod2
	talk pod2 b
fi
on a ip link set ib0 up
wait_for_hosts a pod1 pod2 legacy

step "a namespace dies under traffic; its child comes home, and its sibling notices nothing"
on pod1 ip -batch - <<-EOF
	link set ib0 down
	link set ib0 name orphan
	link set orphan up
EOF
talk pod1 b
watch pod2 b
flood b "${ip4[pod1]}"
flooding=$!
flows a rc
umount /run/lab/sys/pod1 /run/netns/pod1
rm -r /run/lab/sys/pod1 /run/netns/pod1
eventually test -e /sys/class/net/orphan
kill $flooding
ip link set orphan netns a
adopt pod3 orphan
talk pod3 b

step "children are deleted under traffic"
flood b "${ip4[pod3]}"
flood b1 "${ip4[legacy]}"
flows a rc
on pod3 ip link delete ib0
put "$(sysfs a)/delete_child" $PKEY
eventually test ! -e "$(sysfs legacy)"
expect_counter a ud_qps -eq 2
unwatch pod2 b

step "a child that the stack refuses at the last moment leaves nothing behind"
refused 'Invalid argument' on a ip link add link ib0 name all type ipoib
