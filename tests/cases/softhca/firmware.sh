#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The software HCA's slow commands, limits, sizes and mlx5's fatal error. The
# cases are in tests/softhca/check/firmware.c.
#
# srq: 1
# clock: instructions
. tests/lib/common.sh
. tests/softhca/check/lib.sh

start_fabric
add_hca a
add_hca mlx4 ud_wqe=mlx4 max_send_wqe=512 tso=1 steering=1
add_hca full steering=2
start_checks a mlx4 full

step "commands take their time, one after another"
begin a idle
fault a command_us 20000
counts commands 4 'commands_queue keep'
fault a command_us 0
expect_counter a commands_waiting_max -eq 4
check a idle

step "a datagram that is too long"
fault a max_datagram 1000
counts datagrams_refused 1 datagram_limit
check a rc_message
fault a max_datagram 0

step "descriptors and flow steering"
begin mlx4 mlx4_descriptors
expect_counter mlx4 ud_wqe_bytes -eq 512
check mlx4 idle
begin mlx4 steering_offered
expect_counter mlx4 ud_wqe_bytes -eq 128
expect_counter mlx4 netif_qps -eq 2
check mlx4 idle
expect_counter mlx4 netif_qps -eq 0
check full steering_refused

step "the memory of queues, and the interrupts of each vector"
sends=8 receives=7
[ "$PROFILE" = mellanox ] || sends=6 receives=6
bytes=$((2 * sends * 256 + receives * 64 + 2 * 64 * 64))
counts queue_bytes $bytes 'idle keep'
counts queue_bytes -$bytes idle
counts vector3_interrupts 1 interrupt_on_vector_3
expect_counter a vector0_interrupts -eq 0

step "a fatal error as mlx5 has it"
begin a before_death
fault a fatal 2
check a after_mlx5_death
begin full before_death_srq
fault full fatal 2
check full after_mlx5_death
remove_hca a
remove_hca full
rmmod softhca_check
