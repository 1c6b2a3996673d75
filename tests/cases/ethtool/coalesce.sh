#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Interrupt moderation changes under traffic, reaches the HCA, and outlives the
# queues that it was set on.
#
# kernels: 6.1 6.12 backport
# profiles: mellanox
. tests/lib/common.sh

expect_moderation() {
	local output

	output=$(on b ethtool -c ib0)
	expect "rx-usecs and rx-frames" "$(field rx-usecs "$output") $(field rx-frames "$output")" = "$*"
}

failed_verbs() {
	echo "$(<"$SOFTHCA/$1/fail_verb")"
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
refused "unsupported parameter" on b ethtool -C ib0 adaptive-tx on
refused "no adaptive moderation" on fixed ethtool -C ib0 adaptive-rx on
for nth in 1 2; do
	fault b fail_verb modify_cq nth=$nth
	refused . on b ethtool -C ib0 rx-usecs 20 rx-frames 4
	expect_moderation 50 8
done
fault b fail_verb none
flows b rc

step "adaptive moderation keeps changing the CQs, until it is turned off"
on b ethtool -C ib0 adaptive-rx on
expect_match "the moderation" "$(on b ethtool -c ib0)" "Adaptive RX: on"
fault b fail_verb modify_cq count=0
eventually reading_is failed_verbs b - -ge 2
fault b fail_verb none
on b ethtool -C ib0 adaptive-rx off
expect_moderation 50 8
fault b fail_verb modify_cq count=0
for _ in {1..5}; do
	flows b rc
done
expect "the number of changes" "$(failed_verbs b)" -eq 0
fault b fail_verb none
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

step "the link goes down while it adapts"
on b ethtool -C ib0 adaptive-rx on
flood a "${ip4[b]}"
flows b rc
on b ip link set ib0 down
