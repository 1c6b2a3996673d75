# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# Check the states of a system that tests/install has left in $STAGE, on the hosts a and b.

SYSTEM=/run/system
version=$(<VERSION)
release=$(uname -r)

# enter LAYER...: mount that state of the system.
enter() {
	local layers

	printf -v layers "$STAGE/%s:" "$@" base
	mkdir -p $SYSTEM
	mount -t overlay overlay $SYSTEM -o "userxattr,lowerdir=$layers/cache/$lab_root"
}

inside() {
	chroot "$SYSTEM" "$@"
}

# expect_choice DIRECTORY VERSION: of modprobe, on the system and in its initramfs
expect_choice() {
	local base

	for base in / /initramfs; do
		expect_match "the module in $base" "$(inside modinfo -b $base -n ib_ipoib)" \
			"/lib/modules/${release//+/\\+}/$1/ib_ipoib\\.ko"
		expect "its version" "$(inside modinfo -b $base -F version ib_ipoib)" = "$2"
	done
}

# expect_installed MODULE-DIRECTORY PREFIX
expect_installed() {
	expect_choice "$1" "$version"
	inside modprobe --ignore-install -d /initramfs ib_ipoib
	expect "the version from the initramfs" "$(</sys/module/ib_ipoib/version)" = "$version"
	unload_driver
	inside modprobe ib_ipoib
	hosts_up connected a b
	expect "the version in ethtool -i" "$(field version "$(on a ethtool -i ib0)")" = "$version"
	connect a b
	carried b rc_rx $((1 << 19)) tcpcheck -c a -s b -b 512k "${ip4[b]}"
	expect_match "the list of peers" "$(on a "$SYSTEM$2/sbin/ipoibctl" peers)" "${ip4[b]}"
	expect "the versions" "$("$SYSTEM$2/sbin/ipoibctl" -o -V)" = "ipoibctl $version, ib_ipoib $version"
	inside sh -c "test -s $2/share/man/man8/ipoibctl.8*"
	unload_driver
}

expect_removed() {
	expect_choice kernel/drivers/infiniband/ulp/ipoib ''
	inside modprobe ib_ipoib
	[ ! -e /sys/module/ib_ipoib/version ] || fail "modprobe still loads our driver"
	unload_driver
	expect "what is left" "$(find $SYSTEM/{usr/src,var/lib/dkms,usr/{,local/}{sbin,share/man/man8}} \
		$SYSTEM/{etc/{depmod.d,initramfs-tools/hooks},usr/lib/{,modprobe.d,dracut/modules.d}} \
		"$SYSTEM/lib/modules/$release/"{,extra,updates/{,dkms}} -maxdepth 1 -name '*ipoib*' 2>/dev/null ||
		true)" = ''
}

# try WAY MODULE-DIRECTORY PREFIX
try() {
	step "$1"
	enter "$1-installed"
	expect_installed "$2" "$3"
	umount $SYSTEM
	enter "$1-removed" "$1-installed"
	expect_removed
	umount $SYSTEM
}

# The kernel has loaded the binary package's driver from the initramfs, and found its signature good.
expect_booted_signed() {
	expect "the loaded version" "$(</sys/module/ib_ipoib/version)" = "$version"
	expect "its taints" "$(</sys/module/ib_ipoib/taint)" = O
}

# try_image: the one that this guest runs in. No unsigned module loads afterwards.
try_image() {
	local modules=/lib/modules/$release file

	step "the binary package's removal"
	enter kmod-removed kmod-installed image
	expect_removed
	umount $SYSTEM

	step "the binary package, with signatures enforced"
	# The lab has put its own modules over the image's.
	while mountpoint -q "$modules"; do
		umount "$modules"
	done
	for file in /usr/bin/{cc,gcc,ld,make} /usr/sbin/dkms /usr/src/linux-headers-* /root/key; do
		[ ! -e "$file" ] || fail "the image has $file"
	done
	put /sys/module/module/parameters/sig_enforce Y
	# This kernel trusts the package's key in the place of Debian's.
	refused 'Key was rejected' insmod "$modules"/kernel/drivers/infiniband/ulp/ipoib/ib_ipoib.ko
	SYSTEM=/ expect_installed updates /usr
}
