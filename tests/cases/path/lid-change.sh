#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The subnet manager gives one host a new LID, and nobody tells its peers.
#
# clock: instructions
# matrix: one
. tests/lib/faults.sh

# renumber HCA LID START-SM
renumber() {
	stop_sm_with_groups
	assign_lid "$(lid "$1")" "$2"
	$3
	eventually lid_is "$1" "$2"
}

partitioned_network connected a b datagram
children a b
set_mode datagram datagram
# With static neighbours only the driver can notice.
for pair in 'a b' 'b a' 'a1 b1' 'b1 a1'; do
	# shellcheck disable=SC2086
	know $pair
done
connect a b
connect a1 b1
expire_soon datagram
reach datagram "${ip4[b]}"
fault b rules drop match=cm_dreq

step "by RC, sends that stall ask for the path again"
keeps counter a sa_mcast renumber b 20 start_sm_unnoticed
connect a b
reach a1 "${ip6[b1]}"
connect a1 b1

step "by UD, the neighbour expires, and its next answer has the new LID"
reach datagram "${ip4[b]}"

step "the host with the new LID speaks first"
renumber b 21 start_sm_unnoticed
connect b a

step "by UD, a local event is enough"
know datagram b
renumber b 22 start_partitioned_sm
reach datagram "${ip6[b]}"

step "and so is the background refresh"
put $PARAMETERS/path_refresh_time 10
keeps counter datagram sa_mcast renumber b 23 start_sm_unnoticed
reach datagram "${ip4[b]}"
