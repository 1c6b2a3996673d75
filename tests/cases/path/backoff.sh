#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Queries for GIDs that the SA does not know back off, also when their peers are
# created anew. A host that appears is found when we hear from it, but packets that
# only claim to be from a GID cause few queries.
#
# clock: instructions
# matrix: one
# srq: 1
. tests/lib/report.sh

ABSENT=300

# queries_during COMMAND...
queries_during() {
	local before

	before=$(counter a sa_path_get)
	"$@" >/dev/null
	echo $(($(counter a sa_path_get) - before))
}

# send ROUNDS: one every two seconds
send() {
	udpflood -c a -n "$1" -i 2000 -l 10 "${absent[@]}" "${ip4[late]}"
}

with_new_peers() {
	local i

	for i in 1 2 3; do
		on a ip link set ib0 down
		on a ip link set ib0 up
		wait_for_hosts a
		on a ip -batch /run/lab/neighbours
		send 1
	done
}

HCA_OPTIONS=dma=virtual network datagram a b late
know late a
address=$(attribute late address)
fault late port1/cable 0
absent=()
{
	echo "neighbour replace ${ip4[late]} lladdr $address dev ib0"
	for ((i = 0; i < ABSENT; i++)); do
		absent+=("198.18.$((100 + i / 256)).$((i % 256))")
		printf 'neighbour replace %s lladdr %s:ee:%02x:%02x dev ib0\n' "${absent[i]}" \
			"${address:0:50}" $((i / 256)) $((i % 256))
	done
} >/run/lab/neighbours
on a ip -batch /run/lab/neighbours
pause 3

step "the rate falls to about 20 a second, and packets do not wait for the next query"
send 8 >/dev/null
expect "the number of queries in 20 s" "$(queries_during send 10)" -le 700
expect_statistic a tx_no_path -ge $((ABSENT * 14))

step "new peers inherit the back-off"
expect "the number of queries" "$(queries_during with_new_peers)" -le $((ABSENT * 3 / 2))

step "20 s of ARP requests that claim to be from those GIDs"
first=${address:0:50}:ee:00:00
target=$(attribute a address)
queries=$(queries_during manypeers -c b/ib0 -a "${first//:/}" -o 18 -n $ABSENT -k 20 -r $ABSENT \
	-A "${ip4[a]}" -T "${target//:/}")
expect "the number of queries" "$queries" -ge $((ABSENT * 2))
expect "the number of queries" "$queries" -le $((ABSENT * 4))

step "a host appears just after a query for it, and speaks"
asked_for_late() {
	local hits

	hits=$(counter a rule_hits)
	until counter_is a rule_hits -gt "$hits" >/dev/null; do
		pings a "${ip4[late]}" >/dev/null || true
	done
}
# The GUID of a PathRecord's DGID
guid=${address:36}
fault a rules delay match=sa_path "when=72:${guid//:/}" ms=1
asked_for_late
fault late port1/cable 1
wait_for_hosts late
on late arping -U -c 1 -I ib0 "${ip4[late]}"
pings a "${ip4[late]}"
