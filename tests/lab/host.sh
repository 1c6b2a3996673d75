# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# What the lab's scripts share on the host: places, messages and the guest root.

TOP=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
LAB=$TOP/tests/lab
BUILD=$TOP/build
CACHE=${LAB_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/ipoib-cm}

# Cached things are named after their recipes, so that checkouts of different
# versions can share one cache.
recipe_hash() {
	grep -hv -e '^#' -e '^$' "$@" | sha256sum | cut -c1-12
}

ROOT=$CACHE/root-$(recipe_hash "$LAB/packages" "$LAB/dpkg.cfg")
BACKPORT_ROOT=$CACHE/backport-$(recipe_hash "$LAB/backport-packages" "$LAB/dpkg.cfg")
OLDEST_ROOT=$CACHE/oldest-$(recipe_hash "$LAB/oldest-packages" "$LAB"/{,oldest-}dpkg.cfg)
GCC_ROOT=$CACHE/oldest-gcc-$(recipe_hash "$LAB/gcc-packages")
QEMU_ROOT=$CACHE/qemu-$(recipe_hash "$LAB/qemu-packages" "$LAB/dpkg.cfg")
ARM64_ROOT=$CACHE/arm64-root-$(recipe_hash "$LAB/arm64-packages" "$LAB/dpkg.cfg")
DEBUG=debug-$(recipe_hash "$LAB/debug.config")
ARM64=arm64-$(recipe_hash "$LAB/arm64.config")
ARM64_GUEST=arm64-guest-$(recipe_hash "$LAB/arm64-guest.config")

KERNELS='5.10, 6.1, 6.12, backport, debug, arm64-guest or a built tree as ./DIR or /DIR'
FOR_ARM64=(ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu-)
AS_ROOT=()
((EUID == 0)) || AS_ROOT=(--map-root-user)

# shellcheck source=tests/lab/tree.sh
. "$LAB/tree.sh"

say() {
	echo "lab: $*" >&2
}

die() {
	say "$@"
	exit 1
}

# need PROGRAM PACKAGE
need() {
	command -v "$1" >/dev/null ||
		die "$1 is missing: run 'make setup', or install the package $2"
}

# install_packages PACKAGE...: on the host
install_packages() {
	local as_root=()

	((EUID == 0)) || as_root=(sudo)
	command -v "${as_root[0]:-apt-get}" >/dev/null ||
		die "these packages are missing; install them as root: $*"
	say "installing $*"
	"${as_root[@]}" apt-get update
	"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
		apt-get install -y --no-install-recommends "$@"
}

# lock FILE: hold it until this shell exits.
lock() {
	mkdir -p "$(dirname "$1")"
	exec {lock_fd}>"$1"
	flock -n "$lock_fd" && return
	say "waiting for another run, which holds $1"
	flock "$lock_fd"
}

# progress LOG: keep the input in LOG, and show a line of it every ten seconds.
progress() {
	local line shown=$SECONDS

	while IFS= read -r line; do
		printf '%s\n' "$line"
		if ((SECONDS - shown >= 10)); then
			shown=$SECONDS
			say "  ${SECONDS}s: ${line:0:100}"
		fi
	done >"$1"
}

# step TITLE LOG COMMAND...: run a long command, and show its end if it fails.
step() {
	local title=$1 log=$2

	shift 2
	say "$title"
	"$@" 2>&1 | progress "$log" && return
	tail -n 30 "$log" >&2
	die "that failed; the whole log is $log"
}

# in_root COMMAND...: run it in the guest root, with the checkout at /src and
# the cache at /cache. With WITH_CCACHE set, it repeats no compilation.
in_root() {
	# shellcheck disable=SC2016
	unshare "${AS_ROOT[@]}" --mount sh -ec '
		root=$1 path=$4/usr/local/bin:/usr/sbin:/usr/bin
		mount --bind "$2" "$root/src"
		mount --bind "$3" "$root/cache"
		mount --rbind /dev "$root/dev"
		mount --rbind /proc "$root/proc"
		mount -t tmpfs tmpfs "$root/tmp"
		shift 4
		exec env -i HOME=/tmp PATH="$path" LC_ALL=C.UTF-8 \
			CCACHE_DIR=/cache/ccache CCACHE_MAXSIZE=1G CCACHE_COMPILERCHECK=content \
			unshare --root="$root" --wd=/src "$@"
	' in_root "$ROOT" "$TOP" "$CACHE" "${WITH_CCACHE:+/usr/lib/ccache:}" "$@"
}

# on_host PATH: where the host has what in_root sees there
on_host() {
	case $1 in
	/cache/*) echo "$CACHE${1#/cache}" ;;
	/src/*) echo "$TOP${1#/src}" ;;
	esac
}

# debian_kernel ROOT RELEASE-PREFIX
debian_kernel() {
	local dir

	dir=$(echo "$1/lib/modules/$2"*)
	KROOT=$1
	RELEASE=${dir##*/}
	KDIR=/usr/src/linux-headers-$RELEASE
	KMODULES=/cache/${1##*/}/lib/modules/$RELEASE
	VMLINUX=$1/boot/vmlinux-$RELEASE
}

# own_kernel CACHE-ENTRY
own_kernel() {
	KROOT=$ROOT
	RELEASE=$(<"$CACHE/$1/source/include/config/kernel.release")
	KDIR=/cache/$1/source
	KMODULES=/cache/$1/lib/modules/$RELEASE
	VMLINUX=$CACHE/$1/source/vmlinux
}

arm64_guest_kernel() {
	"$LAB/mkroot" arm64
	"$LAB/mkkernel" arm64-guest
	own_kernel "$ARM64_GUEST"
	VMLINUX=${VMLINUX%/*}/arch/arm64/boot/Image
	GUEST_ROOT=$ARM64_ROOT MACHINE=aarch64 CROSS=("${FOR_ARM64[@]}")
}

# select_kernel NAME: set RELEASE, VMLINUX for its image, KROOT for the root that has
# its compiler, or nothing for the host, and KDIR for the headers there. KMODULES has
# the kernel's own modules, as in_root sees them. Its guests are of the kind MACHINE,
# run the programs of GUEST_ROOT, and reach the host by the file system SHARES.
select_kernel() {
	"$LAB/mkroot"
	GUEST_ROOT=$ROOT MACHINE=x86_64 CROSS=() SHARES=9p
	case $1 in
	5.10) "$LAB/mkroot" oldest && debian_kernel "$OLDEST_ROOT" "$1." ;;
	6.1 | 6.12) debian_kernel "$ROOT" "$1." ;;
	backport) "$LAB/mkroot" backport && debian_kernel "$BACKPORT_ROOT" '' ;;
	debug) "$LAB/mkkernel" debug && own_kernel "$DEBUG" ;;
	arm64) "$LAB/mkkernel" arm64 && own_kernel "$ARM64" ;;
	arm64-guest) arm64_guest_kernel ;;
	tree-*) tree_kernel "$1" ;;
	*) die "there is no kernel '$1': choose $KERNELS" ;;
	esac
	SHARES=${LAB_SHARES:-$SHARES}
}

# kbuild MAKE-ARGUMENT...: for the selected kernel, with the checkout as M=/src
kbuild() {
	local make=(make -j"$(nproc)" -C "$KDIR" "${CROSS[@]}")

	if [ "$KROOT" ]; then
		ROOT=$KROOT WITH_CCACHE=1 in_root "${make[@]}" "$@"
	else
		# The variables of "make test KERNEL=..." are not meant for kbuild.
		env -i PATH="$PATH" HOME="$HOME" "${make[@]}" "${@/#M=\/src/"M=$TOP"}"
	fi
}

# kbuild_module DIRECTORY MAKE-ARGUMENT...: the linters and the tests use the
# same options, so that one compilation serves both.
kbuild_module() {
	kbuild -s "M=/src/${1%/.}" W=1 KCFLAGS=-g0 CONFIG_DEBUG_INFO_BTF_MODULES= "${@:2}"
}

# sources FIND-ARGUMENTS...: the files there, less what kbuild leaves behind
sources() {
	find "$@" -type f ! -name '.*' ! -name '*.o' ! -name '*.ko' ! -name '*.mod' \
		! -name '*.mod.c' ! -name Module.symvers ! -name modules.order \
		! -path "*compat/config.h" ! -path "*/.*" -print | sort
}

# link_sources DIRECTORY FILE...: these kernels build a module beside its
# source, so each kernel gets a tree of links to it.
link_sources() {
	local dir=$1 file

	mkdir -p "$dir"
	find "$dir" -type l -delete
	for file in "${@:2}"; do
		mkdir -p "$(dirname "$dir/$file")"
		ln -sfr "$file" "$dir/$file"
	done
}
