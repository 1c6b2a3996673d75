#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# IP traffic sees a link's delay, its rate and late interrupts, also on the ConnectX
# model, by datagrams and by RC. The SA reports the speed that was asked for.
#
# kernels: 6.12
# srq: 1
# clock: instructions
# driver: debian
# connectx: 6.12
. tests/lib/common.sh

export AUTO_CONNECT=0

both() {
	fault a "$@"
	fault b "$@"
}

# round_trip_is US: the least of five, with half a millisecond for the hosts
round_trip_is() {
	local us

	[[ $(on a ping -nq -c 5 -i 0.2 "${ip4[b]}") =~ =\ ([0-9]+)\.([0-9]{3})/ ]] || fail "no answer"
	us=$((10#${BASH_REMATCH[1]}${BASH_REMATCH[2]}))
	expect "the round trip in us" $us -ge "$1"
	expect "the round trip in us" $us -le $(($1 + 500))
}

# fills_link MBPS: a second's worth of verified TCP, which takes a moment to start
fills_link() {
	local start=${EPOCHREALTIME/./} ms

	tcpcheck -c a -s b -b $(($1 * 125000)) "${ip4[b]}" >/dev/null
	ms=$(((${EPOCHREALTIME/./} - start) / 1000))
	expect "the transfer's time in ms" $ms -ge 1000
	expect "the transfer's time in ms" $ms -le 1250
}

# path_rate_is FROM TO CODE: the selector "exactly" is 0x80.
path_rate_is() {
	local lids

	lids=$(<"$SOFTHCA/$1/port1/lid"):$(<"$SOFTHCA/$2/port1/lid")
	expect_match "the path" "$(saquery -C $SM --src-to-dst "$lids")" "rate\.+$3"
}

start_fabric
refused 'Invalid argument' put $SOFTHCA/control add odd link_mbps=7500
add_hca a path_mbps=40000
add_hca b link_mbps=20000 path_mbps=40000
add_hca c
start_sm
load_driver
hosts_up default a b c

step "speeds"
expect_match "the rate of b" "$(</sys/class/infiniband/b/ports/1/rate)" '^20 Gb/sec \(4X DDR'
expect_match "the rate of c" "$(</sys/class/infiniband/c/ports/1/rate)" '^40 Gb/sec \(4X QDR'
path_rate_is a b 0x86
path_rate_is a c 0x85

step "an HCA can go while its packets are on their way"
reach c "${ip4[b]}"
fault c delay_us 20000
flood c "${ip4[b]}"
flows b ud
remove_hca c
stop_processes "$sm_pid"

for transport in ud rc; do
	if [ $transport = rc ]; then
		if [ "$PROFILE" = connectx ]; then
			expect_counter a enhanced_sends -gt 0
			# Debian's driver has no connected mode beside enhanced datagrams.
			unload_driver
			for host in a b; do
				remove_hca $host
				add_hca $host enhanced=0
			done
			load_driver
			hosts_up default a b
		fi
		set_mode a connected
		set_mode b connected
		connect a b
	fi
	reach a "${ip4[b]}"

	step "$transport: each delay adds to the round trip"
	fault a delay_us 20000
	round_trip_is 20000
	fault b delay_us 3000
	round_trip_is 23000
	exchange $transport a b
	both delay_us 0
	fault b irq_delay_us 2000
	round_trip_is 2000

	step "$transport: all at once"
	both delay_us 1000
	both irq_delay_us 500
	both rate_mbps 200
	fills_link 200
	exchange $transport a b
	for file in rate_mbps delay_us irq_delay_us; do
		both $file 0
	done
	round_trip_is 0
done
expect_counter a retries -eq 0
