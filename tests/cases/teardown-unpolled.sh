#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The link goes down while completions lie unpolled. Only a drain brings their
# buffers back; under ordinary traffic, NAPI may get there first by luck.
#
# kernels: 6.12
# profiles: mellanox
# srq: 1
. tests/lib/common.sh

network connected a b
connect a b

polled=$(statistic a rc_rx_packets)
fault a swallow_irq 1000000
before=$(counter a rc_rx_messages)
udpflood -c b -n 4 -l 4000 "${ip4[a]}"
eventually counter_is a rc_rx_messages -ge $((before + 4))

on a ip link set ib0 down
expect_statistic a rc_rx_packets -ge $((polled + 4))
expect_statistic a drain_timeouts -eq 0
expect_counter a rc_qps -eq 0
expect_counter a posted_bytes -eq 0
