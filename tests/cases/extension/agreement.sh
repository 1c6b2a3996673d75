#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Two of our hosts agree on the extension; what private data says is obeyed.
. tests/lib/offload.sh

# says HOST OFFSET HEX: in its REQs and REPs
says() {
	fault "$1" rules corrupt match=cm_req "offset=$2" "data=$3"
	fault "$1" rules corrupt match=cm_rep "offset=$2" "data=$3"
}

# A new connection in each direction, under the rules now in force
agree_anew() {
	on b ip link set ib0 down
	eventually counter_is a rc_qps -eq 0
	on b ip link set ib0 up
	wait_for_hosts b
	connect a b
}

network connected a b
small_mtu a b
least_segments a 16
least_segments b 16
connect a b

step "whole GSO packets pass at MTU 2044"
expect_statistic a rc_extended -ge 1
expect_statistic b rc_extended -ge 1
sends_whole a b
reach b "${ip6[a]}"
sends_whole b a "${ip6[a]}"
messages_average b rx -gt 6000 tcpcheck -c a -s b -z -b 2m "${ip4[b]}"

step "unknown feature bits and reserved bytes are ignored"
says b $((FEATURES - 2)) ffffffffffff
agree_anew
sends_whole a b
sends_whole b a

step "GSO is void without CSUM"
fault b rules clear
says b $FEATURES 00000002
agree_anew
expect_statistic a rc_extended -ge 1
sends_segments a b
checksums_protect a b

step "a small buffer is respected"
fault b rules clear
says b $BUFFER_SIZE 00001000
agree_anew
messages_average b rx -le 4096 tcpcheck -c a -s b -b 512k "${ip4[b]}"

for change in "$((MAGIC + 7)) 00" "$VERSION 02"; do
	step "with byte ${change% *} of a REQ set to ${change#* }, the connection is plain"
	fault b rules clear
	fault b rules corrupt match=cm_req dir=both "offset=${change% *}" "data=${change#* }"
	agree_anew
	expect_statistic a rc_extended -eq 0
	expect_statistic b rc_extended -eq 0
	sends_segments a b
done
expect_counter a cm_rej -eq 0
expect_statistic b rx_bad_header -eq 0

step "a buffer below the minimum is refused"
fault b rules clear
says b $BUFFER_SIZE 00000053
on b ip link set ib0 down
on b ip link set ib0 up
wait_for_hosts b
reach b "${ip4[a]}"
eventually counter_is a cm_rej -ge 1
