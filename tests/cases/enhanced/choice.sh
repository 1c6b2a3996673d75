#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Datagrams are enhanced where that can work. Elsewhere they go by verbs, and the
# driver says why.
#
# kernels: 6.12 backport
# profiles: connectx
# srq: 1
# matrix: one
. tests/lib/connectx.sh
. tests/lib/report.sh

export AUTO_CONNECT=0

# uses_verbs HOST WHY OTHER: and reaches that host without mlx5's queues.
# The exchange takes over 500 sends, and the host's parent may make a few of its own.
uses_verbs() {
	local sends

	eventually shows "$1" status "dev ib0 state up .*datagrams verbs why $2"
	if [[ $2 = @(not-offered|disabled) ]]; then
		healthy on "$1" ipoibctl check
	else
		troubled ".*\"trouble\":\"datagrams\",.*\"cause\":\"$2\".*" on "$1" ipoibctl -j check
	fi
	reach "$1" "${ip4[$3]}"
	sends=$(counter "${hca_of[$1]}" enhanced_sends)
	exchange ud "$1" "$3"
	expect_counter "${hca_of[$1]}" enhanced_sends -lt $((sends + 100))
}

# adopt HOST PARENT INTERFACE: it becomes ib0 of a new host.
adopt() {
	name_host "$1" "$2" 1
	mkdir -p "/run/lab/sys/$1"
	make_namespace "$1"
	on "$2" ip link set "$3" netns "$1" name ib0
	on "$1" ip -batch - <<-EOF
		link set lo up
		address add ${ip4[$1]}/16 dev ib0
		address add ${ip6[$1]}/64 dev ib0 nodad
		link set ib0 up
	EOF
	wait_for_hosts "$1"
}

# new_child HOST PARENT PKEY [IP-LINK-OPTION]...
new_child() {
	on "$2" ip link add link ib0 name child "${@:4}" type ipoib pkey "$3"
	adopt "$1" "$2" child
}

partitioned_fabric a b
echo 'Third=0x8002,ipoib,Q_Key=0x1234: ALL=full;' >>$PARTITIONS
add_hca old enhanced=0
start_partitioned_sm
load_driver
hosts_up datagram a b old
shows a status 'datagrams enhanced vectors'
enhanced_exchange a b

step "an adapter that makes no offer"
uses_verbs old not-offered a
expect_logged 0 'no enhanced datagrams'

step "a partition with another Q_Key"
new_child a2 a 0x8002
new_child old2 old 0x8002
uses_verbs a2 qkey old2
expect_logged 1 'no enhanced datagrams: .*Q_Key 0xb1b'
expect_match "the features" "$(on a2 ethtool -k ib0)" 'tx-tcp6-segmentation: off'
on a2 ip link delete ib0

step "a child with too few queues"
new_child few a $PKEY numtxqueues 1
new_child b1 b $PKEY
uses_verbs few too-few-queues b1
on few ip link delete ib0

step "a child with just enough"
new_child enough a $PKEY numtxqueues 2 numrxqueues 2
enhanced_exchange enough b1
on enough ip link delete ib0

step "the provider cannot create a child's QP"
fault a fail_verb create_qp
new_child failed a $PKEY
uses_verbs failed offer-failed b1
on failed ip link delete ib0

step "it cannot open a child's queues"
on a ip link add link ib0 name child type ipoib pkey $PKEY
shows a status 'dev child .*datagrams enhanced'
fault a fail_verb modify_qp
adopt late a child
uses_verbs late offer-failed b1
expect_logged 2 "no enhanced datagrams: the adapter's driver failed"

step "an enhanced child waits for its parent"
on b ip link set ib0 down
on b1 ip link set ib0 up
eventually shows b1 status 'state parent-down'
expect_match "the link" "$(on b1 ethtool ib0)" 'Link detected: no .*receiver ready'
on b ip link set ib0 up
wait_for_hosts b b1
reach b1 "${ip4[late]}"

step "ipoib_enhanced=0"
unload_driver
load_driver ipoib_enhanced=0
hosts_up datagram a b
uses_verbs a disabled b
expect_match "the link" "$(on a ip link show ib0)" 'qdisc noqueue'
