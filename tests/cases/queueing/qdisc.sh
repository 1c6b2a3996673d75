#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A qdisc that the admin has chosen decides who goes first, and a stalled peer does not stop it.
#
# channels: 16
# kernels: 6.12
# profiles: mellanox
# srq: 1
# connectx: 6.12
. tests/lib/queueing.sh

start_udp() {
	udpflood -c a -l 8000 -p 5002 "${ip4[b]}" >/dev/null &
	bulks+=($!)
}

warm-up
modprobe sch_fq
set_sysctl net.core.default_qdisc fq
HCA_OPTIONS=dma=direct network connected a b dead
connect a b
connect a dead

step "the host's default qdisc paces a socket"
# At this MTU, fq lets the first 655 kB pass.
start=$(now_ms)
udpflood -c a -n 825 -l 1400 -r 250000 "${ip4[b]}" >/dev/null
eventually counter_is b rc_rx_bytes -ge $((825 * 1400))
expect "the time in ms for 500 kB more at 250 kB/s" $(($(now_ms) - start)) -ge 1500

step "prio favours one flow over four"
# A device with several queues is handed eight packets at once, more than TCP queues at this rate.
set_sysctl net.core.wmem_default $((2 << 20))
expect_favoured start_udp

step "a peer stalls"
sysctl -q "${restored[-1]}"
watch a b
fault dead stall_rx 1
udpflood -c a -l 60000 -i 5 -t 3 "${ip4[dead]}" >/dev/null
unwatch a b
expect "the longest silence of the healthy peer in ms" "$(watched a b silence_ms)" -lt 400
