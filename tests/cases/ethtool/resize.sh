#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Channels and rings change under traffic; a bad or failed change changes nothing.
#
# cpus: 4
. tests/lib/common.sh

# setting HOST -l|-g NAME: ethtool prints the maximum first, then the setting.
setting() {
	local output

	output=$(on "$1" ethtool "$2" ib0)
	field "$3" "${output#*Current hardware settings}"
}

settings() {
	on a ethtool -l ib0
	on a ethtool -g ib0
}

expect_channels() {
	local queues=("$(sysfs "$1")"/queues/tx-*)

	expect "the number of channels of $1" "$(setting "$1" -l Combined)" -eq "$2"
	expect "the number of TX queues of $1" ${#queues[@]} -eq "$2"
}

still_flows() {
	flows a rc
	flows b rc
}

# survives_failure OPTION...: each verb of a change fails in turn, until it
# gets through.
survives_failure() {
	local before nth

	before=$(settings)
	for ((nth = 1; ; nth += 1 + nth / 4)); do
		fault a fail_verb any nth=$nth count=0
		! on a ethtool "$@" 2>/dev/null || break
		fault a fail_verb none
		expect "the set-up after a failure" "$(settings)" = "$before"
		still_flows
	done
	fault a fail_verb none
	expect "the first verb that 'ethtool $*' does not need" $nth -gt 1
	still_flows
}

start_fabric
# The trial of new rings has an SRQ that stays empty.
add_hca a eager_limit=1
add_hca b
add_hca narrow vectors=2
start_sm
load_driver
hosts_up connected a b narrow

step "one channel for each CPU, up to the HCA's vectors"
expect_channels a 4
expect_channels narrow 2
expect "the receive ring" "$(setting a -g RX)" -eq 256
expect "the send ring" "$(setting a -g TX)" -eq 256

step "while down"
on narrow ip link set ib0 down
on narrow ethtool -L ib0 combined 1
on narrow ethtool -G ib0 rx 8 tx 256
on narrow ip link set ib0 up
expect_channels narrow 1
connect a narrow
tcpcheck -c a -s narrow -d both -b 2m "${ip4[narrow]}"
expect_counter narrow rc_posted_bytes_max -le $((8 << 16))
# An SRQ may add one buffer for each connection.
expect_counter narrow srq_posted_bytes -le $(((8 + $(counter narrow rc_qps)) << 16))

step "under traffic"
connect a b
start_stream a b
for count in 3 1; do
	on a ethtool -L ib0 combined $count
	expect_channels a $count
	still_flows
done
for sizes in 16/512 512/128; do
	on a ethtool -G ib0 rx ${sizes%/*} tx ${sizes#*/}
	expect "the rings" "$(setting a -g RX)/$(setting a -g TX)" = $sizes
	still_flows
done

step "bad values"
before=$(settings)
for change in "-L ib0 combined 0" "-L ib0 combined 999" "-L ib0 rx 1" "-G ib0 rx 0" \
	"-G ib0 tx 127" "-G ib0 rx 64 tx 99999" "-G ib0 rx-jumbo 8"; do
	# shellcheck disable=SC2086
	refused "Invalid argument" on a ethtool $change
done
expect "the set-up after bad values" "$(settings)" = "$before"

step "changes that fail"
survives_failure -L ib0 combined 4
expect_channels a 4
survives_failure -G ib0 rx 64 tx 256
expect "the receive ring" "$(setting a -g RX)" -eq 64
stop_stream
