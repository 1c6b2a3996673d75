#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Nothing is lost over RC when the fabric drops packets, all of them for seconds
# or some all the time; nor when one message of a handshake is lost.
#
# clock: instructions
# connectx: 6.12
. tests/lib/faults.sh

partitioned_network connected a b c
children a b
# ARP goes by UD, and a neighbour that it gave up on would lose packets above the driver.
know a b
know b a
know a1 b1
know b1 a1
connect a b
connect a1 b1
watch a b
watch b1 a1 "${ip6[a1]}"

# The seventh and last retry leaves 3.76 s after the message that was lost first.
step "everything, for 3.7 s"
for host in a b1; do
	expect_statistic $host tx_stalls -eq 0
done
put $SOFTHCA/rules drop
pause 3.7
put $SOFTHCA/rules clear
connect a b
connect a1 b1
for host in a b1; do
	expect_statistic $host tx_stalls -gt 0
	expect_statistic $host rc_failed -eq 0
	expect_counter "${hca_of[$host]}" retries -gt 0
done

step "one in fifty, and as many twice"
for match in rc ack; do
	put $SOFTHCA/rules drop match=$match permille=20
	put $SOFTHCA/rules duplicate match=$match permille=20
done
raises counter a retries tcpcheck -c a -s b -d both -b 2m "${ip4[b]}"
put $SOFTHCA/rules clear
unwatch a b
unwatch b1 a1
for host in a b; do
	expect_counter $host qp_errors -eq 0
done

for quiet in 1 20; do
	step "everything, for 2.5 s, with $quiet s of quiet before and after the peer's announcement"
	connect a b
	pause $quiet
	raises counter a ud_rx_messages on b arping -q -U -c 1 -I ib0 "${ip4[b]}"
	pause $quiet
	put $SOFTHCA/rules drop
	udpcheck -c a -s b -n 120 -i 20 -l 1400 -w 10000 "${ip4[b]}" &
	pause 2.5
	put $SOFTHCA/rules clear
	wait $!
done
expect_statistic a rc_failed -eq 0

for message in cm_req cm_rep cm_rtu; do
	step "one $message"
	on c ip link set ib0 down
	on c ip link set ib0 up
	wait_for_hosts c
	fault c rules drop match=$message dir=both count=1
	raises counter c rule_hits udpcheck -c c -s a -n 64 -l 1400 "${ip4[a]}"
	connect c a
	fault c rules clear
done
