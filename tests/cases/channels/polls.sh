#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# An idle interface polls nothing, and a poll that the driver starts on another CPU returns to
# the CPU of its channel's interrupt.
#
# kernels: 6.12
# profiles: mellanox
# srq: 1
. tests/lib/faults.sh

TRACING=/sys/kernel/tracing

# polls_during COMMAND...: the trace has the polls of all interfaces meanwhile.
polls_during() {
	: >$TRACING/trace
	put $TRACING/events/napi/napi_poll/enable 1
	"$@"
	put $TRACING/events/napi/napi_poll/enable 0
}

stays_idle() {
	polls_during pause 3
	! grep napi_poll $TRACING/trace
}

mountpoint -q $TRACING || mount -t tracefs tracefs $TRACING
network connected a b
keep_quiet a b
connect a b
tcpcheck -c a -s b -f 4 -b 1m "${ip4[b]}"

step "idle"
eventually stays_idle

# Datagrams interrupt CPU 0, and link-down polls from the CPU that it runs on.
step "more is waiting than one poll takes"
set_mode a datagram
set_mode b datagram
eventually counter_is b rc_qps -eq 0
fault b swallow_irq 1000000
before=$(counter b ud_rx_messages)
udpflood -c a -n 200 -l 100 "${ip4[b]}" >/dev/null
eventually counter_is b ud_rx_messages -ge $((before + 200))
polls_during on b taskset -c 1 ip link set ib0 down
# NAPI stays on its CPU only if it reports a whole budget of work.
expect_match "the trace" "$(<$TRACING/trace)" 'work 63 budget 64'
expect "the number of polls that went on, away from the interrupt's CPU" \
	"$(grep -c '\[001\].*work 64 ' $TRACING/trace || true)" -eq 0
