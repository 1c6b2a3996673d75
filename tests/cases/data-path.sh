#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Work is batched, and batching never strands a packet. How much gathers into a
# batch must not depend on the host machine's load, so time is counted in instructions.
#
# cpus: 1
# clock: instructions
. tests/lib/common.sh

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

DRIVER_OPTIONS=use_extension=0 network connected a b
connect a b

step "a lone large packet is released on an idle link"
spawn a bash -c "exec >/dev/udp/${ip4[b]}/9; head -c 4000 /dev/zero; exec sleep 600"
eventually counter_is b rc_rx_bytes -ge 4000
eventually sockets_are_empty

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
