#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The software HCA's link has a rate and a delay, its interrupts can be late, and an RC
# message holds its receive buffer from its first packet on.
# The cases are in tests/softhca/check/link.c.
#
# srq: 1
# clock: instructions
. tests/lib/common.sh
. tests/softhca/check/lib.sh

start_fabric
add_hca a tso=1
start_checks a

step "a link of 1 Mb/s"
refused 'Invalid argument' fault a rate_mbps fast
fault a rate_mbps 1
counts retries 0 paced_message
check a paced_turns paced_rnr
counts tso_sends 1 paced_segments
fault a rules drop match=rc count=2
counts retries 2 srq_message
fault a rules drop match=ack count=1
counts drop_psn 1 rc_message

step "the rate can go, and so can a QP, while messages wait"
begin a fill_link
fault a rate_mbps 0
check a link_drains
fault a rate_mbps 1
check a fill_link
fault a rate_mbps 0

step "a delay, late interrupts, and both on a link with a rate"
refused 'Invalid argument' fault a delay_us 50001
refused 'Invalid argument' fault a irq_delay_us soon
fault a delay_us 20000
counts retries 0 distant_messages
check a distant_datagram distant_rnr
fault a delay_us 0
fault a irq_delay_us 10000
check a late_interrupt
fault a delay_us 20000
fault a rate_mbps 1
counts retries 0 paced_distant_late
for file in rate_mbps delay_us irq_delay_us; do
	fault a $file 0
done

step "endless RNR retries back off, unless they are to be exact"
before=$(counter a rnr_naks_sent)
check a slow_receiver
expect_counter a rnr_naks_sent -lt $((before + 20))
fault a exact_rnr 1
check a slow_receiver
expect_counter a rnr_naks_sent -gt $((before + 300))
fault a exact_rnr 0
fault a long_rnr 1
counts rnr_naks_sent 1 slow_receiver
fault a long_rnr 0

step "a retransmission completes a message that was cut"
fault a rules cut match=rc count=1
counts rule_hits 0 interrupt
counts retries 1 srq_message
expect_counter a held_buffers -eq 0

step "a sender dies in the middle of a message"
fault a rules cut match=rc
begin a cut_off
expect_counter a held_buffers -eq 1
check a held_is_flushed
for ending in held_is_flushed held_is_lost; do
	begin a cut_off_srq
	expect_counter a held_buffers -eq 1
	expect_counter a srq_posted_bytes -eq 8192
	begin a $ending
	expect_counter a held_buffers -eq 0
	check a idle
done
rmmod softhca_check
