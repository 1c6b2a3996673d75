#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# While there is room, one port may have any number of connections, as its many
# children need. When there is none, it gives way to other ports, busy as it is.
#
# cpus: 1
# clock: instructions
# srq: 1
# matrix: one
. tests/lib/invented-peers.sh

COUNT=140

network connected server pods other
mend_requests pods server
keep_knocking pods server $COUNT 1000
eventually statistic_is server rc_accepted -eq $COUNT
expect_statistic server rc_refused -eq 0
expect_logged 0 "limit reached"

step "the table is full"
put $PARAMETERS/max_accepted_conns $COUNT
carried server rc_rx $((8 * 16000)) udpcheck -c other -s server -n 8 -l 16000 "${ip4[server]}"
watch other server
expect_statistic server rc_evicted -eq 1
expect_logged 1 "limit reached: accepted-connections"
expect_logged 1 "limit reached: port-connections"

step "the port cannot take its seat back"
eventually statistic_is server rc_refused -ge 2
expect_statistic server rc_evicted -eq 1
expect_statistic server rc_accepted -eq $COUNT
unwatch other server
