#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A peer with a connection is not evicted, so the table of peers may outgrow max_peers,
# but only by a fixed number.
#
# clock: instructions
# matrix: one
# srq: 1
. tests/lib/invented-peers.sh

LIMIT=8
EXTRA=1024

HCA_OPTIONS=dma=virtual DRIVER_OPTIONS=max_peers=$LIMIT network connected a b
mend_requests a b
knock a b $((EXTRA + 200)) -r 1000
expect_statistic a tx_table_full -gt 0
expect_statistic a peers -eq $((LIMIT + EXTRA))
