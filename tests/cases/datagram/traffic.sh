#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Datagram mode is the default, and uses the offloads that the HCA has.
#
# srq: 1
# matrix: all
# cpus: 1
# connectx: 6.12
# kernels: 5.10 6.1 6.12
. tests/lib/common.sh

# offloaded OPERATOR: compare the HCA's use of each offload during an exchange with 0.
offloaded() {
	local checksums segmented

	checksums=$(counter a csum_sends)
	segmented=$(counter a tso_sends)
	exchange ud a b
	expect_counter a csum_sends "$1" "$checksums"
	expect_counter a tso_sends "$1" "$segmented"
}

# The receiver has no offloads, so its stack verifies every checksum.
start_fabric
add_hca a
add_hca b csum=0 tso=0
start_sm
load_driver
hosts_up default a b
expect_attribute a mode datagram
expect_attribute a mtu 2044
reach a "${ip4[b]}" -M 'do' -s $((2044 - 28))

if [ "$PROFILE" != rdmavt ]; then
	offloaded -gt
	step "with the offloads turned off"
	on a ethtool -K ib0 tx off tso off rx off >/dev/null
fi
offloaded -eq

for host in a b; do
	expect_counter $host cm_req -eq 0
	expect_match "the checksum errors of $host" \
		"$(on $host nstat -asz '*InCsumErrors' | awk '!/^#/ { n += $2 } END { print n }')" '^0$'
done
