#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The mode switches through sysfs and netlink, under traffic.
#
# kernels: 5.10 6.1 6.12 backport
. tests/lib/common.sh

export AUTO_CONNECT=0

by_sysfs() {
	put "$(sysfs "$1")/mode" "$2"
}

# switch HOW MODE MTU TRANSPORT
switch() {
	local host

	step "to $2 mode with $1"
	for host in a b; do
		"$1" $host "$2"
		expect_attribute $host mode "$2"
		expect_attribute $host mtu "$3"
		expect_attribute $host carrier 1
	done
	expect_match "the link" "$(on a ip -details link show ib0)" "mode +$2"
	flows a "$4"
	flows b "$4"
}

network default a b
start_stream a b
for how in by_sysfs set_mode; do
	switch $how connected 65520 rc
	switch $how datagram 2044 ud
done
eventually counter_is a rc_qps -eq 0
stop_stream

step "what is refused changes nothing"
refused "Invalid argument" by_sysfs a reliable
refused "Invalid argument|mtu|MTU" on a ip link set ib0 mtu 65520
expect_attribute a mode datagram
expect_attribute a mtu 2044

step "the current mode again keeps the MTU"
set_mode a connected
on a ip link set ib0 mtu 9000
by_sysfs a connected
refused "Invalid argument|mtu|MTU" on a ip link set ib0 mtu 65521
expect_attribute a mtu 9000
