#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The lab is right if Debian's unmodified driver works in it.
#
# driver: debian
# cpus: 1
. tests/lib/common.sh

network datagram a b
[ ! -e /sys/module/ib_ipoib/version ] || fail "modprobe did not load Debian's driver"
expect_attribute a mtu 2044
exchange ud a b

step "connected mode"
set_mode a connected
set_mode b connected
connect a b
reach a "${ip4[b]}" -M 'do' -s 65000
reach b "${ip6[a]}"
exchange rc a b
expect_counter b srqs -eq "$SRQ"

step "the check that ends every test notices a driver's objects"
refused "left with ud_qps 1" expect_released a
