#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# nftables, tc, BPF, generic XDP, tcpdump and sockets see TCP, trains and tunnels in the
# same form under Debian's driver and under ours, with GRO on and off.
#
# kernels: 6.12 6.1
# profiles: mellanox
# srq: 1
# matrix: one
# clock: instructions
# timeout: 1800
. tests/lib/common.sh

for driver in debian ours; do
	use-driver $driver
	LAB_DRIVER=$driver bash tests/differential/observers /run/$driver.observed
	cp /run/$driver.observed /out
done

diff -u /run/{debian,ours}.observed || fail "the drivers differ"
for observer in nftables tc tc-BPF tcpdump; do
	grep -q "^GRO on, TCP: $observer joined" /run/ours.observed ||
		fail "$observer is blind to joined packets"
done
step "$(wc -l </run/ours.observed) results compared"
