#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A container is shown only the paths that it uses, and a reader of the tables
# allocates its copy without holding RTNL.
#
# clock: instructions
# matrix: one
# srq: 1
. tests/lib/report.sh

TRACING=/sys/kernel/tracing

stop_probe() {
	put $TRACING/events/kprobes/enable 0
	put $TRACING/kprobe_events
	put $TRACING/trace
	umount $TRACING
}

# One try may meet another holder of RTNL.
allocates_without_rtnl() {
	put $TRACING/trace
	on a ipoibctl paths
	grep 'owner=0x0$' $TRACING/trace && ! grep 'owner=0x[^0]' $TRACING/trace
}

HCA_OPTIONS=dma=virtual network datagram a b c
PKEY=0xffff add_child pod a
wait_for_hosts pod
reach a "${ip4[b]}"
reach pod "${ip4[c]}"

step "each namespace sees its own path"
expect "the pod's paths" "$(on pod ipoibctl -j paths | jq -r '.[].gid')" = "$(gid c)"
expect "the parent's paths" "$(on a ipoibctl -j paths | jq -r '.[].gid')" = "$(gid b)"

step "the initial namespace sees both"
on pod ip link set ib0 netns $$ name outer
expect "the number of paths" "$(ipoibctl -j paths | jq length)" -eq 2

step "RTNL"
mount -t tracefs tracefs $TRACING
put $TRACING/kprobe_events p:snapshot ib_ipoib:ipoib_table_alloc_snapshot owner=@rtnl_mutex:x64
trap 'stop_probe; finish' EXIT
put $TRACING/events/kprobes/enable 1
eventually allocates_without_rtnl
