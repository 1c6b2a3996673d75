#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# ethtool -K turns the extension's offloads off and on again.
#
# kernels: 5.10 6.1 6.12 backport
. tests/lib/offload.sh

offload() {
	on "$1" ethtool -K ib0 "${@:2}" >/dev/null
}

# Changing what a host receives makes its connections anew.
receive_offload() {
	local replies

	replies=$(counter b cm_rep)
	offload b rx "$1"
	eventually reconnected "$replies"
	connect a b
}

reconnected() {
	pings a "${ip4[b]}" && counter_is b cm_rep -gt "$1"
}

network connected a b
small_mtu a b
least_segments a 16
least_segments b 16
connect a b
features=$(on a ethtool -k ib0)
for feature in rx-checksumming tx-checksumming tcp-segmentation-offload; do
	expect $feature "$(field $feature "$features")" = on
done

step "tso off"
offload a tso off
sends_segments a b
sends_whole b a
offload a tso on
sends_whole a b

step "tx off"
offload a tx off
sends_segments a b
checksums_protect a b
offload a tx on
sends_whole a b

step "rx off"
receive_offload off
sends_segments a b
checksums_protect a b
receive_offload on
sends_whole a b

step "all of them under traffic"
start_stream a b
for change in "tso off" "tx off" "rx off" "tx on tso on" "rx on"; do
	# shellcheck disable=SC2086
	offload a $change
	flows b rc
done
stop_stream
