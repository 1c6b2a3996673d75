#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# mlx5's own queues recover from lost events and from a hang, a child's first open survives
# early packets, and no child keeps carrier when its parent's queues are gone.
#
# kernels: 6.12 5.10
# profiles: connectx
# srq: 1
# clock: instructions
. tests/lib/connectx.sh
. tests/lib/report.sh

export AUTO_CONNECT=0

# within MS COMMAND...
within() {
	local start

	start=$(now_ms)
	"${@:2}"
	expect "the time in ms of '${*:2}'" $(($(now_ms) - start)) -le "$1"
}

transfer() {
	tcpcheck -c "$1" -s "$2" -b 1m "${ip4[$2]}" >/dev/null
}

partitioned_network datagram a b
children a b
set_mode a1 datagram
set_mode b1 datagram
keep_quiet a b
keep_quiet a1 b1
reach a "${ip4[b]}"
reach a1 "${ip4[b1]}"
# The announcements end, whose packets would have NAPI poll.
pause 3

step "the guest has more possible CPUs than the adapter has vectors"
expect "the most channels" "$(field Combined "$(on a ethtool -l ib0)")" -eq 1

step "a child loses the event of a send"
fault a swallow_send_irq 1
udpflood -c a1 -n 1 -l 100 "${ip4[b1]}" >/dev/null
eventually file_is $SOFTHCA/a/swallow_send_irq 0
within 2000 transfer a1 b1
expect_statistic a1 tx_stalls -eq 1
expect_statistic a1 ud_restarts -eq 0

step "a parent loses that of a receive"
pause 1
fault b swallow_irq 1
within 2000 pings a "${ip4[b]}" -W 5
file_is $SOFTHCA/b/swallow_irq 0

for host in a1 a; do
	step "the send queue of $host hangs"
	fault a wedge_sends 1
	udpflood -c $host -n 1 -l 100 "${ip4[b${host#a}]}" >/dev/null
	eventually statistic_is $host ud_restarts -eq 1
	wait_for_hosts $host
	eventually transfer $host "b${host#a}"
done
transfer b1 a1

step "a neighbour sends to a child before it first comes up"
on a ip link add link ib0 name early type ipoib pkey $PKEY
on b1 ip neighbour add 198.18.9.9 lladdr "$(</run/lab/sys/a/class/net/early/address)" dev ib0
udpflood -c b1 -l 100 -r 1000000 -t 3600 198.18.9.9 >/dev/null &
flows_early() {
	(($(</run/lab/sys/a/class/net/early/statistics/rx_packets) > 0))
}
fault a command_us 2000
on a ip link set early up
eventually flows_early
fault a command_us 0
kill $!
on a ip link delete early

step "the parent cannot open its queues again"
stop_sm
fault a fail_verb create_cq count=0
fault a port1/pkeys 8002 8001 ffff
eventually shows a1 status 'state (hca-failed|sa-silent|joining)'
expect_attribute a1 carrier 0
fault a fail_verb none
