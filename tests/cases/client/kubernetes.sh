#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The examples of the page on Kubernetes: a child for a pod, its limits, and an overlay.
#
# kernels: 6.12
# matrix: one
# cpus: 1
. tests/lib/clients.sh

link_local() {
	on "$1" ip -br -6 address show dev "$2" scope link -tentative | grep -o 'fe80[^ ]*'
}

in_pod() {
	on pod setpriv --bounding-set -all,+net_admin "$@"
}

client_network 1
run_example "An interface"
works ib0 "${ip4[a]}" b

step "a pod reaches its own host, and another"
mkdir /run/lab/sys/pod
make_namespace pod
run_example "A child for a pod"
reach pod "${ip4[a]}"
eventually link_local pod net1
expect "the pod's link-local address" "$(link_local pod net1)" != "$(link_local a ib0)"

step "its limits"
run_example "A smaller child"
expect_match "the rings" "$(on pod ethtool -g net1)" 'Current.*RX:\s+64'
refused "host.*not permitted" in_pod ethtool -G net1 rx 128
name_host pod a 1
connect pod b
carried b rc_rx $((1 << 18)) tcpcheck -c pod -s b -d both -b 256k "${ip4[b]}"

step "an overlay's packets travel whole"
run_example "An overlay"
on b ip -batch - <<-EOF
	link add overlay mtu 1994 type vxlan id 7 dstport 4789 dev ib0 local ${ip4[b]} remote ${ip4[a]}
	address add 10.7.0.2/24 dev overlay
	link set overlay up
EOF
reach a 10.7.0.2
messages=$(counter b rc_rx_messages)
carried b rc_rx $((1 << 20)) tcpcheck -c a -s b -b 1m 10.7.0.2
# Segments would be more than this.
expect_counter b rc_rx_messages -lt $((messages + (1 << 20) / 1994))
remove_clients
