#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# With use_extension=0, messages are RFC 4755's and checksums are true.
. tests/lib/offload.sh

DRIVER_OPTIONS=use_extension=0 network connected a b
small_mtu a b
connect a b
reach a "${ip6[b]}"

expect_statistic a rc_extended -eq 0
expect_statistic b rc_extended -eq 0
sends_segments a b
sends_segments a b "${ip6[b]}"
messages_average b rx -eq $((4 + 20 + 8 + 1000)) udpcheck -c a -s b -l 1000 "${ip4[b]}"
expect "the number of checksum errors" "$(checksum_errors b)" -eq 0
checksums_protect a b
