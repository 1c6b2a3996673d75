#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Datagrams arrive on an interface's first channel, and each interface of an HCA has
# that on another completion vector.
#
# cpus: 4
# matrix: one
. tests/lib/crowd.sh

# busy_vectors: how many take interrupts while b sends to a's children
busy_vectors() {
	local before after i count=0

	before=$(<$SOFTHCA/a/counters)
	udpflood -c b -n 50 -i 10 "${targets[@]}" >/dev/null
	after=$(<$SOFTHCA/a/counters)
	for i in {0..3}; do
		(($(field "vector${i}_interrupts" "$after") <
			$(field "vector${i}_interrupts" "$before") + 10)) || count=$((count + 1))
	done
	echo $count
}

HCA_OPTIONS=vectors=4 network datagram a b
crowd b 1 datagram
crowd a 4 datagram
crowd_addresses a 4
aim_crowd b 1 "${addresses[@]}"
eventually reading_is busy_vectors - - -eq 4

step "a new child takes the vector that another has left"
on a ip -batch - <<-EOF
	link del c2
	link add link ib0 name c2 type ipoib
	link set c2 up
EOF
on b ip neighbour replace 10.1.0.2 lladdr "$(</run/lab/sys/a/class/net/c2/address)" dev c1
eventually reading_is busy_vectors - - -eq 4
