#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# All children of a port with many pods get a connection to one server.
#
# clock: instructions
# srq: 1
# matrix: one
. tests/lib/crowd.sh

COUNT=140

HCA_OPTIONS=dma=virtual DRIVER_OPTIONS=recv_queue_size=16 network connected server pods
crowd pods $COUNT
aim_crowd pods $COUNT "$(attribute server address)"
eventually crowd_connects pods $COUNT
eventually statistic_is server rc_accepted -eq $COUNT
expect_statistic server rc_refused -eq 0
