#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A slow SA is not asked for the whole table of paths, nor is one that has just
# taken over. A table that does not come holds up single queries for 3 s at most.
#
# clock: instructions
# matrix: one
# srq: 1
. tests/lib/report.sh

misses=0

# miss HOST COUNT: one datagram each to that many new GIDs
miss() {
	local address i list=() neighbours=''

	address=$(attribute b address)
	for ((i = 0; i < $2; i++, misses++)); do
		list+=("198.18.100.$misses")
		printf -v neighbours '%sneighbour add %s lladdr %s:ee:00:%02x dev ib0\n' \
			"$neighbours" "${list[i]}" "${address:0:50}" $misses
	done
	on "$1" ip -batch - <<<"$neighbours"
	udpflood -c "$1" -n 1 -l 10 "${list[@]}" >/dev/null
}

HCA_OPTIONS=dma=virtual network datagram a b c d
know d a
know c a
know c b

step "no table before a first answer"
fault a rules drop match=sa_path
miss a 12
eventually shows a paths 'does not answer'
expect_counter a sa_get_table -eq 0

step "nor after a time-out"
fault a rules clear
reach a "${ip4[b]}"
miss a 12
eventually statistic_is a tx_no_path -ge 24
expect_counter a sa_get_table -eq 0

step "single queries follow a table that is lost"
reach c "${ip4[a]}"
fault c rules drop match=sa_table
miss c 12
eventually counter_is c sa_get_table -eq 1
pings c "${ip4[b]}" -W 3.5

step "a new partition, as for a job, does not put the table off"
reach b "${ip4[a]}"
queries=$(counter b sa_path_get)
fault b port1/pkeys ffff 8001
eventually counter_is b sa_path_get -gt "$queries"
pause 1
miss b 12
eventually counter_is b sa_get_table -eq 1

step "no table right after the SM has changed"
reach d "${ip4[a]}"
stop_sm
queries=$(counter d sa_path_get)
raises counter d sa_mcast start_sm
eventually counter_is d sa_path_get -gt "$queries"
reach d "${ip4[b]}"
raises statistic d tx_no_path miss d 12
eventually statistic_is d tx_no_path -ge 12
expect_counter d sa_get_table -eq 0

step "those misses do not turn a later renewal into a table"
pause 61
queries=$(counter d sa_path_get)
put $PARAMETERS/path_refresh_time 2
pause 5
expect_counter d sa_get_table -eq 0
expect_counter d sa_path_get -gt "$queries"
