#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# tests/ofed/stage installs beside a stand-in for OFED, and meets each refusal.
# Here a kernel confirms it: what was installed loads, and what was refused does not.
# After a failed upgrade, or a change of OFED, the host and its initramfs still load a driver.
#
# kernels: 6.12
# matrix: one
# cpus: 1
# driver: debian
# prepare: tests/ofed/stage
. tests/lib/common.sh

KEPT=/src/build/ofed/kept
release=$(uname -r)

# on_host STATE PARAMETER...
on_host() {
	# shellcheck disable=SC2016
	unshare --mount sh -ec 'mount --bind "$1$2" "$2"; shift 2; modprobe ib_ipoib "$@"' \
		sh "$KEPT/$1" "/lib/modules/$release" "${@:2}"
}

# in_initramfs STATE PARAMETER...
in_initramfs() {
	chroot "$KEPT/$1" /sbin/modprobe ib_ipoib "${@:2}"
}

# expect_driver VERSION COMMAND...: only ours has one.
expect_driver() {
	"${@:2}" send_queue_size=512
	expect "the driver's version" "$(cat /sys/module/ib_ipoib/version 2>/dev/null || true)" = "$1"
	expect "its parameter" "$(</sys/module/ib_ipoib/parameters/send_queue_size)" = 512
	grep -oE '^(ib_|mlx_compat)\w*' /proc/modules | xargs rmmod
}

cp -R $KEPT/hooks/usr /

step "after a failed upgrade, the initramfs has the old driver"
expect_driver 0.0.1 in_initramfs failed-upgrade

step "when OFED has changed or gone, the stack's own driver loads"
expect_driver '' on_host ofed-updated
expect_driver '' in_initramfs ofed-updated-initramfs
expect_driver '' in_initramfs ofed-updated-dracut
expect_driver '' on_host ofed-removed

step "after DKMS has installed ours, it runs on OFED's stack"
expect_driver "$(<VERSION)" on_host installed
logged 'the miniature runs on: stand-in'
expect_driver "$(<VERSION)" in_initramfs installed-initramfs

step "a parameter that ours refuses does not bring another driver"
refused 'Invalid argument' on_host installed refused=1
[ ! -e /sys/module/ib_ipoib ] || fail "modprobe loaded a driver"

step "modules for other stacks do not load"
for module in plain mismatched; do
	refused 'Invalid parameters' insmod $KEPT/$module.ko
done
logged 'disagrees about version of symbol ib_wc_status_msg'

step "after the removal, OFED's driver loads"
rmmod ib_core mlx_compat
rm /usr/lib/modprobe.d/*ipoib-cm.conf
expect_driver '' on_host removed
modprobe -d $KEPT/installed ib_core

# This lasts until the guest ends, which is why the test has a boot to itself.
step "the check reads a real kernel's demand for signatures"
insmod $KEPT/signed.ko
rmmod ib_ipoib
put /sys/module/module/parameters/sig_enforce Y
refused 'Key was rejected' insmod $KEPT/signed.ko
mount --bind "$KEPT/installed/lib/modules/$release" "/lib/modules/$release"
refused 'sig_enforce demands an enrolled key' \
	scripts/check-loadable "$release" "/usr/src/linux-headers-$release" $KEPT/signed.ko
umount "/lib/modules/$release"
rmmod ib_core mlx_compat
