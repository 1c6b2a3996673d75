#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Small packets go inline where the HCA can, and received ones carry a flow hash.
#
# connectx: 6.12
. tests/lib/common.sh

TRACING=/sys/kernel/debug/tracing
EVENTS=("$TRACING"/events/net/{netif_receive_skb,napi_gro_receive}_entry)

# hashes ADDRESS: those of four flows of four datagrams each, with how often each came
hashes() {
	local event

	put $TRACING/trace
	for event in "${EVENTS[@]}"; do
		put "$event/enable" 1
	done
	udpcheck -c a -s b -f 4 -n 4 -l 111 "$1" >/dev/null
	for event in "${EVENTS[@]}"; do
		put "$event/enable" 0
	done
	sed -n 's/.* hash=\(.* l4_hash=.\) len=1[35]9 .*/\1/p' $TRACING/trace | sort | uniq -c | xargs
}

network connected a b
connect a b
reach a "${ip6[b]}"

step "inline"
before=$(counter a inline_sends)
udpcheck -c a -s b -e -n 16 -l 64 "${ip4[b]}" >/dev/null
if [ "$PROFILE" = rdmavt ]; then
	expect_counter a inline_sends -eq 0
else
	expect_counter a inline_sends -ge $((before + 16))
fi

step "the hash"
for address in "${ip4[b]}" "${ip6[b]}"; do
	expect_match "the hashes" "$(hashes "$address") " '^(4 0x[0-9a-f]{8} l4_hash=1 ){4}$'
done
on b ethtool -K ib0 rxhash off
expect "the hashes" "$(hashes "${ip4[b]}")" = "16 0x00000000 l4_hash=0"
