#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A peer's outage teaches the stack no path MTU, whatever was being sent. One that stays
# without a connection for a minute does.
#
# clock: instructions
# matrix: one
# connectx: 6.12
. tests/lib/report.sh

expect_no_path_mtu() {
	local address

	for address in "${ip4[b]}" "${ip6[b]}"; do
		! has_path_mtu a "$address" || fail "a has learnt: $(on a ip route get "$address")"
	done
}

large_ping() {
	pings a "$1" -M 'do' -s 60000 -W 0.1
}

learns_by_ping() {
	large_ping "${ip4[b]}" || has_path_mtu a "${ip4[b]}" 2044
}

# A plain connection has the checksums finished before packets wait for it.
DRIVER_OPTIONS=use_extension=0 network connected a b
know a b
know b a
connect a b

step "the peer hangs under TCP and pings"
for address in "${ip4[b]}" "${ip6[b]}"; do
	spawn a ping -nq -i 0.2 -M 'do' -s 60000 "$address" >/dev/null
	pingers+=($!)
done
start_stream a b
fault b hung 1
eventually statistic_is a peers_fallback -eq 1
eventually statistic_is a tx_too_big -gt 1
fault b hung 0
connect a b
stop_stream
kill "${pingers[@]}"
expect_no_path_mtu
eventually large_ping "${ip4[b]}"

step "TCP with finished checksums gets through by datagrams meanwhile"
on a ethtool -K ib0 tx off >/dev/null
fault a rules drop match=cm_req
on a ipoibctl reset "${ip4[b]}"
too_big=$(statistic a tx_too_big)
for address in "${ip4[b]}" "${ip6[b]}"; do
	carried a ud_tx 1000000 tcpcheck -c a -s b -b 1m "$address"
done
expect_statistic a tx_too_big -eq "$too_big"
expect_no_path_mtu

step "the connection stays away"
DEADLINE=120 eventually learns_by_ping
