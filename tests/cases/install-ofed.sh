#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# tests/ofed/stage installs beside a stand-in for OFED, and meets each refusal.
# Here a kernel confirms it: what was installed loads, and what was refused does not.
#
# kernels: 6.12
# matrix: one
# cpus: 1
# driver: debian
# prepare: tests/ofed/stage
# sets: extra second
. tests/lib/common.sh

KEPT=/src/build/ofed/kept
release=$(uname -r)

step "after DKMS has installed ours, it runs on OFED's stack"
modprobe -d $KEPT/installed ib_ipoib
logged 'the miniature runs on: stand-in'
rmmod ib_ipoib

step "modules for other stacks do not load"
for module in plain mismatched; do
	refused 'Invalid parameters' insmod $KEPT/$module.ko
done
logged 'disagrees about version of symbol ib_wc_status_msg'

step "after the removal, OFED's driver loads"
modprobe -d $KEPT/removed ib_ipoib
[ ! -e /sys/module/ib_ipoib/version ] || fail "modprobe still loads our driver"
rmmod ib_ipoib

# This lasts until the guest ends, which is why the test has a boot to itself.
step "the check reads a real kernel's demand for signatures"
insmod $KEPT/signed.ko
rmmod ib_ipoib
put /sys/module/module/parameters/sig_enforce Y
refused 'Key was rejected' insmod $KEPT/signed.ko
mount --bind "$KEPT/removed/lib/modules/$release" "/lib/modules/$release"
refused 'sig_enforce demands an enrolled key' \
	scripts/check-loadable "$release" "/usr/src/linux-headers-$release" $KEPT/signed.ko
umount "/lib/modules/$release"
rmmod ib_core mlx_compat
