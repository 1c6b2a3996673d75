#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Flows to a busy extended peer spread over connections and channels, each in
# order. A light peer and a plain peer cost one connection.
#
# cpus: 4
# connectx: 6.12
. tests/lib/offload.sh

# channels_busy HOST tx|rx: at least three have carried a MiB.
channels_busy() {
	on "$1" ethtool -S ib0 |
		awk "/ch[0-9]+_$2_bytes/ && \$2 > 2^20 { busy++; print } END { exit busy < 3 }"
}

# Whether four new flows, from random ports, have a channel each
four_flows_spread() {
	local before after channel

	before=$(on a ethtool -S ib0)
	tcpcheck -c a -s b -r -f 4 -b 64k "${ip4[b]}" >/dev/null || fail "the flows failed"
	after=$(on a ethtool -S ib0)
	for channel in ch{0..3}_tx_bytes; do
		(($(field "$channel" "$after") >= $(field "$channel" "$before") + 65536)) || return
	done
}

network connected a b plain
make_plain plain
connect a b

step "light traffic"
udpcheck -c a -s b -e -f 32 -n 4 -i 250 "${ip4[b]}"
expect_statistic a rc_opened -eq 1
expect_statistic b rc_opened -eq 1

step "heavy traffic moves the flows, and none is reordered"
spawn a udpcheck -c a -s b -f 32 -n 0 -i 10 -L -1 -R /run/lab/numbered "${ip4[b]}"
numbered=$!
eventually test -e /run/lab/numbered
spawn a tcpcheck -c a -s b -f 32 -b 0 "${ip4[b]}"
bulk=$!
eventually statistic_is a rc_opened -eq 4
eventually channels_busy a tx
eventually channels_busy b rx
kill $bulk
wait $bulk
kill $numbered
wait $numbered

# A hash would succeed one time in eleven. Dealing fails about one time in ten, when a flow
# meets an earlier one's entry in the table.
step "flows are dealt out, not hashed"
spread=0
for _ in {1..16}; do
	if four_flows_spread; then spread=$((spread + 1)); fi
done
expect "the number of even spreads in 16" $spread -ge 8

step "a plain peer"
connect a plain
tcpcheck -c a -s plain -f 32 -b 512k "${ip4[plain]}"
expect_statistic plain rc_accepted -eq 1
