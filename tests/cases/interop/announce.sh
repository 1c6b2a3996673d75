#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Debian's driver reaches a host that returns with a new QPN, although its own
# neighbour entries would last for an hour.
#
# peer: debian
# matrix: one
# srq: 1
. tests/lib/faults.sh

start_fabric
add_hca a
start_peer
# If a send to the old QPN is still outstanding, Debian's driver ends without draining it.
peer_hca z lenient=1
start_sm
load_driver
peer load_driver
hosts_up connected a
peer hosts_up connected z

peer on z sysctl -q net.ipv{4,6}.neigh.ib0.{base_reachable_time_ms=3600000,delay_first_probe_time=3600}
for address in "${ip4[a]}" "${ip6[a]}"; do
	peer reach z "$address"
done
reboot_host a first_qpn=500
for address in "${ip4[a]}" "${ip6[a]}"; do
	peer reach z "$address"
done
