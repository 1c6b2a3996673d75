#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# $CLIENTS clients start to talk to one server at once, and all are served. Without
# an SRQ the server has seats for 64% of them, as by default for the benchmark's 200.
#
# clock: instructions
# timeout: 900
. tests/lib/scale.sh

: "${CLIENTS:=25}"
seats=$((SRQ ? CLIENTS : CLIENTS * 128 / 200))

cluster $((CLIENTS + 1))
load_driver max_nonsrq_conn_qp=$seats
cluster_up
before=$(counter h1 sa_requests)

step "all at once"
talk -1 -n 4
eventually talks_by_rc $((CLIENTS + seats)) -1

step "the cost"
expect_counter h1 sa_get_table -ge 1
expect_counter h1 sa_requests -le $((before + 16))
expect_statistic h1 rc_opened -eq "$CLIENTS"
expect_statistic h1 rc_accepted -le $seats
expect_counter h1 posted_bytes -le $((SRQ ? 20 << 20 : (4 << 20) + CLIENTS * (512 << 10)))
