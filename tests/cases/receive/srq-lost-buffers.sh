#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A QP that cannot be drained takes its buffer with it. The SRQ gets new ones.
#
# profiles: mellanox
# srq: 1
# clock: instructions
# matrix: one
. tests/lib/crowd.sh

DEAD=8

DRIVER_OPTIONS=recv_queue_size=4 network connected server dead client
connect client server
crowd dead $DEAD
aim_crowd dead $DEAD "$(attribute server address)"
eventually crowd_connects dead $DEAD
die_in_mid_message dead
eventually counter_is server held_buffers -ge 4

fault server fail_verb modify_qp count=0
on server ipoibctl reset gid "$(gid dead)" dev ib0
eventually statistic_is server drain_timeouts -eq $DEAD
fault server fail_verb none
all_pings_return client server
expect_statistic client rc_connects -eq 1

step "on an HCA without the limit event, nothing but the loss makes the driver post more"
unload_driver
fault dead rules clear
fault server fail_verb modify_srq count=0
on dead sysctl -q net.ipv6.conf.default.disable_ipv6=0
load_driver
hosts_up connected server client dead
connect client server
connect dead server
posted=$(counter server srq_posted_bytes)
fault server fail_verb modify_qp count=0
fault dead rules drop match=cm dir=both
on server ipoibctl reset gid "$(gid dead)" dev ib0
eventually statistic_is server drain_timeouts -gt 0
eventually counter_is server srq_posted_bytes -gt "$posted"
fault server fail_verb none
