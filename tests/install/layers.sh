# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Keep the states of a system as overlays of the guest root that see nothing of
# the checkout. The script that sources this supplies unpack_initramfs.

# shellcheck source=tests/lab/host.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lab/host.sh"

if [ -z "${OWN_MOUNTS:-}" ]; then
	"$LAB/mkroot"
	OWN_MOUNTS=1 exec unshare "${AS_ROOT[@]}" --mount "$0"
fi

# layer NAME FUNCTION [LOWER-LAYER]...: call FUNCTION, and keep what it changes.
layer() {
	local name=$1 lower='' below

	for below in "${@:3}"; do
		lower+=$STAGE/$below:
	done
	say "$name"
	mkdir -p "$STAGE"/{"$name",work,root}
	mount -t overlay overlay "$STAGE/root" \
		-o "userxattr,lowerdir=$lower$ROOT,upperdir=$STAGE/$name,workdir=$STAGE/work"
	"$2"
	[[ $name != *-@(installed|removed) ]] || unpack_initramfs
	umount "$STAGE/root"
	rm -rf "$STAGE/work"
}

# as_admin COMMAND...: in the current layer, and there in the clone
as_admin() {
	ROOT=$STAGE/root TOP=$STAGE/clone WITH_CCACHE=1 in_root "$@"
}

# in_image COMMAND...: in the current layer, and there among the binary packages
in_image() {
	ROOT=$STAGE/root TOP=$STAGE/packages in_root "$@"
}

# The clone is of the files as they are, committed or not.
clone() {
	local git=(git --git-dir=/tmp/origin --work-tree=/src -c user.name=lab -c user.email=lab@lab.example)

	in_root sh -ec "git init -q --bare -b main /tmp/origin; ${git[*]} add -A; ${git[*]} commit -qm lab
		git clone -q file:///tmp/origin /src/build/${STAGE##*/}/clone"
}

# start_staging NAME: in build/NAME, for Linux 6.12
start_staging() {
	STAGE=$BUILD/$1
	select_kernel 6.12
	lock "$STAGE.lock"
	rm -rf "$STAGE"
	mkdir -p "$STAGE"
	clone
}

# No kernel of this root is running, so KDIR has to name one.
admin_make() {
	as_admin make "KDIR=/lib/modules/$RELEASE/build" "$@"
}

# build_kmod deb|rpm: signed with a key that stays in the current layer, and that $STAGE/vmlinux trusts
build_kmod() {
	as_admin openssl req -new -x509 -nodes -subj /CN=lab -newkey ec -pkeyopt ec_paramgen_curve:P-256 \
		-keyout /root/key -outform DER -out /root/certificate 2>/dev/null
	admin_make -j"$(nproc)" "kmod-$1" SIGN_KEY=/root/key SIGN_CERT=/root/certificate
	mv "$STAGE/clone/build/kmod-$1/$RELEASE" "$STAGE/packages"
	as_admin tests/install/trust-key "/boot/${VMLINUX##*/}" /root/certificate >"$STAGE/vmlinux"
}

# A node's image has nothing to build with.
remove_build_tools() {
	as_admin apt-get -qq -o DPkg::Options::=--force-unsafe-io purge \
		'?and(?installed, ?name("^(cpp|dkms$|make$|binutils|linux-(headers|kbuild))"))' >/dev/null
}

# stage_kmod: the script that sources this supplies the four steps.
stage_kmod() {
	layer builder build_packages base
	layer image make_image base
	layer kmod-installed install_kmod image base
	layer kmod-removed remove_kmod kmod-installed image base
}

keep_one_kernel() {
	rm -rf "$STAGE"/root/{usr/lib/modules/6.1.*,boot/*-6.1.*,var/lib/man-db/auto-update}
}
