#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# No choice of addresses makes the table of peers slow, and a full one evicts.
#
# clock: instructions
# matrix: one
. tests/lib/invented-peers.sh

peers_of() {
	figure peers "$(on "$1" ipoibctl -o status)"
}

peers_is() {
	test "$(peers_of "$1")" "$2" "$3"
}

# cost OFFSET: of a packet to one of many peers that differ only there
cost() {
	local send=(manypeers -c a/ib0 -a "$(invented b 00)" -o "$1" -n 4000)

	"${send[@]}" -r 20000 >/dev/null
	field ns_each "$("${send[@]}")"
}

DRIVER_OPTIONS=max_send_buffer=1 network datagram a b c
reach a "${ip4[b]}"

step "addresses that differ in bytes 10 and 11 of the GID"
fault a rules drop match=sa
# The packets stay charged to the socket, which must not make it wait.
wmem=$(sysctl -n net.core.wmem_default)
sysctl -q net.core.wmem_default=$((64 << 20))
cost=$(cost 14)
sysctl -q net.core.wmem_default="$wmem"
expect_figure "the cost of a packet, in ns" "$cost" -lt 10000

step "those whose first packet was dropped expire too"
# No socket pays for an ARP reply.
target=$(attribute a address)
manypeers -c b/ib0 -a "$(invented c 00)" -o 14 -n 4000 -r 5000 -A "${ip4[a]}" -T "${target//:/}" \
	>/dev/null
expect_statistic a tx_backlog_full -ge 2000
put $PARAMETERS/conn_idle_time 1
eventually peers_is a -eq 0
put $PARAMETERS/conn_idle_time 120
unload_driver
fault a rules clear

step "5,000 ARP requests a second from new QPNs"
load_driver max_peers=1000
hosts_up connected a b c
target=$(attribute a address)
manypeers -c b/ib0 -a "$(invented b)" -n 65536 -k 0 -r 5000 -A "${ip4[a]}" -T "${target//:/}" \
	>/dev/null &
eventually logged "limit reached: peers"
for _ in {1..5}; do
	on c ip neighbour flush dev ib0
	pings c "${ip4[a]}" -W 0.2
	expect "the number of peers" "$(peers_of a)" -le 1010
	pause 0.1
done
expect_counter c rc_rx_messages -eq 5
expect_statistic a tx_table_full -eq 0
expect_logged 1 "limit reached: peers"
