#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A port asks once for a path, keeps it, refreshes it in the background, and asks
# for a table when many are missing.
#
# clock: instructions
# matrix: one
# srq: 1
. tests/lib/faults.sh

others=(p{1..12})

# burst HOST: one datagram to each of the others, all of which must arrive
burst() {
	local host addresses=()
	local -A before

	for host in "${others[@]}"; do
		addresses+=("${ip4[$host]}")
		before[$host]=$(counter "$host" ud_rx_bytes)
	done
	udpflood -c "$1" -n 1 -l 2000 "${addresses[@]}"
	for host in "${others[@]}"; do
		eventually counter_is "$host" ud_rx_bytes -ge $((${before[$host]} + 2000))
	done
}

SWITCH_PORTS=20 HCA_OPTIONS=dma=virtual partitioned_network datagram a b c d "${others[@]}"

step "a second interface of the port, and a new neighbour, use the same record"
reach a "${ip4[b]}"
PKEY=0xffff add_child twin a
wait_for_hosts twin
reach twin "${ip6[b]}"
on a ip neighbour flush dev ib0
reach a "${ip4[b]}"
expect_counter a sa_path_get -eq 1

step "another P_Key needs its own"
children a b
reach a1 "${ip4[b1]}"
expect_counter a sa_path_get -eq 2
on a1 ip link delete ib0

step "the background refresh is paced, and disturbs nothing"
eventually statistic_is twin rc_opened -eq 1
watch twin b
put $PARAMETERS/path_refresh_time 2
keeps counter a cm_req pause 10
put $PARAMETERS/path_refresh_time 900
unwatch twin b
expect_counter a sa_path_get -ge $((2 + 3))
expect_counter a sa_path_get -le $((2 + 10))

step "packets for a port that does not exist cause few queries"
address=$(attribute b address)
on a ip neighbour add 198.18.9.9 lladdr "${address%??}ee" dev ib0
queries=$(counter a sa_path_get)
raises statistic a tx_no_path udpflood -c a -n 500 -i 10 198.18.9.9
expect_counter a sa_path_get -le $((queries + 6))

step "a burst of misses becomes one table query"
fault b rules delay match=sa_path dir=rx ms=100
# Earlier misses are forgotten after ten quiet seconds.
pause 11
queries=$(counter b sa_path_get)
tables=$(counter b sa_get_table)
burst b
expect_counter b sa_get_table -eq $((tables + 1))
expect_counter b sa_path_get -lt $((queries + 8))

step "a table that never comes gives way to single queries"
fault c rules drop match=sa_table
burst c
expect_counter c sa_get_table -eq 1
expect_counter c sa_path_get -ge ${#others[@]}

step "and so does an SA that refuses"
# The MAD's status: too many records
fault d rules corrupt match=sa_table dir=rx offset=4 data=0400
burst d
expect_counter d rule_hits -ge 1
expect_counter d sa_path_get -ge ${#others[@]}
