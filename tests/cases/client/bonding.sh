#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# iproute2 makes an interface, a partition and an active-backup bond. The bond
# fails over, and back, in under a second of a clock that counts instructions.
#
# kernels: 6.12 6.1
# matrix: one
# clock: instructions
. tests/lib/clients.sh

# fails_over PORT INTERFACE: pull that cable, and this interface takes over.
fails_over() {
	step "the cable of port $1 is pulled"
	watch a b "${ip4[b]}" -L -1 -O -w 1000
	watch b a "${ip4[a]}" -L -1 -O -w 1000
	start_stream a b
	fault a "port$1/cable" 0
	eventually file_is /sys/class/net/bond0/bonding/active_slave "$2"
	flows b rc
	stop_stream
	connect a b
	pause 2
	unwatch a b
	unwatch b a
	step "silent for $(watched a b silence_ms) ms and $(watched b a silence_ms) ms"
	expect "the silence that a heard" "$(watched a b silence_ms)" -lt 1000
	expect "the silence that b heard" "$(watched b a silence_ms)" -lt 1000
	expect_match "b's neighbour" "$(on b ip neighbour show "${ip4[a]}")" "$(<"/sys/class/net/$2/address")"
	reach b "${ip6[a]}"

	fault a "port$1/cable" 1
	eventually file_is "/sys/class/net/ib$(($1 - 1))/bonding_slave/mii_status" up
}

modprobe bonding
client_network 2
run_example "An interface"
works ib0 "${ip4[a]}" b
run_example "A partition"
works ib0.8001 198.19.0.1 b1
ip link delete ib0.8001
ip address flush dev ib0

step "the bond"
run_example "A bond"
ip address add "${ip6[a]}/64" dev bond0 nodad
eventually file_is /sys/class/net/ib0/bonding_slave/mii_status up
eventually file_is /sys/class/net/ib1/bonding_slave/mii_status up
ip link set bond0 type bond active_slave ib0
connect a b
exchange rc a b
refused "not the IPoIB interface" ip link add link bond0 type ipoib pkey 0x8001
fails_over 1 ib1
fails_over 2 ib0

step "a parameter in modprobe.d"
install_examples /etc/modprobe.d/ib_ipoib.conf
unload_driver
load_driver
expect "the mode" "$(</sys/class/net/ib0/mode)" = connected
rmmod bonding
remove_clients
