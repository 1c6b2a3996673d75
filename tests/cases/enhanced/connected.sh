#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Connections and enhanced datagrams share one interface, its TX queues and its tools.
#
# kernels: 6.12 5.10 backport
# profiles: connectx
# srq: 1
# slow: yes
. tests/lib/connectx.sh
. tests/lib/report.sh

export AUTO_CONNECT=0

# all_arrived HOST COUNT: that many more UDP packets than $before, at a port without a socket
all_arrived() {
	reading_is stack_counter "$1" UdpNoPorts -eq $((before + $2))
}

# expect_setting HOST OPTION NAME VALUE: the current value follows the maximum.
expect_setting() {
	local value

	value=$(on "$1" ethtool "$2" ib0 | awk -v name="$3:" '$1 == name { v = $2 } END { print v }')
	expect "$3 of ethtool $2" "$value" = "$4"
}

# expect_moderation 'USECS FRAMES': on both channels of mlx5, and on both of ours
expect_moderation() {
	expect "the number of CQs moderated by $1" "$(grep -c " $1\$" $SOFTHCA/a/moderation)" -ge 4
}

network datagram a b c

step "large rings for mlx5 do not enlarge those of connections"
on b ethtool -G ib0 rx 1024 tx 2048
set_mode b connected
expect_setting b -g RX 256
expect_setting b -g TX 256

on a ethtool -G ib0 tx 64
set_mode a connected
lacks_rc c
know a c
know a b
know b a
know c a
connect a b
exchange rc a b
peer_shows a b 'transport rc extended'

step "packets too large for a datagram are cut up, also into more than a ring takes"
raises statistic a tx_queue_stopped \
	raises statistic a tx_fragmented udpcheck -c a -s c -n 3 -l 65000 "${ip4[c]}"
enhanced_exchange a c
peer_shows a c 'transport ud why peer-lacks-rc'
expect_statistic a tx_dropped -eq 0

step "a batch that ends with a packet for a connection leaves no datagram behind"
connect a b
on a tc qdisc replace dev ib0 root netem slot 1s 1s
before=$(stack_counter c UdpNoPorts)
on a taskset 1 bash -c "for to in ${ip4[c]} ${ip4[b]} ${ip4[c]} ${ip4[b]}; do
	echo >/dev/udp/\$to/9; done"
eventually all_arrived c 2
on a tc qdisc delete dev ib0 root

step "hardware timestamps work between connected peers"
connect a b
hwstamp -c a/ib0 -s b/ib0 "${ip4[b]}"

step "mlx5's counters follow ours, each with a name of its own"
statistics=$(on a ethtool -S ib0)
expect "the repeated names" "$(cut -d : -f 1 <<<"$statistics" | sort | uniq -d)" = ''
for name in {rx,tx}_{packets,bytes}; do
	enhanced=$(field "enhanced_$name" "$statistics")
	expect "enhanced_$name" "$enhanced" -gt 0
	expect "ud_$name" "$(field "ud_$name" "$statistics")" -gt $((enhanced * 9 / 10))
	expect "$name" "$(field "$name" "$statistics")" \
		-eq $(($(field "rc_$name" "$statistics") + $(field "ud_$name" "$statistics")))
done

step "settings reach both sets of queues, under traffic"
start_stream a b
flood a "${ip4[c]}"
for count in 1 2; do
	on a ethtool -L ib0 combined $count
	expect_setting a -l Combined $count
	shows a status "channels $count"
	flows b rc
	flows c ud
done
on a ethtool -G ib0 rx 64
expect_setting a -g RX 64
# mlx5 goes back to its defaults when adaptive-rx changes.
on a ethtool -C ib0 adaptive-rx off
expect_moderation "$(on a ethtool -c ib0 | awk '/^rx-(usecs|frames):/ { print $2 }' | xargs)"
on a ethtool -C ib0 rx-usecs 777 rx-frames 55
flows b rc
flows c ud
expect_moderation '777 55'
set_mode a datagram
expect_setting a -g RX 64
flows b ud
stop_stream

step "a container may shrink mlx5's rings and restore them, but no more"
in_container() {
	on c setpriv --bounding-set -sys_resource "$@"
}
in_container ethtool -G ib0 rx 128 tx 512
in_container ethtool -G ib0 rx 512 tx 1024
# Linux 5.10 gives this request no way to name a cause.
[ "$LAB_KERNEL" = 5.10 ] && cause='not permitted' || cause="host's admin"
refused "$cause" in_container ethtool -G ib0 tx 2048
expect_setting c -g TX 1024

step "a refused setting changes nothing"
on a ip link add link ib0 name child type ipoib
refused "Invalid argument" on a ethtool -L ib0 combined 1
shows a status "dev ib0 .*channels 2"
expect_logged 1 'children receive on them'
