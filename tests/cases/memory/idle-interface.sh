#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# An interface that is up, with nobody connected, posts at most 4 MiB. An SRQ
# is filled at the first connection.
#
# cpus: 1
# matrix: all
. tests/lib/common.sh

network connected a b
expect_counter a posted_bytes -le $((4 << 20))
expect_counter a ud_posted_bytes -gt 0
expect_counter a srq_posted_bytes -eq 0
expect_counter a rc_qps -eq 0

connect a b
expect_counter a "$( ((SRQ)) && echo srq || echo rc)_posted_bytes" -ge 65524
