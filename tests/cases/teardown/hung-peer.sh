#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Link down, then unload, with no SM, and with sends, handshakes, path queries
# and joins outstanding to peers that hang.
#
# kernels: 6.1 6.12 debug
. tests/lib/faults.sh

partitioned_network connected a b stranger
children a b
connect a b
connect a1 b1
know a stranger
know b stranger
reach stranger "${ip4[b]}"
eventually statistic_is b rc_opened -eq 2

stop_sm
fault b hung 1
udpflood -c a -l 30000 -n 20 "${ip4[b]}" "${ip4[stranger]}"
udpflood -c a1 -l 30000 -n 20 "${ip6[b1]}"
udpflood -c a/ib0 -n 1 239.1.2.3
udpflood -c b -l 30000 -n 20 "${ip4[a]}"
# A handshake, for another QPN at a port whose path is known
address=$(attribute b address)
raises counter a cm_req sendframe -c a/ib0 -l 100 -a "80:00:12:34${address:11}"

step "link down, which takes the child with it"
on a ip link set ib0 down
for gauge in rc_qps srqs posted_bytes mcast_attachments; do
	expect_counter a $gauge -eq 0
done
expect_statistic a drain_timeouts -eq 0

step "unload, with the hung host's links still up"
unload_driver
for hca in a b stranger; do
	expect_released $hca
done

# Removing an HCA waits for the answers to its leaves.
fault b hung 0
start_partitioned_sm
