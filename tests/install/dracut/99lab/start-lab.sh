#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Mount the lab's usual root under /run, which moves along to the node's root, and
# start the fabric from there.

# dracut sources its hooks, so set -e needs a subshell, and one that no condition encloses.
(
	set -e
	guest=/run/guest
	share() {
		mount -t 9p -o "trans=virtio,version=9p2000.L,msize=512000,$3" "$1" "$2"
	}

	modprobe -a virtio_pci virtio_console 9pnet_virtio 9p overlay
	mkdir -p $guest /run/cache /run/upper /run/work
	share cache /run/cache ro,cache=loose
	mount -t overlay overlay $guest \
		-o "lowerdir=/run/cache/$(getarg lab_root=),upperdir=/run/upper,workdir=/run/work"
	mount --bind /run/cache $guest/cache
	share src $guest/src ro,cache=loose
	mkdir $guest/out
	share out $guest/out rw
	mount -t devtmpfs dev $guest/dev
	mount -t proc proc $guest/proc
	mount -t sysfs sys $guest/sys
	mount -t debugfs debug $guest/sys/kernel/debug
	exec chroot $guest /src/tests/install/netroot/serve
)
# shellcheck disable=SC2181
[ $? = 0 ] || die "the lab's fabric did not start"
