#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# With slow firmware, a thousand connections that end at once do not hold up a new peer.
# As many that begin hold up no other HCA, and a new peer on theirs is served by UD
# meanwhile. Link-down with as many is quick, and their CQs are freed.
#
# clock: instructions
# srq: 1
# matrix: one
. tests/lib/invented-peers.sh

COUNT=1000

network connected a b c d
mend_requests a b
cqs=$(counter b cqs)
knock a b $COUNT -r 2000
eventually statistic_is a rc_opened -eq $COUNT
expect_counter b cqs -gt "$cqs"

step "they end"
fault a command_us 2000
on a ethtool -K ib0 rx off
eventually counter_is a rc_qps -lt $COUNT
# Each of the eight commands for a pair of connections waits for two others.
expect_figure "the first ping, in us" "$(first_ping_us c a)" -lt 100000
expect_counter c rc_rx_messages -eq 1
expect_counter a rc_qps -gt $((COUNT / 2))
expect_counter a commands_waiting_max -le 6
fault a command_us 0
eventually counter_is a rc_qps -eq 2
eventually counter_is b cqs -eq "$cqs"

step "they begin, and one that they must not hold up is on another HCA"
fault a command_us 2000
knock a b $COUNT
expect_figure "the first ping, in us" "$(first_ping_us d c)" -lt 20000
expect_counter a commands_waiting_max -le 6
expect_counter a rc_qps -lt $((COUNT / 2))
fault a command_us 0
eventually statistic_is a rc_opened -eq $((COUNT + 1))

step "the link goes down"
fault a command_us 100
start=$(now_ms)
on a ip link set ib0 down
expect_figure "link-down, in ms" $(($(now_ms) - start)) -lt 1000
expect_counter a rc_qps -eq 0

step "a peer whose REQ is behind a thousand others is served"
on a ip link set ib0 up
wait_for_hosts a
fault a command_us 0
eventually counter_is b rc_qps -eq 0
fault b command_us 2000
requests=$(counter a cm_req)
knock a b $COUNT
eventually counter_is a cm_req -ge $((requests + COUNT))
# Each direction waits two seconds for its connection, and then uses UD.
expect_figure "the first ping, in us" "$(first_ping_us d b)" -lt 4500000
expect_counter b commands_waiting_max -le 8
fault b command_us 0
connect d b
