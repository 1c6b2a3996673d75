#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A container with CAP_NET_ADMIN can lower what its interface costs, but cannot raise
# it above what the host allows.
#
# matrix: one
. tests/lib/common.sh

# Its root is the host's, with few capabilities.
privileged() {
	on a setpriv --bounding-set -all,+net_admin "$@"
}

# Its root has every capability, but in a user namespace.
rootless() {
	nsenter -t "$owner" --user --net "$@"
}

host() {
	nsenter -t "$owner" --net "$@"
}

# stays_within CONTAINER-FUNCTION HOST-FUNCTION...
stays_within() {
	refused "host.*not permitted" "$1" ethtool -G ib0 rx 8192
	refused "host.*not permitted" "$1" ethtool -G ib0 tx 512
	"$1" ethtool -G ib0 rx 64
	"$1" ethtool -G ib0 rx 256

	"${@:2}" ethtool -G ib0 rx 1024
	"$1" ethtool -G ib0 rx 16
	"$1" ethtool -G ib0 rx 1024
	refused "not permitted" "$1" ethtool -G ib0 rx 1025

	"$1" ethtool -L ib0 combined 1
	"$1" ethtool -L ib0 combined 2
	"${@:2}" ethtool -L ib0 combined 1
	dmesg -C
	refused "not permitted" "$1" ethtool -L ib0 combined 2
	logged "only the host's admin"
}

DRIVER_OPTIONS=max_container_children=4 network connected a b

step "without a user namespace"
stays_within privileged on a

step "with one"
unshare --user --map-root-user --net sh -c ': >/run/lab/owned; exec sleep 3600' &
owner=$!
eventually test -e /run/lab/owned
on b ip link set ib0 netns $owner
stays_within rootless host

step "children get no more than their parent, and are few"
host ethtool -G ib0 rx 32
rootless ip link add link ib0 name c0 numtxqueues 16 numrxqueues 16 type ipoib
expect_match "the child's channels" "$(rootless ethtool -l c0)" 'Current.*Combined:\s+1'
expect_match "the child's rings" "$(rootless ethtool -g c0)" 'Current.*RX:\s+32'
refused "not permitted" rootless ethtool -L c0 combined 2
printf 'link add link ib0 name c%d type ipoib\n' {1..3} | rootless ip -batch -
refused "host's admin" rootless ip link add link ib0 name c4 type ipoib
host ip link add link ib0 name c4 type ipoib
rootless ip link del c0
rootless ip link add link ib0 name c0 type ipoib
