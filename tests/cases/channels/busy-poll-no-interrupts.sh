#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Busy polling finds packets without the help of interrupts.
#
# matrix: one
. tests/lib/common.sh

TRIPS=1000

is_closed() {
	[ -z "$(on "$1" ss -Ht state connected exclude time-wait)" ]
}

# No socket can poll for the handshake. A send that seems to stall has the driver do so.
is_accepted() {
	pings b "${ip4[a]}" || true
	reading_is stack_counter b TcpPassiveOpens -gt 0
}

trap 'sysctl -q net.core.busy_read=0; finish' EXIT
network connected a b
connect a b
sysctl -q net.core.busy_read=2000000
fault b swallow_irq 1000000

# The driver's timers alone would need a tenth of a second or more for each.
timeout "$DEADLINE" workload -c a -n $TRIPS -w 1 -r 1 rr "b=${ip4[b]}" &
trips=$!
eventually is_accepted
wait $trips
expect_counter b interrupts_swallowed -gt 0

# A socket that cannot finish closing would keep a receive page mapped on Linux 6.1.
fault b swallow_irq 0
eventually is_closed a
eventually is_closed b
