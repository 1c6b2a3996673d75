#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A peer that is not Linux, and keeps to RFC 4755. It returns our packets to us.
#
# cpus: 1
. tests/lib/faults.sh

MTU=1504
declare -A pid_of

# start_foreign HCA OPTION...
start_foreign() {
	eventually port_is_active "$1"
	foreignpeer -m $MTU -R "/run/lab/$1.ready" "${@:2}" "$1" >"/run/lab/$1" &
	pid_of[$1]=$!
	eventually test -e "/run/lab/$1.ready"
}

# It does not answer ARP.
know_foreign() {
	local address

	address=$(field address "$(<"/run/lab/$1")")
	on a ip -batch - <<-EOF
		neighbour replace ${ip4[$1]} lladdr $address dev ib0
		neighbour replace ${ip6[$1]} lladdr $address dev ib0
	EOF
}

# stop_foreign HCA: sets $seen to its report.
stop_foreign() {
	kill "${pid_of[$1]}"
	wait "${pid_of[$1]}"
	seen=$(<"/run/lab/$1")
}

expect_seen() {
	expect "the peer's $1" "$(field "$1" "$seen")" "$2" "$3"
}

# mirrored HCA: verified TCP and UDP, in packets far larger than it takes
mirrored() {
	local address

	for address in "${ip4[$1]}" "${ip6[$1]}"; do
		tcpcheck -c a -s a -d both -b 128k "$address"
		udpcheck -c a -s a -n 2 -l 20000 "$address"
	done >/dev/null
}

modprobe -r rdma_ucm
start_fabric
add_hca a
add_hca accepts
add_hca rejects
start_sm

# The peers take their ports' CM messages first; the driver brings ib_cm back.
rmmod ib_cm
modprobe ib_uverbs
start_foreign accepts
start_foreign rejects -r
load_driver
hosts_up connected a

step "it knows only the RFC's service ID, has a small MTU and answers on our connection"
know_foreign accepts
eventually pings_by_rc a accepts
carried a rc_rx 500000 carried a rc_tx 500000 mirrored accepts
expect_counter a rc_qps -eq 1
stop_foreign accepts
expect_seen wrong_service -ge 1
expect_seen connections -eq 1
expect_seen disconnects -eq 0
expect_seen rc_longest -eq $MTU

step "it rejects us, so we send by UD; it sends on a connection of its own"
know_foreign rejects
reach a "${ip4[rejects]}"
eventually counter_is rejects cm_rtu -ge 1
carried rejects ud_rx 500000 mirrored rejects
stop_foreign rejects
expect_seen rejected -ge 1
expect_seen connections -eq 1
expect_seen rc_received -eq 0
expect_seen rc_sent -gt 0
