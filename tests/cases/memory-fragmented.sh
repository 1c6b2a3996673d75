#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Single pages are enough. Only the debug kernel can make allocations fail.
#
# kernels: debug
. tests/lib/faults.sh

FAIL=/sys/kernel/debug/fail_page_alloc

# Every allocation of two pages or more fails, if the driver is among its callers.
fragment_memory() {
	local size start

	read -r _ size _ _ _ start _ < <(grep '^ib_ipoib ' /proc/modules)
	put $FAIL/require-start "$start"
	put $FAIL/require-end "$(printf %#x $((start + size)))"
	put $FAIL/stacktrace-depth 32
	put $FAIL/ignore-gfp-wait N
	put $FAIL/ignore-gfp-highmem N
	put $FAIL/min-order 1
	put $FAIL/verbose 0
	put $FAIL/times 1000000
	put $FAIL/probability 100
}

mend_memory() {
	put $FAIL/probability 0
	put $FAIL/require-start 0
	put $FAIL/require-end 0xffffffffffffffff
}

network connected a b
fragment_memory
tcpcheck -c a -s b -d both -b 512k "${ip4[b]}"
udpcheck -c a -s b -e -n 2 -l 60000 "${ip6[b]}"
expect "the number of failures still to come" "$(<$FAIL/times)" -lt 1000000
mend_memory
connect a b
