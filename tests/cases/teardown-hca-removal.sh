#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# An HCA is removed under traffic, and returns. Whatever the driver leaves on
# it is a violation.
#
# kernels: 5.10 6.1 6.12 debug backport
# matrix: all
# connectx: 6.12 backport
. tests/lib/common.sh

network connected a b
start_stream a b
flood a "${ip4[b]}"
flood b "${ip4[a]}"
flows a rc
flows b rc

step "removal"
remove_hca a
refused "does not exist" on a ip link show ib0
expect "the number of HCA violations" "$(<$SOFTHCA/violations)" -eq 0

step "the stream goes on when the HCA is back"
add_hca a
hosts_up connected a
flows b rc
stop_stream
