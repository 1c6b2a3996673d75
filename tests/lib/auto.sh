# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What the tests of automatic connections add to tests/lib/report.sh.
. tests/lib/report.sh

# set_auto_connect HOST 0|1
set_auto_connect() {
	put "$(sysfs "$1")/auto_connect" "$2"
}

# burst A B: enough verified TCP to make a peer busy, in well under a second
burst() {
	tcpcheck -c "$1" -s "$2" -b 10m "${ip4[$2]}" >/dev/null
}

is_promoted() {
	peer_shows "$1" "$2" 'transport rc extended automatic'
}

promotes() {
	burst "$1" "$2" && is_promoted "$1" "$2"
}

# promote A B
promote() {
	eventually promotes "$1" "$2"
}

# stays_on_ud A B WHY: however busy it is
stays_on_ud() {
	carried "${hca_of[$2]}" ud_rx $((10 << 20)) burst "$1" "$2"
	eventually peer_shows "$1" "$2" "transport ud why $3 "
}

# These two are for the hosts a and b.
cut_rc() {
	fault a rules drop match=rc dir=both
}

both_use_ud() {
	peer_shows a b 'transport ud why connection-failed .*stalled' &&
		peer_shows b a 'transport ud why connection-failed .*stalled'
}

# channels_with HOST rx|tx PACKETS: how many have counted so many, but for channel 0, which has the datagrams
channels_with() {
	on "$1" ethtool -S ib0 | awk -v name="^ch[1-9][0-9]*_$2_packets:" -v least="$3" '
		$1 ~ name && $2 >= least { count++ } END { print count + 0 }'
}

# nothing_is_wrong HOST...: by any of the ways in which a host could complain
nothing_is_wrong() {
	local host statistics name

	for host; do
		statistics=$(on "$host" ethtool -S ib0)
		for name in peers_fallback rc_{fallbacks,rejected,refused,evicted}; do
			expect "$name of host $host" "$(field "$name" "$statistics")" -eq 0
		done
		healthy on "$host" ipoibctl check
	done
	expect_logged 0 'no connection|limit reached'
}
