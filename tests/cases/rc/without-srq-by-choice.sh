#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# use_srq=0 gives each connection a ring, also on an HCA that has an SRQ; and
# use_extension=0 gives plain RFC 4755 between two of our hosts.
#
# srq: 1
# cpus: 1
. tests/lib/common.sh

DRIVER_OPTIONS="use_srq=0 use_extension=0" network connected a b
connect a b
exchange rc a b
expect_counter b srqs -eq 0
expect_counter b rc_posted_bytes -gt 0
expect_statistic a rc_extended -eq 0
