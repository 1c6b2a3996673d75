#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# After "make install", DKMS or the package, modprobe and the initramfs have our
# driver, and it passes traffic. After each removal they have Debian's again.
# This guest has booted an image into which the binary package was installed.
#
# kernels: 6.12
# matrix: one
# cpus: 1
# driver: debian
# prepare: tests/install/stage
# qemu: -kernel build/install/vmlinux -initrd build/install/initramfs.img
# kernel-args: boot=lab init=/src/tests/lab/guest-init
. tests/lib/common.sh
. tests/lib/installed.sh

STAGE=/src/build/install

staged_files() {
	enter "$@"
	(cd $SYSTEM/staged && find . -type f -printf '%P\n' | sort | xargs)
	umount $SYSTEM
}

expect_booted_signed
unload_driver

start_fabric
add_hca a
add_hca b
start_sm

try make updates /usr/local
try dkms updates/dkms /usr/local
try deb updates/dkms /usr

step DESTDIR
expect_match "what was staged" "$(staged_files make-installed)" \
	"^$(echo etc/initramfs-tools/hooks/zz-ipoib-cm lib/modprobe.d/zz99-ipoib-cm.conf \
		'lib/modules/[^ ]*/'{ipoib-cm.stack,updates/ib_ipoib.ko} \
		usr/lib/{dracut/modules.d/90ipoib/module-setup.sh,ipoib-cm/fall-back} \
		usr/local/{sbin/ipoibctl,share/man/man8/ipoibctl.8})\$"
expect "what is left of it" "$(staged_files make-removed make-installed)" = ''

try_image
