#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A REQ counts for the partition in its header, whichever its body names.
#
# clock: instructions
# matrix: one
. tests/lib/invented-peers.sh

partitioned_network connected server stranger member
children server member

know stranger server1
fault stranger rules corrupt match=cm_req offset=-92 "data=${PKEY#0x}"
udpflood -c stranger -n 1 "${ip4[server1]}" >/dev/null
eventually statistic_is server1 rc_refused -ge 1
expect_counter server cm_rep -eq 0
expect_counter server rc_qps -eq 0

connect member1 server1
