#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The channel that sends to a peer also receives from it, whichever TX queues opened
# the two connections, and for a plain peer too. Such peers spread over the channels.
#
# channels: 4
# kernels: 6.12
# profiles: mellanox
# srq: 1
. tests/lib/offload.sh

peers=(p{1..10})

# channels_used rx|tx BEFORE AFTER: the channels that carried 100 kB in between
channels_used() {
	local i

	for i in {0..3}; do
		(($(field "ch${i}_$1_bytes" "$3") < $(field "ch${i}_$1_bytes" "$2") + 100000)) ||
			echo -n "$i"
	done
}

# paired COMMAND...: a sends on the channels that it receives on, which are then $used.
paired() {
	local before after

	before=$(on a ethtool -S ib0)
	"$@" >/dev/null
	after=$(on a ethtool -S ib0)
	used=$(channels_used tx "$before" "$after")
	expect "the channels that receive" "$(channels_used rx "$before" "$after")" = "$used"
}

HCA_OPTIONS=dma=virtual network connected a "${peers[@]}"
make_plain p1
make_plain p2

step "one connection each way"
for host in "${peers[@]}"; do
	connect a "$host"
	paired on a ping -nq -c 4 -i 0.1 -s 50000 "${ip4[$host]}"
	expect_match "the channels that send" "$used" '^[0-3]$'
	echo "$used" >>/run/lab/used
done
expect "the number of channels in use" "$(sort -u /run/lab/used | wc -l)" -ge 3

step "the second lane of each direction is on the next channel, whichever TX queue earned it"
# only_queue HOST QUEUE: XPS sends everything there.
only_queue() {
	local i

	for i in {0..3}; do
		# shellcheck disable=SC2016
		on "$1" sh -c 'echo "$1" >"$0"' "$(sysfs "$1")/queues/tx-$i/xps_cpus" $((i == $2))
	done
}

# moves_on rx|tx CLIENT SERVER: a carries a flow on the channel after that of the first lane.
moves_on() {
	local before

	before=$(on a ethtool -S ib0)
	tcpcheck -c "$2" -s "$3" -b 2m "${ip4[$3]}" >/dev/null &&
		[ "$(channels_used "$1" "$before" "$(on a ethtool -S ib0)")" = $(((used + 1) % 4)) ]
}

only_queue a 1
only_queue p10 2
on a ipoibctl reset "${ip4[p10]}"
connect a p10
# The first busy queue takes over the first connection.
only_queue a 2
only_queue p10 3
tcpcheck -c a -s p10 -d both -b 4m "${ip4[p10]}" >/dev/null
only_queue a 3
only_queue p10 0
eventually moves_on tx a p10
eventually moves_on rx p10 a
