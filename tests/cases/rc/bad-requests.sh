#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Bad private data is refused and counted, in either role. A flood of REQs from
# one port takes bounded memory, and others are served.
#
# clock: instructions
# connectx: backport
. tests/lib/faults.sh

FLOOD=200 LIMIT=128

# A plain message, whose receive MTU of 3 bytes cannot hold a header
spoil() {
	fault "$1" rules corrupt "match=$2" offset=4 data=00000003000000000000
}

DRIVER_OPTIONS=max_accepted_conns=$LIMIT partitioned_network connected server bad good
children server bad

step "in a REQ, also to a child"
spoil bad cm_req
raises statistic server rc_bad_private_data udpcheck -c bad -s server "${ip4[server]}"
raises statistic server1 rc_bad_private_data udpcheck -c bad1 -s server1 "${ip6[server1]}"
expect_counter server rc_qps -eq 0

step "in a REP"
spoil bad cm_rep
raises statistic server rc_bad_private_data udpcheck -c server -s bad "${ip4[bad]}"
eventually counter_is server rc_qps -eq 0
eventually counter_is bad rc_qps -eq 0
expect_counter server rc_rx_messages -eq 0
fault bad rules clear

# The sender believes in many QPNs at the server's port, and a rule mends the
# service ID of each REQ.
step "$FLOOD REQs from one port"
address=$(attribute server address)
qpn=${address:3:8}
fault bad rules corrupt match=cm_req offset=-127 "data=${qpn//:/}"
targets=()
for ((i = 1; i <= FLOOD; i++)); do
	targets+=("198.18.9.$i")
	printf 'neighbour add 198.18.9.%d dev ib0 lladdr 80:00:10:%02x%s\n' $i $i "${address:11}"
done >/run/lab/neighbours
on bad ip -batch /run/lab/neighbours
refusals=$(statistic server rc_refused)
udpflood -c bad -l 64 -n 1 "${targets[@]}"
eventually statistic_is server rc_refused -ge $((refusals + FLOOD - LIMIT))
eventually statistic_is server rc_accepted -eq $LIMIT
expect_counter server rc_qps -eq $LIMIT
expect_counter server posted_bytes -le $((LIMIT * 512 << 10))

step "another port is served while it goes on"
udpflood -c bad -l 64 -i 200 -t 3600 "${targets[@]}" >/dev/null &
tcpcheck -c good -s server -d both -b 256k "${ip4[server]}"
expect_statistic server rc_accepted -le $((LIMIT + 1))
kill $!
connect good server
