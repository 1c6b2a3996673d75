#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The first released driver and this one agree on the extension in both roles, and it
# is sent nothing that it does not know.
#
# kernels: 6.12
# profiles: mellanox
# matrix: one
# peer: released
# cpus: 1
. tests/lib/offload.sh

# to_z PROGRAM ADDRESS [OPTION]...: the server runs in the second guest.
to_z() {
	peer rm -f /run/lab/ready
	peer spawn z "$1" -s . -R /run/lab/ready "${@:3}" "$2" >/dev/null
	peer eventually test -e /run/lab/ready
	"$1" -c a "${@:3}" "$2" >/dev/null
	peer eval 'wait $!' >/dev/null
}

# from_z ADDRESS
from_z() {
	spawn a tcpcheck -s . -b 2m "$1" >/dev/null
	peer tcpcheck -c z -b 2m "$1" >/dev/null
	wait $!
}

two_guests connected
peer expect_match "its features" "$(peer on z ethtool -k ib0)" 'tx-udp-segmentation: off .fixed.'
small_mtu a
least_segments a 16
peer on z sysctl -q net.ipv4.tcp_min_tso_segs=16
peer on z ip link set ib0 mtu 2044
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
tunnel_end a "${ip4[a]}" "${ip4[z]}" vxlan
peer . tests/lib/tunnels.sh
peer tunnel_end z "${ip4[z]}" "${ip4[a]}" vxlan
inner=${ip4[z]/#198.18/10.7}
reach a "$inner"
messages_average a tx -le 2060 to_z tcpcheck "$inner" -b 512k
from_z "${inner4[a]}"

expect_statistic a rx_bad_header -eq 0
peer expect_statistic z rx_bad_header -eq 0
