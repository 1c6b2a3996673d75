#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The first released driver and this one agree on the extension in both roles, and it
# is sent nothing that it does not know. Each opens lanes to the other, which takes two CPUs.
#
# kernels: 6.12
# profiles: mellanox
# matrix: one
# cpus: 2
# peer: release-f78e59d
. tests/lib/released.sh

# at HOST COMMAND...: in that host's guest
at() {
	if [ "$1" = z ]; then
		peer "${@:2}"
	else
		"${@:2}"
	fi
}

# start HOST PROGRAM [ARGUMENT]...: in the background, until "stop HOST PROGRAM"
start() {
	at "$1" spawn "$@"
	at "$1" eval "pid_of_$2=\$!"
}

stop() {
	at "$1" eval "kill \$pid_of_$2 && wait \$pid_of_$2"
}

# spreads OPENER ACCEPTOR: numbered datagrams stay in order while TCP earns a second lane.
# They are too few to earn it themselves. The acceptor is in datagram mode, so by RC it
# sends nothing but answers to fences.
spreads() {
	local address=${ip4[$2]} numbered=(-f 16 -n 0 -l 64 -i 15 -L -1) bulk=(-f 16 -b 0)
	local answers bytes channel before

	at "$1" set_mode "$1" connected
	at "$1" reach "$1" "$address"
	at "$1" eventually statistic_is "$1" rc_opened -eq 1
	answers=$(at "$1" counter "$1" rc_rx_messages)
	bytes=$(at "$1" counter "$1" rc_rx_bytes)

	at "$2" rm -f /run/lab/numbered
	start "$2" udpcheck -s . -R /run/lab/numbered "${numbered[@]}" "$address"
	start "$1" udpcheck -c . "${numbered[@]}" "$address"
	at "$2" eventually test -e /run/lab/numbered
	at "$1" expect_statistic "$1" rc_opened -eq 1
	start "$2" tcpcheck -s . "${bulk[@]}" "$address"
	start "$1" tcpcheck -c . "${bulk[@]}" "$address"
	at "$1" eventually statistic_is "$1" rc_opened -eq 2
	at "$1" eventually counter_is "$1" rc_rx_messages -gt "$answers"
	for channel in 0 1; do
		before=$(at "$2" statistic "$2" "ch${channel}_rx_bytes")
		at "$2" eventually statistic_is "$2" "ch${channel}_rx_bytes" -gt $((before + 200000))
	done
	stop "$1" tcpcheck
	at "$2" eval "wait \$pid_of_tcpcheck"
	stop "$1" udpcheck
	stop "$2" udpcheck

	at "$1" expect_counter "$1" rc_rx_bytes -eq "$bytes"
	at "$1" expect_statistic "$1" rc_failed -eq 0
	at "$2" expect_statistic "$2" rc_accepted -eq 2
	at "$1" set_mode "$1" datagram
	at "$2" eventually statistic_is "$2" rc_accepted -eq 0
}

two_guests datagram
step "it is not for automatic connections"
asks_once
put "$(sysfs a)/auto_connect" 0
step "lanes to it"
spreads a z
step "lanes from it"
spreads z a

set_mode a connected
peer set_mode z connected
peer expect_match "its features" "$(peer on z ethtool -k ib0)" 'tx-udp-segmentation: off .fixed.'
packets_over_mtu
reach a "${ip4[z]}"
reach a "${ip6[z]}"
eventually statistic_is a rc_extended -eq 2

step "whole TCP packets, both ways"
messages_average a tx -gt 6000 to_z tcpcheck "${ip4[z]}" -b 2m
messages_average a rx -gt 6000 from_z "${ip4[a]}"

step "BIG TCP in pieces that it takes"
on a ip link set ib0 gso_max_size 185000
least_segments a 80
messages_average a tx -gt 6000 to_z tcpcheck "${ip6[z]}" -b 2m

step "trains and tunnels are cut up"
least_segments a 16
messages_average a tx -le 2060 to_z udpcheck "${ip4[z]}" -g 40 -n 80 -l 1200 -i 50
tunnel_to_z
messages_average a tx -le 2060 to_z tcpcheck "${inner4[z]}" -b 512k
from_z "${inner4[a]}"

expect_statistic a rx_bad_header -eq 0
peer expect_statistic z rx_bad_header -eq 0
