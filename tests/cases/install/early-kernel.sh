#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A kernel that may miscount a page pool's fragments when it merges cloned packets never
# gets a packet that is marked for recycling. Later kernels do.
#
# kernels: 6.1
# matrix: one
# cpus: 1
# prepare: tests/install/stage-early-kernel
. tests/lib/common.sh

TRACING=/sys/kernel/debug/tracing

# The stack calls this for each page of a marked packet, and for no other.
recycled() {
	awk '$1 == "recycled" { print $2 }' $TRACING/kprobe_profile
}

# A packet socket that nobody reads holds a clone of each packet.
pass_cloned_traffic() {
	local listener

	hosts_up connected a b
	spawn b socat -u INTERFACE:ib0,rcvbuf=4000000 EXEC:'sleep infinity',nofork
	listener=$!
	eventually on b grep -q '^[0-9a-f]\{8\}' /proc/net/packet
	connect a b
	exchange rc a b
	set_mode a datagram
	set_mode b datagram
	tcpcheck -c a -s b -f 4 -b 1m "${ip4[b]}"
	kill $listener
	wait $listener || true
	unload_driver
}

start_fabric
add_hca a
add_hca b
start_sm
put $TRACING/kprobe_events 'p:recycled page_pool_return_skb_page'
put $TRACING/events/kprobes/recycled/enable 1

step "built for Linux 6.1.24"
modprobe ib_cm
insmod build/early-kernel/ib_ipoib.ko
pass_cloned_traffic
expect "the pages that the stack recycled" "$(recycled)" = 0

step "built for this kernel"
load_driver
pass_cloned_traffic
expect "the pages that the stack recycled" "$(recycled)" -gt 0

put $TRACING/events/kprobes/recycled/enable 0
: >$TRACING/kprobe_events
