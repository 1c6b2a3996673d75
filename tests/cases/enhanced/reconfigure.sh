#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A packet that is queued while mlx5 replaces its rings leaves afterwards, though no
# other packet follows it. Nothing polls a ring that is half built.
#
# kernels: 6.12 5.10 backport
# profiles: connectx
# srq: 1
# clock: instructions
. tests/lib/connectx.sh

# Sends one datagram, and succeeds if it stays in the host.
is_held_back() {
	sent=$(counter b ud_tx_messages)
	udpflood -c b -n 1 -l 100 "${ip4[a]}" >/dev/null
	pause 0.02
	counter_is b ud_tx_messages -eq "$sent"
}

# survives COMMAND...: slow firmware keeps the queue stopped for long enough.
survives() {
	local change sent

	step "$*"
	fault b command_us 50000
	on b "$@" &
	change=$!
	eventually is_held_back
	wait $change
	fault b command_us 0
	eventually counter_is b ud_tx_messages -gt "$sent"
}

start_fabric
add_hca a
add_hca b
echo 'Default=0x7fff, ipoib, mtu=5 : ALL=full;' >/run/lab/partitions.conf
start_sm --Pconfig /run/lab/partitions.conf
load_driver
hosts_up default a b
# Neither ARP nor IPv6 may send that other packet.
keep_quiet a b
reach b "${ip4[a]}"
pause 5

survives ethtool -G ib0 rx 128 tx 128
survives ip link set ib0 mtu 2044

step "building a channel takes longer than from one of the watchdog's polls to the next"
fault b command_us 200000
on b ethtool -G ib0 rx 256
fault b command_us 0
reach b "${ip4[a]}"
