#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Only a connection that needs the send ring of "ethtool -G" has it, and only
# for as long. Changing rings loses and reorders nothing.
#
# cpus: 1
# clock: instructions
# memory: 4096
# matrix: one
# srq: 1
. tests/lib/invented-peers.sh

# A large ring takes more of the HCA's queues than this, and all others here take less.
LARGE=$((3 << 20))

queues_shrunk_from() {
	counter_is a queue_bytes -le $(($1 - LARGE))
}

network connected a b c
on a ethtool -G ib0 tx 8192
connect a b
before=$(counter a queue_bytes)
connect a c
expect_figure "the queues of a quiet pair" $(($(counter a queue_bytes) - before)) -lt $((256 << 10))

step "a full ring grows"
before=$(counter a queue_bytes)
watch a b
fault a rate_mbps 5
udpcheck -c a -s b -e -f 200 -n 0 -l 100 "${ip4[b]}" >/run/lab/burst &
burst=$!
eventually counter_is a queue_bytes -ge $((before + LARGE))
eventually counter_is a rc_qps -eq 4
kill $burst
wait $burst || fail "$(</run/lab/burst)"
expect_statistic a rc_connects -eq 3

step "and shrinks"
start=$(now_ms)
eventually queues_shrunk_from "$(counter a queue_bytes)"
expect_figure "the time until it shrank, in ms" $(($(now_ms) - start)) -lt 12000
unwatch a b
expect_statistic a rc_connects -eq 4
expect_statistic a rc_fallbacks -eq 0

step "sixteen at most"
mend_requests a c
keep_knocking a c 18 9000
eventually logged "limit reached: large-rings"
kill $!
eventually statistic_is a rc_connects -eq $((4 + 18 + 16))
shows a peers "limit reached: large-rings"

step "2,000 peers"
fault a rate_mbps 0
knock a c 2000 -r 2000
eventually statistic_is a rc_opened -eq 2002
