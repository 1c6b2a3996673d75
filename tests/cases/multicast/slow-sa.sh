#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# An SA that does not answer gets one join at a time, and all of them in the end.
#
# clock: instructions
# matrix: one
# srq: 1
. tests/lib/report.sh

GROUPS_WANTED=16

all_joined() {
	(($(entry a groups '::f01:1.* state joined full' | wc -l) == GROUPS_WANTED))
}

network connected a
pause 2

fault a rules drop match=sa_mcast
for ((i = 1; i <= GROUPS_WANTED; i++)); do
	echo "address add 239.1.1.$i/32 dev ib0 autojoin"
done | on a ip -batch -
eventually shows a groups 'error "the subnet manager does not answer"'

# ib_sa sends each join eleven times, in three seconds.
pause 4
before=$(counter a sa_mcast)
pause 30
expect "the number of requests in 30 s" $(($(counter a sa_mcast) - before)) -le $((11 * 11))
expect_attribute a carrier 1

fault a rules clear
eventually all_joined
