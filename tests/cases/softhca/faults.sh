#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The software HCA's controls and fabric faults, seen through Debian's driver.
#
# driver: debian
# srq: 1
. tests/lib/common.sh

export AUTO_CONNECT=0

port_is() {
	file_is "/sys/class/infiniband/$1/ports/1/state" "$2"
}

# silenced_by COUNTER: a ping from a to b is lost, and b counts it there.
silenced_by() {
	local before

	before=$(counter b "$1")
	! pings a "${ip4[b]}" >/dev/null || fail "a ping got through"
	eventually counter_is b "$1" -gt "$before"
}

network datagram a b
reach a "${ip4[b]}"

step "bad commands change nothing"
refused 'File exists' put $SOFTHCA/control add a
refused 'File exists' put $SOFTHCA/control add control
refused 'No such device' put $SOFTHCA/control remove c
refused 'Invalid argument' put $SOFTHCA/control add c ports=3
logged 'ports must be 1 to 2'
refused 'Invalid argument' put $SOFTHCA/control reboot a colour=red
logged "unknown option 'colour'"
refused 'Invalid argument' fault a rules corrupt data=123
refused 'Invalid argument' fault a rules delay
refused 'Invalid argument' fault a fail_verb destroy_qp
refused 'No such file' fault a inject rc data=00
refused 'Protocol error' put /dev/softhca-trunk "$(printf %0100d 0)"
[ ! -e $SOFTHCA/c ] || fail "a refused HCA exists"
expect "the rules of a" "$(<$SOFTHCA/a/rules)" = ''

step "a hung port, lost packets and a pulled cable"
for level in 1 2; do
	fault b hung $level
	silenced_by drop_hung
	port_is b '4: ACTIVE' >/dev/null
	fault b hung 0
	reach a "${ip4[b]}"
done
fault b rules drop match=ud dir=rx
silenced_by drop_rule
fault b rules clear
fault b port1/cable 0
eventually attribute_is b carrier 0
fault b port1/cable 1
reach a "${ip4[b]}"

step "a delayed packet, and a forged one"
fault b rules delay match=ud when=0:0800000045000054 ms=300 count=1
expect_match "a delayed ping" "$(pings a "${ip4[b]}" -W "$DEADLINE")" '= ([3-9][0-9]{2}|[0-9]{4,})\.'
before=$(counter b ud_rx_bytes)
fault b inject ud data=88b50000 length=1000
expect_counter b ud_rx_bytes -ge $((before + 1000))

step "a link with a rate loses nothing"
fault a rate_mbps 200
exchange ud a b
fault a rate_mbps 0

step "a REQ for another service is rejected, and a lost REQ is repeated"
fault a rules corrupt match=cm_req when=-132:10 offset=-132 data=02 count=1
fault a rules drop match=cm_req count=1
set_mode a connected
set_mode b connected
connect a b
expect_counter b cm_rej -eq 1
expect_counter a cm_req -ge 3
before=$(counter b rc_rx_bytes)
fault b inject rc data=88b50000 length=5000
expect_counter b rc_rx_bytes -ge $((before + 5000))

step "RC loses nothing on a link with a rate either"
fault a rate_mbps 200
exchange rc a b
fault a rate_mbps 0

step "rules find the P_Key in a REQ, and the method of an SA request"
fault a rules clear
fault a rules corrupt match=cm_req when=-92:ffff offset=-92 data=8123 count=1
fault a rules drop match=sa_mcast when=3:01
fault a rules delay match=sa_mcast when=3:02 ms=1 count=1
on a ip address add fd00::12:3456/64 dev ib0
set_mode a datagram
set_mode a connected
connect a b
expect_counter b cm_rej -eq 2
eventually grep -q '^delay.*hits=1$' $SOFTHCA/a/rules
expect_match "the rules of a" "$(<$SOFTHCA/a/rules)" 'hits=1.drop.*hits=0.delay'

step "a silent reboot keeps the address"
address=$(attribute b address)
put $SOFTHCA/control reboot b
hosts_up datagram b
expect_attribute b address "$address"
expect_counter a rc_qps -ge 2
# Debian's driver cannot unload while RC sends to a dead peer are outstanding.
set_mode a datagram
reach b "${ip4[a]}"

step "removal under load"
flood a "${ip4[b]}"
flows b ud
remove_hca b

step "a fatal error under load"
fault a fatal 1
port_is a '1: DOWN' >/dev/null
expect_counter a qp_errors -ge 1
eventually counter_is a ud_posted_bytes -eq 0
remove_hca a
