#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A full path cache evicts what is unused, and says so.
#
# clock: instructions
# matrix: one
# srq: 1
. tests/lib/report.sh

LIMIT=200

# miss FIRST COUNT: a packet each for that many new GIDs
miss() {
	local list

	seq "$1" $(($1 + $2 - 1)) | awk -v prefix="${address:0:50}" '{
		printf "neighbour add 198.18.%d.%d lladdr %s:ee:%02x:%02x dev ib0\n",
			100 + $1 / 256, $1 % 256, prefix, $1 / 256, $1 % 256 }' >/run/lab/neighbours
	ip -batch /run/lab/neighbours
	mapfile -t list < <(cut -d ' ' -f 3 /run/lab/neighbours)
	udpflood -c . -n 1 -l 10 "${list[@]}" >/dev/null
}

# Only the initial namespace is shown the unused paths.
bring_up() {
	ip link set ib0 up
	eventually file_is /sys/class/net/ib0/operstate up
}

cached() {
	ipoibctl -o paths dev ib0 | wc -l
}

start_fabric
add_hca a dma=virtual
add_hca b dma=virtual
start_sm
load_driver max_paths=$LIMIT
hosts_up datagram b
address=$(attribute b address)
ip address add "${ip4[a]}/16" dev ib0
bring_up

fault a rules drop match=sa_path
miss 0 $((LIMIT + 50))
eventually logged 'limit reached: paths'
expect_match "the status" "$(ipoibctl -o status dev ib0)" 'limits-reached [^ ]*paths'

step "the excess goes with its peers, and a new path takes the place of an old one"
ip link set ib0 down
fault a rules clear
bring_up
eventually ping -nq -c 1 -W 1 "${ip4[b]}"
expect "the number of paths" "$(cached)" -le $LIMIT
