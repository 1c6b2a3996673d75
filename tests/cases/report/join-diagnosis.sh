#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The query that explains a refused join is one that an mlx4 hypervisor passes, and
# a reply about something else is not believed.
#
# clock: instructions
# matrix: one
# srq: 1
. tests/lib/report.sh

# diagnosed STATE [RULE-WORD]...: with replies corrupted so
diagnosed() {
	on a ip link set ib0 down
	fault a rules clear
	fault a rules drop match=sa_mcast when=3:01
	(($# == 1)) || fault a rules corrupt match=sa_table dir=rx "${@:2}"
	on a ip link set ib0 up
	eventually shows a status 'error "'
	shows a status "state $1 "
}

partitioned_fabric a
partitions ,ipoib,rate=21 ''
start_partitioned_sm
eventually port_is_active a
load_driver
configure_hosts connected a

diagnosed rate-mismatch
expect_counter a rule_hits -eq 0
step "another attribute"
diagnosed join-refused offset=16 data=0035
step "another MGID"
diagnosed join-refused offset=70 data=1234
