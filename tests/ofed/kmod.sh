# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The part of "stage" that tests the binary packages. The host's kernel demands signatures, and
# has the key "ours".

OTHER=6.12.0-9-other

# Its headers differ in nothing that kbuild notices, as is so with two of RHEL's kernels.
add_other_kernel() {
	local header=$HOST/usr/src/other/include/generated/utsrelease.h

	cp -a "$HOST$KDIR" "$HOST/usr/src/other"
	sed -i "s/\".*\"/\"$OTHER\"/" "$header"
	touch -r "$HOST$KDIR/${header#*/other/}" "$header"
	cp -a "$HOST$MODULES" "$HOST/lib/modules/$OTHER"
	rm "$HOST/lib/modules/$OTHER/build"
}

# build_kmods DIRECTORY RELEASE MAKE-ARGUMENT...
build_kmods() {
	admin_make kmod-deb kmod-rpm 'CFLAGS=-O0 -g' "${@:3}" >"$STAGE/kmod.log" 2>&1 || die "$(<"$STAGE/kmod.log")"
	mkdir "$CLONE/$1"
	mv "$CLONE"/build/kmod-*/"$2"/*.{deb,rpm} "$CLONE/$1"
}

# in_chroot COMMAND: as in an image that is being made, with neither /proc nor the checkout
in_chroot() {
	unshare --root="$HOST" --wd=/packages env -i PATH=/usr/sbin:/usr/bin sh -c "$1"
}

# pretend_deb KERNEL-RELEASE, pretend_rpm KERNEL-RELEASE: its package is installed.
pretend_deb() {
	put "$HOST/opt/kernel/DEBIAN/control" \
		"Package: linux-image-$1\nVersion: 1\nArchitecture: all\nMaintainer: lab\nDescription: stand-in"
	in_chroot 'dpkg-deb --build /opt/kernel kernel.deb && dpkg --install kernel.deb'
}

pretend_rpm() {
	cp "$TOP/tests/install/rpm-host.spec" "$CLONE"
	put "$HOST/etc/rpm/macros" '%_dbpath /var/lib/rpm'
	as_admin sh -ec "rpmbuild --quiet -bb -D 'glibc 36' -D '_wrong_version_format_terminate_build 0' \
			-D 'has kernel-uname-r = $RELEASE kernel-uname-r = $1' rpm-host.spec
		rpm --upgrade --force /tmp/rpmbuild/RPMS/noarch/host-*.rpm"
}

# install_deb, install_rpm DIRECTORY [VARIABLE=VALUE]: with the check that the manual asks for
install_deb() {
	in_chroot "${2:-} dpkg --install $1/*.deb"
}

install_rpm() {
	in_chroot "${2:-} rpm --upgrade --replacepkgs $1/*.rpm && rpm --verify --all 'ipoib*'"
}

# remove_deb PACKAGE..., remove_rpm PACKAGE...
remove_deb() {
	in_chroot "dpkg --remove $*"
}

remove_rpm() {
	in_chroot "rpm --erase $*"
}

# tree: the names of all that installing might leave
tree() {
	find "$HOST"/{etc,lib/modules,usr/lib/{modprobe.d,dracut/modules.d,ipoib*},usr/{sbin,share/{doc,licenses}}/ipoib*} \
		2>/dev/null | sort || true
}

# try_kmods deb|rpm DEPENDENCY-REGEX
try_kmods() {
	local install=install_$1 remove=remove_$1 skip=IPOIB_SKIP_KEY_CHECK=1 before

	say "$1: a binary package wants exactly its kernel"
	"pretend_$1" "$OTHER.1"
	before=$(tree)
	refused "$2" "$install" other $skip
	"$remove" "ipoib-cm-kmod-$OTHER" ipoibctl >/dev/null 2>&1 || true
	"pretend_$1" $OTHER

	say "$1: a refusal names its cause, and an upgrade that is refused keeps the old driver"
	refused 'sig_enforce demands a signature.*IPOIB_SKIP_KEY_CHECK.*NOT installed' "$install" old
	"$install" old $skip
	expect_version 0.0.1
	refused "not enrolled.*--import /usr/lib/ipoib-cm-kmod/${RELEASE//+/.}/certificate.der.*NOT installed" \
		"$install" new
	"$install" new $skip
	expect_version "$(<"$TOP/VERSION")"
	cmp "$HOST$MODULES/updates/ib_ipoib.ko" "$CLONE/new/ib_ipoib.ko"

	say "$1: packages for two kernels come and go independently"
	"$install" other $skip
	"$remove" "ipoib-cm-kmod-$RELEASE"
	expect_choice "$IN_TREE"
	says "/$OTHER/updates/ib_ipoib.ko" as_admin modinfo -k $OTHER -n ib_ipoib
	ls "$HOST"/{lib/modprobe.d/zz99-ipoib-cm.conf,usr/lib/ipoib-cm/fall-back}
	"$remove" "ipoib-cm-kmod-$OTHER" ipoibctl
	! comm -13 <(echo "$before") <(tree) | grep . || die "that is left"
}

# test_deb has left the DKMS package.
try_switch() {
	say "apt puts the binary packages in the place of the DKMS one, and keeps an ipoibctl"
	as_admin env IPOIB_SKIP_KEY_CHECK=1 dpkg --install new.deb
	refused 'Depends: ipoibctl' as_admin sh -c 'apt-get -y install ./new/ipoib-cm-kmod-*.deb'
	as_admin sh -c 'apt-get -y install ./new/*.deb'
	expect_choice updates/ib_ipoib.ko
	says '^ipoibctl: /usr/sbin/ipoibctl$' as_admin dpkg --search /usr/sbin/ipoibctl
	remove_deb "ipoib-cm-kmod-$RELEASE" ipoibctl
	expect_nothing_left
}

# The scripts do not care which kind of package has brought them, or none.
try_hook() {
	local package=build/kmod-files/usr/lib/ipoib-cm-kmod/$RELEASE
	local hook=(as_admin "$package/scripts/kmod-hook")

	say "a binary package holds the certificate but not the key, and finds it enrolled"
	add_ofed updates/dkms
	as_admin sh -c 'openssl x509 -inform DER -in /root/ours.der | cat /root/ours.key - >/root/both.pem'
	admin_make kmod-files SIGN_KEY=/root/both.pem SIGN_CERT=/root/both.pem
	cmp "$HOST/root/ours.der" "$CLONE/$package/certificate.der"
	"${hook[@]}" install

	say "it outranks OFED's driver, and is refused without OFED, or beside DKMS"
	expect_choice "$OURS"
	"${hook[@]}" remove
	remove_ofed
	refused "built for OFED's RDMA stack" "${hook[@]}" install
	put "$HOST/var/lib/dkms/ipoib-cm/kernel-$RELEASE-x86_64" ''
	refused 'DKMS has installed one' "${hook[@]}" install
	rm -r "$HOST/var/lib/dkms/ipoib-cm"
}

test_kmod() {
	say "building binary packages"
	refused 'drop CROSS_COMPILE' admin_make kmod-deb CROSS_COMPILE=aarch64-linux-gnu-
	add_other_kernel
	echo 0.0.1 >"$CLONE/VERSION"
	build_kmods old "$RELEASE"
	cp "$TOP/VERSION" "$CLONE"
	build_kmods new "$RELEASE" "${SIGNED[@]}"
	cp "$CLONE/build/ib_ipoib.ko" "$CLONE/new"
	build_kmods other $OTHER KDIR=/usr/src/other
	mkdir "$HOST/packages"
	cp -R "$CLONE"/{old,new,other} "$HOST/packages"

	try_kmods deb "depends on linux-image-$OTHER "
	try_kmods rpm "kernel-uname-r = $OTHER is needed"
	rm -r "$HOST/lib/modules/$OTHER"
	try_switch
	try_hook
}
