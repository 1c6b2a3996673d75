#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Connected mode carries verified TCP and UDP by RC, up to the largest MTU.
#
# kernels: 5.10 6.1 6.12 debug backport
# matrix: all
# connectx: 6.12 backport debug
. tests/lib/common.sh

network connected a b
expect_attribute a mtu 65520
connect a b

step "a packet of the full MTU is one message"
messages=$(counter b rc_rx_messages)
pings a "${ip4[b]}" -W "$DEADLINE" -M 'do' -s $((65520 - 28))
expect_counter b rc_rx_messages -eq $((messages + 1))

step "TCP and UDP"
exchange rc a b
carried b rc_rx $((4 << 18)) tcpcheck -c a -s b -z -f 4 -b 256k "${ip4[b]}"

step "buffers are where the HCA's abilities put them"
if ((SRQ)); then
	expect_counter b srq_posted_bytes -gt 0
else
	expect_counter b srqs -eq 0
	expect_counter b rc_posted_bytes -gt 0
fi
expect_counter a qp_errors -eq 0
expect_counter b qp_errors -eq 0
