#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# At a limit, old connections make room for new peers, and lose nothing.
#
# clock: instructions
# matrix: one
# srq: 0
# connectx: backport
. tests/lib/faults.sh

clients=(c{1..5})

# served CLIENT: by RC from its first packet on
served() {
	carried server rc_rx $((8 * 16000)) \
		udpcheck -c "$1" -s server -n 8 -l 16000 "${ip6[server]}"
}

# Memory comes back only when its owner has gone, and until then UD serves.
arrives_by_rc() {
	local before

	before=$(counter "$1" rc_tx_messages)
	udpcheck -c "$1" -s server -n 1 "${ip4[server]}" || fail "$1 was not served"
	counter_is "$1" rc_tx_messages -gt "$before"
}

# make_plain CLIENT: the server finds no extension in its REQs.
make_plain() {
	fault "$1" rules corrupt match=cm_req offset=12 data=00
}

DRIVER_OPTIONS=max_nonsrq_conn_qp=2 network connected server "${clients[@]}"

step "five clients in turn, with two seats"
for host in "${clients[@]}"; do
	served "$host"
	expect_statistic server rc_accepted -le 2
	pause 1.5
done
expect_statistic server rc_evicted -eq 3

step "the least recently used goes"
served c4
pause 1.5
served c1
keeps counter c4 cm_req served c4

step "busy peers keep their seats against one that can use UD"
watch c1 server "${ip4[server]}" -O
watch c4 server "${ip4[server]}" -O
keeps statistic server rc_evicted \
	carried c2 ud_tx $((16 * 1400)) udpcheck -c c2 -s server -n 16 -l 1400 "${ip4[server]}"

step "which is served in both directions all the same"
tcpcheck -c c2 -s server -d both -b 128k "${ip4[server]}"
expect_statistic server rc_accepted -le 2

step "they give one up to a plain peer, which may not"
make_plain c3
raises statistic server rc_evicted udpcheck -c c3 -s server -n 8 -l 16000 "${ip4[server]}"
expect_statistic c3 rc_fallbacks -eq 0
pause 1
unwatch c1 server
unwatch c4 server

step "plain clients in turn, with memory for two"
unload_driver
load_driver max_receive_buffer=1 use_extension=0
hosts_up connected server "${clients[@]}"
for host in "${clients[@]}"; do
	pause 1.5
	eventually arrives_by_rc "$host"
	expect_counter server rc_posted_bytes -le $((1 << 20))
done
expect_statistic server rc_evicted -ge 3
