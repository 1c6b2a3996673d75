#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Mount the image under /run, which moves along to the node's root, and
# start the fabric from there.

# dracut sources its hooks, so set -e needs a subshell, and one that no condition encloses.
(
	set -e
	guest=/run/guest

	mount-image install-rpm $guest
	mount -t proc proc $guest/proc
	mount -t sysfs sys $guest/sys
	mount -t debugfs debug $guest/sys/kernel/debug
	exec chroot $guest /src/tests/install/netroot/serve
)
# shellcheck disable=SC2181
[ $? = 0 ] || die "the lab's fabric did not start"
