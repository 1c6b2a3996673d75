#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Single pages are enough. Only the debug kernel can make allocations fail, but every
# kernel can show who asks for more than a page in one piece and cannot wait for it.
#
# kernels: 6.1 6.12 debug
# connectx: backport
. tests/lib/offload.sh

FAIL=/sys/kernel/debug/fail_page_alloc
TRACING=/sys/kernel/tracing

# Every allocation of four pages or more fails, if the driver is among its callers.
# Two must be allowed, since KASAN's red zones make a one-page object take that much.
fragment_memory() {
	local size start

	[ "$LAB_KERNEL" = debug ] || return 0
	read -r _ size _ _ _ start _ < <(grep '^ib_ipoib ' /proc/modules)
	put $FAIL/require-start "$start"
	put $FAIL/require-end "$(printf %#x $((start + size)))"
	put $FAIL/stacktrace-depth 32
	put $FAIL/ignore-gfp-wait N
	put $FAIL/ignore-gfp-highmem N
	put $FAIL/min-order 2
	put $FAIL/verbose 0
	put $FAIL/times 1000000
	put $FAIL/probability 100
}

mend_memory() {
	[ "$LAB_KERNEL" = debug ] || return 0
	put $FAIL/probability 0
	put $FAIL/require-start 0
	put $FAIL/require-end 0xffffffffffffffff
}

# in_single_pages COMMAND...
in_single_pages() {
	local large

	put $TRACING/trace
	put $TRACING/events/kmem/kmalloc/enable 1
	fragment_memory
	"$@"
	mend_memory
	put $TRACING/events/kmem/kmalloc/enable 0
	large=$(sed -n '/GFP_ATOMIC/ { s/.*kmalloc: //p; q }' $TRACING/trace)
	expect "the first large atomic allocation" "$large" = ''
}

# traffic A B
traffic() {
	tcpcheck -c "$1" -s "$2" -d both -b 512k "${ip4[$2]}"
	udpcheck -c "$1" -s "$2" -e -n 2 -l 60000 "${ip6[$2]}"
}

# The pages of a file can change under the driver, which matters to a checksum.
# send_file A B
send_file() {
	local address

	for address in "${ip4[$2]}" "${ip6[$2]}"; do
		carried "$2" rc_rx $((1 << 20)) tcpcheck -c "$1" -s "$2" -z -b 1m "$address"
	done
}

mount -t tracefs tracefs $TRACING
put $TRACING/events/kmem/kmalloc/filter "bytes_req > $(getconf PAGESIZE)"
network connected a b c
make_plain c
expect_attribute a mtu 65520

step "a new connection to an extended peer"
in_single_pages traffic a b
[ "$LAB_KERNEL" != debug ] ||
	expect "the number of failures still to come" "$(<$FAIL/times)" -lt 1000000
connect a b
in_single_pages send_file a b

step "a plain peer, for which the driver computes checksums"
connect a c
expect_statistic c rc_extended -eq 0
in_single_pages traffic a c
in_single_pages send_file a c
for host in a b c; do
	expect_statistic $host tx_no_memory -eq 0
done

put $TRACING/events/kmem/kmalloc/filter 0
umount $TRACING
