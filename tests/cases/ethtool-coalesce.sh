#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Interrupt moderation changes under traffic, reaches the HCA, and outlives the
# queues that it was set on.
#
# profiles: mellanox
. tests/lib/common.sh

expect_moderation() {
	local output

	output=$(on b ethtool -c ib0)
	expect "rx-usecs and rx-frames" "$(field rx-usecs "$output") $(field rx-frames "$output")" = "$*"
}

start_fabric
add_hca a
add_hca b
add_hca fixed moderation=0
start_sm
load_driver
hosts_up connected a b fixed
connect a b

step "under traffic"
start_stream a b
on b ethtool -C ib0 rx-usecs 50 rx-frames 8
expect_moderation 50 8
flows b rc

step "bad values, and a change that fails"
refused "Invalid argument" on b ethtool -C ib0 rx-usecs 65536
refused "Invalid argument" on b ethtool -C ib0 rx-frames 65536
refused "adapter refused" on b ethtool -C ib0 rx-usecs 5000
refused "unsupported parameter" on b ethtool -C ib0 adaptive-rx on
for nth in 1 2; do
	fault b fail_verb modify_cq nth=$nth
	refused . on b ethtool -C ib0 rx-usecs 20 rx-frames 4
	expect_moderation 50 8
done
fault b fail_verb none
flows b rc
stop_stream

step "an HCA without moderation accepts it, as with Debian's driver"
on fixed ethtool -C ib0 rx-usecs 50

step "new queues are moderated too"
on b ethtool -L ib0 combined 1
fault b fail_verb modify_cq
on b ethtool -L ib0 combined 2
file_is $SOFTHCA/b/fail_verb 1 || fail "the new CQ was not offered the setting"
expect_moderation 50 8
connect a b
