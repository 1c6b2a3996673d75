#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A message takes its buffer at its first packet, and a sender that dies keeps it.
# More of those than recv_queue_size leave the other clients unharmed.
#
# srq: 1
# clock: instructions
# connectx: backport
. tests/lib/crowd.sh

DEAD=80

start_fabric
if [ "$PROFILE" = connectx ]; then
	add_hca server
else
	# No SRQ of this HCA has a spare buffer for each client, so it takes two.
	add_hca server max_wr=129
fi
add_hca dead dma=virtual
add_hca client
start_sm
load_driver recv_queue_size=64
hosts_up connected server dead client
crowd dead $DEAD
aim_crowd dead $DEAD "$(attribute server address)"

# Each dead client gets a buffer, and the living one is served.
survives() {
	connect client server
	eventually crowd_connects dead $DEAD
	eventually statistic_is server rc_accepted -eq $((DEAD + 1))
	die_in_mid_message dead
	all_pings_return client server
	expect_counter server held_buffers -eq $DEAD
}

start_again() {
	on dead ip link set ib0 down
	on server ip link set ib0 down
	fault dead rules clear
	on server ip link set ib0 up
	on dead ip link set ib0 up
	wait_for_hosts server dead
	for ((i = 1; i <= DEAD; i++)); do
		eventually file_is "/run/lab/sys/dead/class/net/c$i/operstate" up
		echo "route add 10.$i.0.0/16 dev c$i"
		echo "neighbour add 10.$i.0.1 lladdr $server dev c$i"
	done | on dead ip -batch -
}
server=$(attribute server address)

step "with the limit event"
survives

step "without it"
fault server fail_verb modify_srq count=0
start_again
survives
