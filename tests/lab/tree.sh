# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# A kernel tree that the user has built. The lab writes nothing there.

# A guest boots, and passes traffic on softhca, with these.
TREE_OPTIONS=(X86_64 MODULE_UNLOAD BLK_DEV_INITRD DEVTMPFS TMPFS OVERLAY_FS DEBUG_FS MAGIC_SYSRQ
	SERIAL_8250_CONSOLE VIRTIO_PCI VIRTIO_CONSOLE PCI_MSI NET_NS IPV6 PAGE_POOL INFINIBAND
	INFINIBAND_USER_MAD)

# tree_has TREE OPTION
tree_has() {
	grep -q "^CONFIG_$2=[ym]" "$1/.config"
}

# tree_shares TREE: the file system by which its guests reach the host's directories
tree_shares() {
	if tree_has "$1" 9P_FS && tree_has "$1" NET_9P_VIRTIO; then
		echo 9p
	elif tree_has "$1" VIRTIO_FS; then
		echo virtiofs
	fi
}

# tree_image TREE: QEMU can start the plain image, which is faster, only by its PVH entry.
tree_image() {
	if tree_has "$1" PVH; then
		echo "$1/vmlinux"
	else
		echo "$1/arch/x86/boot/bzImage"
	fi
}

check_tree() {
	local option file missing=()

	[ -e "$1/.config" ] || die "$1 is no kernel tree: name the directory that has .config"
	for option in "${TREE_OPTIONS[@]}"; do
		tree_has "$1" "$option" || missing+=("CONFIG_$option")
	done
	[ "$(tree_shares "$1")" ] || missing+=(CONFIG_VIRTIO_FS)
	((${#missing[@]} == 0)) || die "the lab cannot boot $1: build it with ${missing[*]}"
	for file in "$(tree_image "$1")" "$1"/{Module.symvers,modules.order}; do
		[ -e "$file" ] || die "$file is missing: run 'make bzImage modules' in $1"
	done
}

# kernel_name KERNEL: a path becomes the name of a directory in build/, which links to the tree.
kernel_name() {
	local tree name=$1

	if [[ $1 == */* ]]; then
		tree=$(realpath -m "$1")
		check_tree "$tree"
		name=tree-$(sha256sum <<<"$tree" | cut -c1-6)
		mkdir -p "$BUILD/$name"
		[ -L "$BUILD/$name/tree" ] || ln -sfn "$tree" "$BUILD/$name/tree"
	fi
	echo "$name"
}

# tree_kernel NAME: as select_kernel. The host has built the tree, and so builds its modules.
tree_kernel() {
	KROOT=''
	KDIR=$(readlink "$BUILD/$1/tree") || die "there is no kernel '$1': give the path of its tree"
	RELEASE=$(<"$KDIR/include/config/kernel.release")
	KMODULES=/src/build/$1/own/lib/modules/$RELEASE
	VMLINUX=$(tree_image "$KDIR")
	SHARES=$(tree_shares "$KDIR")
}

# The selected tree's own modules. Each series of Linux lists them in another way.
tree_modules() {
	sed 's|^kernel/\(.*\.ko\)$|\1|; s|\.o$|.ko|' "$KDIR/modules.order"
}
