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
eventually statistic_is a rc_opened -gt 1
eventually channels_busy a tx
eventually channels_busy b rx
expect_statistic a rc_opened -le 4
kill $bulk
wait $bulk
kill $numbered
wait $numbered

step "a plain peer"
connect a plain
tcpcheck -c a -s plain -f 32 -b 512k "${ip4[plain]}"
expect_statistic plain rc_accepted -eq 1
