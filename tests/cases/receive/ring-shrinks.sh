#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A connection's own ring grows in a burst, and shrinks again under light traffic.
#
# srq: 0
# clock: instructions
# timeout: 1800
# matrix: one
. tests/lib/common.sh

# The ring halves once a minute.
DEADLINE=600

has_shrunk() {
	on a ping -nq -c 20 -i 0.5 "${ip4[b]}"
	counter_is b rc_posted_bytes -le "$before"
}

network connected a b
connect a b
before=$(counter b rc_posted_bytes)
udpflood -c a -n 2000 -l 100 "${ip4[b]}"
expect_counter b rc_posted_bytes -ge $((2 * before))
eventually has_shrunk
exchange rc a b
