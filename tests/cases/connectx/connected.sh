#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# In connected mode, a stream outlasts a send that a ConnectX fails, and a crash
# of the firmware at either end. One of the two adapters offers no enhanced mode.
#
# kernels: 6.12 backport
# profiles: connectx
# matrix: one
# cpus: 1
. tests/lib/connectx.sh

# A neighbour's probe may take the failure instead.
fails_connection() {
	fault a fail_sends 1
	pings a "${ip4[b]}" -s 65000 -M dont || true
	statistic_is a rc_failed -gt 0
}

partitioned_fabric a
add_hca b enhanced=0
start_partitioned_sm
load_driver
hosts_up connected a b
children a b
connect a1 b1
connect a b

step "a failed send ends the connection; large packets go by UD until there is another"
eventually fails_connection
fault a fail_sends 0
reach a "${ip4[b]}" -M dont -s 65000
connect a b

start_stream a b
for host in a b; do
	step "the firmware of $host crashes"
	flows b rc
	crash $host
	refused "does not exist" on ${host}1 ip link show ib0
	hosts_up connected $host
	flows a rc
	flows b rc
done
stop_stream
expect_counter b enhanced_receives -eq 0
