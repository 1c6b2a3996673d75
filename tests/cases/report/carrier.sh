#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Each cause of a missing carrier is named by ethtool, by ipoibctl, and in one log line.
#
# clock: instructions
# matrix: one
# srq: 1
. tests/lib/report.sh

# explained STATE WORDS ETHTOOL-WORDS: also after several retries
explained() {
	step "$1"
	eventually shows a status "state $1 .*error \"[^\"]*$2"
	pause 6
	shows a status "state $1 " >/dev/null
	troubled "dev ib0: no carrier: [^;]*$2[^;]*; [a-z][^;]+" on a ipoibctl check
	expect_attribute a carrier 0
	expect_match "ethtool's answer" "$(on a ethtool ib0)" "Link detected: no \\($3\\)"
	expect_logged 1 "ib0: no carrier: .*$2"
}

recovers() {
	eventually shows a status 'state up .*group-mtu [0-9]+ channels 1 hca a port 1 '
	expect_match "ethtool's answer" "$(on a ethtool ib0)" 'Link detected: yes'
}

# with_group FLAGS: the SM starts afresh, and makes the broadcast group so.
with_group() {
	on a ip link set ib0 down
	stop_sm
	partitions "$1" ''
	rm /run/lab/opensm.log
	start_sm --Pconfig $PARTITIONS -d 2
	eventually grep -q 'SUBNET UP' /run/lab/opensm.log
	on a ip link set ib0 up
}

start_fabric
add_hca a mtu=2048
load_driver
fault a port1/cable 0
configure_hosts connected a
explained no-cable 'no physical link' 'No cable'

fault a port1/cable 1
explained no-sm 'no subnet manager' 'Autoneg, No partner detected'

partitions '' ''
start_sm --Pconfig $PARTITIONS
explained no-group 'no broadcast group' 'Autoneg, Next page exchange failed'

step "a question that gets no answer changes nothing"
fault a rules drop match=sa_table
eventually counter_is a rule_hits -ge 3
shows a status 'state no-group '
fault a rules clear

with_group ,ipoib,mtu=5
explained mtu-mismatch "MTU is above" 'Autoneg, No HCD'

with_group ,ipoib,rate=21
explained rate-mismatch "rate is above" 'Bad signal integrity, Unsupported rate'

# A Set whose JoinState is 0
fault a rules corrupt match=sa_mcast when=3:02 offset=104 data=00
with_group ,ipoib
explained join-refused 'refuses to join' 'Link training failure, Remote side is not ready yet'

fault a rules clear
fault a rules drop match=sa_mcast
explained sa-silent 'does not answer' 'Autoneg, Ack not received'
fault a rules clear
recovers

address=$(attribute a address)
on a ip link set ib0 down
shows a status 'state down '
on a ip link set ib0 address "${address:0:36}00:00:00:00:00:00:00:99" up
explained no-gid 'GID is not in' 'Autoneg, No partner detected during force mode'
on a ip link set ib0 down
on a ip link set ib0 address "$address"

fault a fail_verb query_port count=0
on a ip link set ib0 up
eventually shows a status 'state hca-failed '
fault a fail_verb none
recovers
expect_logged 1 'ib0: no carrier: the adapter failed'

step no-pkey
on a ip link add link ib0 name child up type ipoib pkey 0x8099
eventually shows a status 'dev child state no-pkey .*error "the P_Key is not in'
expect_match "ethtool's answer" "$(on a ethtool child)" 'Link detected: no \(Logical mismatch\)'
expect_logged 1 'child: no carrier'
