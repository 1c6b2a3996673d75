#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Work is batched, and batching never strands a packet. How much gathers into a
# batch must not depend on the host machine's load, so time is counted in instructions.
# The other CPUs stay offline: a qdisc makes batches only if there can be several queues.
#
# clock: instructions
. tests/lib/faults.sh

declare -A mark

remember() {
	local name

	for name in "${@:2}"; do
		mark[$name]=$(counter "$1" "$name")
	done
}

# fewer HCA A B: since "remember", counter A has grown by less than half of B.
fewer() {
	expect "$2 of HCA $1" $(($(counter "$1" "$2") - ${mark[$2]})) \
		-lt $((($(counter "$1" "$3") - ${mark[$3]}) / 2))
}

# Unsent bytes stay charged to their socket.
# shellcheck disable=SC2016
sockets_are_empty() {
	on a awk 'NR > 1 { n++; if ($5 !~ /^0+:/) exit 1 } END { if (!n) exit 1 }' /proc/net/udp
}

# batch_ends_with COMMAND...: the qdisc hands over four packets for b, each with the
# promise of more, and then the command's packet. Nothing follows to ring the doorbell.
batch_ends_with() {
	remember a doorbells send_wrs
	remember b rc_rx_messages
	udpflood -c a -n 4 "${ip4[b]}"
	"$@"
	pause 1
	expect_counter b rc_rx_messages -ge $((mark[rc_rx_messages] + 4))
	expect "the number of doorbells" $(($(counter a doorbells) - mark[doorbells])) \
		-lt $(($(counter a send_wrs) - mark[send_wrs]))
}

DRIVER_OPTIONS=use_extension=0 network connected a b
# Neither ARP nor IPv6 may add a packet of its own to a batch.
know a b
know b a
on a sysctl -q net.ipv6.conf.ib0.disable_ipv6=1
connect a b

step "a lone large packet is released on an idle link"
spawn a bash -c "exec >/dev/udp/${ip4[b]}/9; head -c 4000 /dev/zero; exec sleep 600"
eventually counter_is b rc_rx_bytes -ge 4000
eventually sockets_are_empty

step "a batch leaves, whether its last packet goes the same way, another way or nowhere"
on a tc qdisc add dev ib0 root netem slot 500ms
batch_ends_with udpflood -c a -n 1 "${ip4[b]}"
expect_counter b rc_rx_messages -ge $((mark[rc_rx_messages] + 5))
batch_ends_with udpflood -c a/ib0 -n 1 255.255.255.255
batch_ends_with sendframe -c a/ib0 -a "$(attribute b address)" -P 0x88b5 -l 100
expect_statistic a tx_bad_ethertype -eq 1
on a tc qdisc delete dev ib0 root

step "small packets are signalled selectively"
remember a send_wrs send_completions
udpcheck -c a -s b -e -n 200 "${ip4[b]}"
fewer a send_completions send_wrs

step "segments share a doorbell, buffers a post, and GRO merges them again"
on a ip link set ib0 mtu 2044
remember a send_wrs doorbells
remember b recv_wrs recv_posts rc_rx_messages
segments=$(field TcpInSegs "$(on b nstat -asz TcpInSegs)")
tcpcheck -c a -s b -b 4m "${ip4[b]}"
fewer a doorbells send_wrs
fewer b recv_posts recv_wrs
expect "the number of segments that b's stack saw" \
	$(($(field TcpInSegs "$(on b nstat -asz TcpInSegs)") - segments)) \
	-lt $(($(counter b rc_rx_messages) - mark[rc_rx_messages]))
