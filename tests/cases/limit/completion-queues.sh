#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A connection for which no CQ has room falls back to UD, and the limit is named.
#
# clock: instructions
# srq: 1
# matrix: one
. tests/lib/report.sh

start_fabric
# That is enough for the UD QP, but not for an SRQ.
add_hca a max_cqe=1400
add_hca b
start_sm
load_driver recv_queue_size=1024
hosts_up connected a b

reach a "${ip4[b]}"
eventually logged 'limit reached: completion-queues'
carried b ud_rx $((1 << 18)) tcpcheck -c a -s b -b 256k "${ip4[b]}"
expect_logged 1 'limit reached: completion-queues'
