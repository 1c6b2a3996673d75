#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Traffic follows a change of GUID, subnet prefix or P_Key table, on a parent
# and on a child. A change that concerns neither loses nothing.
#
# kernels: 6.12 6.1
# matrix: one
# clock: instructions
. tests/lib/faults.sh

ALIAS=00:02:c9:03:00:aa:bb:01

# talk A B: each has learnt the other's present link address.
talk() {
	wait_for_hosts "$1" "$2"
	connect "$1" "$2"
	reach "$2" "${ip6[$1]}"
	carried b rc_rx $((1 << 17)) tcpcheck -c "$1" -s "$2" -d both -b 128k "${ip6[$2]}" >/dev/null
	expect_match "$2's neighbour" "$(on "$2" ip neighbour show "${ip4[$1]}")" "$(attribute "$1" address)"
}

both_talk() {
	talk a b
	talk a1 b1
}

set_guid() {
	local address

	address=$(attribute "$1" address)
	on "$1" ip -batch - <<-EOF
		link set ib0 down
		link set ib0 address ${address:0:36}$2
		link set ib0 up
	EOF
}

address_has() {
	[[ $(attribute "$1" address) == *"$2"* ]]
}

partitioned_network connected a b
children a b
expire_soon b
expire_soon b1
both_talk
address=$(attribute a address)

step "another P_Key comes and goes"
watch a b
watch a1 b1
fault a port1/pkeys ffff 8001 8002
pause 2
fault a port1/pkeys ffff 8001
pause 2
unwatch a1 b1

step "the child's P_Key moves, goes, and comes back with limited membership"
fault a port1/pkeys ffff 8002 8001
pause 2
talk a1 b1
fault a port1/pkeys ffff 8002
eventually attribute_is a1 carrier 0
fault a port1/pkeys ffff 0001
talk a1 b1
unwatch a b

step "the parent follows the first P_Key to another partition, and back"
fault a port1/pkeys 8001 ffff
eventually attribute_is a pkey 0x8001
talk a b1
fault a port1/pkeys ffff 8001
eventually attribute_is a pkey 0xffff
both_talk

step "an alias GUID gives carrier only while the port has it"
set_guid a $ALIAS
address_has a1 $ALIAS || fail "the child did not follow its parent's GUID"
pause 5
expect_attribute a carrier 0
fault a port1/alias 1 ${ALIAS//:/}
both_talk
fault a port1/alias 1 0
eventually attribute_is a carrier 0
eventually attribute_is a1 carrier 0

step "the parent has the port's GUID, and the child an alias"
set_guid a "${address:36}"
fault a port1/alias 1 ${ALIAS//:/}
set_guid a1 $ALIAS
both_talk

step "a new subnet prefix"
stop_sm
put /run/lab/opensm.conf subnet_prefix 0xfec0000000000007
start_partitioned_sm
eventually address_has a "fe:c0:00:00:00:00:00:07:${address:36}"
eventually address_has a1 "fe:c0:00:00:00:00:00:07:$ALIAS"
talk a b
# A new OpenSM knows no aliases.
fault a port1/alias 1 ${ALIAS//:/}
talk a1 b1
