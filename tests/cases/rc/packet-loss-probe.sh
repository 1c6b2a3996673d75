#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The byte limit does not hold back every message after a lost one. The peer sees the
# gap, so the sender need not wait for its ACK time-out.
#
# clock: instructions
# matrix: one
. tests/lib/faults.sh

# lose_first_of_three BYTES
lose_first_of_three() {
	fault a rules drop match=rc count=1
	raises counter b drop_psn udpcheck -c a -s b -n 3 -l "$1" "${ip4[b]}"
}

network connected a b
connect a b

step "short packets follow at once"
keeps statistic a tx_stalls lose_first_of_three 1400

step "a long one follows when the ring has stalled"
raises statistic a tx_stalls lose_first_of_three 60000
