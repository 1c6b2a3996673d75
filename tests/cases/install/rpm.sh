#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# This guest has booted the initramfs that dracut made when the binary RPM was installed into an
# image, and that has mounted the root over our driver. With either RPM or DKMS, modprobe and
# dracut choose our driver; after its removal they choose Debian's again.
#
# kernels: 6.12
# matrix: one
# cpus: 1
# driver: debian
# prepare: tests/install/stage-rpm
# qemu: -kernel build/install-rpm/vmlinux -initrd build/install-rpm/initramfs.img
# kernel-args: root=nbd:198.18.0.1:root:cramfs ro ip=198.18.0.2:::255.255.0.0::ib0:none rd.driver.pre=ib_ipoib ib_ipoib.mode=connected rd.net.timeout.carrier=200 rd.shell=0
. tests/lib/common.sh
. tests/lib/installed.sh

STAGE=/src/build/install-rpm
NODE_ROOT=/proc/1/root

step "the root over IPoIB"
expect_booted_signed
expect_match "the first process's mounts" "$(</proc/1/mounts)" '/dev/nbd0 / cramfs '
expect_match "its program" "$(stat -Lc %Hd /proc/1/exe)" "^$(stat -c %Hr /dev/nbd0)\$"
expect_match "the route to the server" "$(ip route get 198.18.0.1)" ' dev ib0 '
# The first process's program has come by RC, and next to nothing by UD.
expect_counter node rc_rx_bytes -ge $((256 << 10))
expect_counter node ud_rx_bytes -le $((16 << 10))
# Forget what was read ahead.
blockdev --flushbufs /dev/nbd0
carried node rc_rx 2000000 cmp $NODE_ROOT/payload $STAGE/netroot/payload

# The first process only waits from here on, and needs no more of its root.
nbd-client -d /dev/nbd0
unload_driver
remove_hca node
kill -KILL "$(</tmp/nbd-server.pid)" "$(</tmp/opensm.pid)"
remove_hca $SM

start_fabric
add_hca a
add_hca b
start_sm
try rpm extra /usr
try dkms extra /usr/local
try_image
