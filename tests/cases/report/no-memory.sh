#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Packets that are dropped for want of memory are counted, in both directions.
#
# kernels: debug
# clock: instructions
# matrix: one
. tests/lib/faults.sh

# failing KIND COMMAND...: the driver's atomic allocations of that kind fail meanwhile.
failing() {
	local dir=/sys/kernel/debug/$1 size start

	read -r _ size _ _ _ start _ < <(grep '^ib_ipoib ' /proc/modules)
	put "$dir/require-start" "$start"
	put "$dir/require-end" "$(printf %#x $((start + size)))"
	put "$dir/reject-start" 0
	put "$dir/reject-end" 0
	put "$dir/stacktrace-depth" 32
	put "$dir/ignore-gfp-wait" Y
	put "$dir/task-filter" N
	put "$dir/interval" 1
	put "$dir/verbose" 0
	put "$dir/times" 1000000
	put "$dir/probability" 100
	"${@:2}"
	put "$dir/probability" 0
	put "$dir/require-start" 0
	put "$dir/require-end" 0xffffffffffffffff
}

# counted HOST tx|rx
counted() {
	local all

	all=$(on "$1" ethtool -S ib0)
	expect "$2_no_memory of host $1" "$(field "$2_no_memory" "$all")" -gt 0
	expect "$2_dropped of host $1" "$(field "$2_dropped" "$all")" -ge \
		"$(field "$2_no_memory" "$all")"
}

# The pool's free pages last for a while.
flood_is_dropped() {
	udpflood -c a -n 2000 -l 200 "${ip4[b]}" && statistic_is b rx_no_memory -gt 0
}

network connected a b
connect a b
on b ip address add 239.1.2.3 dev ib0 autojoin
eventually hears_group a b 239.1.2.3
expect_statistic a tx_no_memory -eq 0
expect_statistic b rx_no_memory -eq 0

step "there is no memory for a multicast packet's fragments"
failing failslab udpflood -c a/ib0 -n 4 -l 8000 239.1.2.3
counted a tx

step "a reader that has stopped keeps the pool's pages, and there are no new ones"
spawn b udpcheck -s b -p 9 -n 0 -R /run/lab/listening "${ip4[b]}"
reader=$!
eventually test -e /run/lab/listening
kill -STOP $reader
put /sys/kernel/debug/fail_page_alloc/min-order 0
failing fail_page_alloc eventually flood_is_dropped
counted b rx
stop_processes "$sm_pid"

exchange rc a b
