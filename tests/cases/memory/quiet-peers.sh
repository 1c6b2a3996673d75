#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Without an SRQ, a peer that was never busy costs at most 512 KiB of buffers.
#
# srq: 0
# matrix: all
# cpus: 1
. tests/lib/common.sh

peers=(p{1..8})
network connected server "${peers[@]}"
for host in "${peers[@]}"; do
	connect "$host" server
	udpcheck -c "$host" -s server -e -n 20 -i 5 "${ip4[server]}" >/dev/null
done

expect_statistic server rc_accepted -ge ${#peers[@]}
expect_counter server rc_posted_bytes_max -le $((512 << 10))
# This covers both of a peer's connections, ours to it as well.
expect_counter server rc_posted_bytes -le $((${#peers[@]} * 512 << 10))
