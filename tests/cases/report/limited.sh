#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# ipoibctl says when the port is a limited member of the partition.
#
# clock: instructions
# matrix: one
# srq: 1
. tests/lib/report.sh

# limited HOST: in JSON
limited() {
	on "$1" ipoibctl -j status | jq '.[0].limited'
}

partitioned_fabric a b
printf '%s\n' 'Default=0x7fff,ipoib: ALL=limited, SELF=full;' "Second=$PKEY,ipoib: ALL=limited;" >$PARTITIONS
start_partitioned_sm
load_driver
hosts_up connected a b
children a

shows a status 'state up .* pkey 0xffff limited peers '
shows a1 status "state up .* pkey $PKEY limited peers "
expect "limited" "$(limited a1)" = true
troubled "dev ib0: limited member of partition $PKEY, .*; make the port a full member .*" \
	on a1 ipoibctl check

step "the port becomes a full member"
partitions ,ipoib ,ipoib
kill -HUP "$sm_pid"
eventually shows a status 'state up .* pkey 0xffff peers '
eventually shows a1 status "state up .* pkey $PKEY peers "
expect "limited" "$(limited a1)" = null
healthy on a1 ipoibctl check
