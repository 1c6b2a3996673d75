#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The software HCA behaves as its profile's real adapters do, and reports each
# breach of the verbs contract. The cases are in tests/softhca/check.
#
# srq: 1
# cpus: 1
. tests/lib/common.sh
. tests/softhca/check/lib.sh

# breach CASE MESSAGE
breach() {
	check lax "$1"
	expect_counter lax violations -eq $((++breaches))
	logged "lax tolerates: [^"$'\n'"]*$2" || fail "case $1 did not log '$2'"
}

start_fabric
add_hca a
add_hca odd dma=bounce last_wqe=never spurious=1 verb_delay_us=100
add_hca lax lenient=1 dma=iommu
start_checks a odd lax

step "what the contract allows"
check a rc_message ud_message limits qpn_reuse slots_follow_polling flush_unsignalled \
	flush_before_rts last_wqe srq_order_and_limit interrupt arm_when_not_empty late_read \
	rnr_forever rc_oversize ud_oversize multicast csum_ignored csum_ignored_on_rc \
	descriptor_size attach_refusals reuse_refilled
check odd no_last_wqe spurious_interrupt missing_syncs
[ "$PROFILE" != mellanox ] || check a moderation multicast_blocked csum_honoured
counts rnr_naks_received 4 rnr_exhausted
counts retries 2 retries_exhausted
counts drop_qkey 1 wrong_qkey
counts drop_pkey 1 wrong_pkey

step "RC hides lost and repeated packets"
fault a rules drop match=rc count=2
counts retries 2 rc_message
fault a rules drop match=ack count=1
counts drop_psn 1 rc_message
fault a rules duplicate match=rc dir=rx count=3
counts drop_psn 3 rc_message

step "faults"
fault a swallow_irq 1
counts interrupts_swallowed 1 lost_interrupt
fault a stall_rx 1
counts drop_no_buffer 1 undelivered
fault a stall_rx 0
for ((nth = 1; ; nth++)); do
	fault a fail_verb any nth=$nth
	put $RUN "a $PROFILE srq_message" 2>/dev/null && break
	expect "the number of failed calls" "$(<$SOFTHCA/a/fail_verb)" -eq 1
	expect_released a
done
# A PD, an AH, two CQs, an SRQ, two QPs and six changes of state
expect "the first call that is not reached" $nth -eq 14
expect "the number of failed calls" "$(<$SOFTHCA/a/fail_verb)" -eq 0
fault a fail_verb none

step "breaches"
breaches=0
breach zero_length_sge 'zero-length SGE'
breach wrong_lkey 'wrong lkey'
breach chain_fails_midway '3 SGEs posted'
breach send_before_rts 'before RTS'
breach receive_in_reset 'in RESET'
breach reset_to_error 'illegal move'
breach cq_overflow 'overflow of a CQ'
breach destroy_unpolled 'on an SRQ destroyed with 1 unpolled'
breach ah_destroyed_early 'address handle destroyed'
breach ud_over_mtu 'send of 8192 bytes exceeds'
breach send_after_unmap 'not mapped for sending'
breach wrong_direction 'not mapped for sending'
# The debug kernel's own DMA checks would report this one too.
[ "$LAB_KERNEL" = debug ] || breach wrong_unmap 'DMA unmap of 4096 bytes'
if [ "$PROFILE" = mellanox ]; then
	breach never_signal 'full of unsignalled sends'
	breach too_much_inline 'more inline data'
else
	breach reuse_underfilled 'reused with 15 receives'
fi
rmmod softhca_check
