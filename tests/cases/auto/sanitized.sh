#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Automatic connections come and go under traffic, in every way, for the sanitizers to watch.
#
# kernels: debug
# profiles: mellanox
# srq: 1
. tests/lib/auto.sh

# A guest this slow has stalls of its own, after which it would wait before it asks again.
is_promoted_anew() {
	local end=$((SECONDS + 15))

	on a ipoibctl reset "${ip4[b]}"
	until statistic_is a rc_promotions -gt "$promotions"; do
		((SECONDS < end)) || return
	done
}

# outlives COMMAND...: the stream does.
outlives() {
	local promotions

	step "$*"
	promotions=$(statistic a rc_promotions)
	eventually is_promoted_anew
	"$@"
}

DRIVER_OPTIONS=auto_connect_rate=8 network default a b
# A guest that is overloaded would stall all the time.
tcpcheck -c a -s b -d both -b 0 -l 8k -i 200 -t $((4 * DEADLINE)) "${ip4[b]}" >/dev/null &
stream=$!
outlives set_auto_connect b 0
set_auto_connect b 1
outlives fault a rules drop match=rc dir=both
eventually statistic_is a rc_opened -eq 0
fault a rules clear
outlives set_mode a connected
set_mode a datagram
outlives on a ethtool -L ib0 combined 1
outlives on b ip link set ib0 down
on b ip link set ib0 up
stop_stream
