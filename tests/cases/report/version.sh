#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# ipoibctl --version names its own version and the loaded driver's, or says that ours is not loaded.
#
# kernels: 6.12
# cpus: 1
# matrix: one
# srq: 1
. tests/lib/common.sh

version=$(<VERSION)

# expect_versions SECOND-LINE JSON-MEMBER [WRAPPER]...
expect_versions() {
	local text json

	text=$("${@:3}" ipoibctl --version)
	expect "the text" "$text" = "ipoibctl $version"$'\n'"$1"
	json=$("${@:3}" ipoibctl -j -V)
	expect "the JSON" "$json" = "[{\"ipoibctl\":\"$version\",$2}]"
}

start_fabric
expect_versions 'ib_ipoib is not loaded' '"cause":"not-loaded"'

use-driver debian
modprobe ib_ipoib
use-driver ours
expect_versions "the loaded ib_ipoib is not ipoib-cm's" '"cause":"other-driver"'
unload_driver

load_driver
expect_versions "ib_ipoib $version" "\"driver\":\"$version\"" setpriv --reuid=65534 --inh-caps=-all
expect "the one line" "$(ipoibctl -o -version)" = "ipoibctl $version, ib_ipoib $version"
refused 'takes no command' ipoibctl --version status

step "the driver's version is the kernel's word, and not ipoibctl's own"
put /run/lab/version 0.0.1
mount --bind /run/lab/version /sys/module/ib_ipoib/version
expect_versions 'ib_ipoib 0.0.1' '"driver":"0.0.1"'
umount /sys/module/ib_ipoib/version
