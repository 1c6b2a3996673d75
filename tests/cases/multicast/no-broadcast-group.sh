#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Without a broadcast group there is no carrier, and one message says why.
# Traffic starts when the group appears.
#
# clock: instructions
# matrix: one
# srq: 1
. tests/lib/faults.sh

# explained COUNT: once for each of that many interfaces, however often they retry
explained() {
	pause 10
	expect "the number of messages" "$(dmesg | grep -c 'no carrier: .*broadcast group')" \
		-eq "$1"
}

partitioned_fabric a b
partitions '' ''
start_partitioned_sm
eventually port_is_active a
eventually port_is_active b
load_driver
configure_hosts connected a b
explained 2
expect_attribute a carrier 0
raises counter a sa_mcast true

step "the parents' group appears"
partitions ,ipoib ''
kill -HUP "$sm_pid"
wait_for_hosts a b
connect a b

step "the children still have none"
add_child a1 a
add_child b1 b
explained 4
expect_attribute a1 carrier 0
partitions ,ipoib ,ipoib
kill -HUP "$sm_pid"
wait_for_hosts a1 b1
reach a1 "${ip6[b1]}"
connect a1 b1
