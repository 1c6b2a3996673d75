#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2154
# A dracut module that supplies what a real node finds ready: an adapter, a
# fabric and a server for its root.

installkernel() {
	instmods virtio_pci virtio_console 9pnet_virtio 9p overlay
}

install() {
	inst_multiple chroot
	inst_script "$moddir/mount-image" /bin/mount-image
	inst_hook pre-udev 90 "$moddir/start-lab.sh"
}
