#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Ten times more busy peers than a port may have automatic connections, in pods. All are
# served, the busiest are connected, and they stay so.
#
# kernels: 6.12
# profiles: mellanox
# srq: 1
# clock: instructions
# slow: yes
. tests/lib/auto.sh

PODS=20

# pod NAME PARENT
pod() {
	name_host "$1" "$2" 1
	mkdir -p "/run/lab/sys/$1"
	make_namespace "$1"
	on "$2" ip -batch - <<-EOF
		link add link ib0 name child type ipoib
		link set child netns $1 name ib0
	EOF
	on "$1" ip -batch - <<-EOF
		address add ${ip4[$1]}/16 dev ib0
		link set ib0 up
	EOF
}

# send FROM TO KIB: that much every 40 ms, verified
send() {
	tcpcheck -c "$1" -s "$2" -b 0 -l "$3k" -i 40 -p $((5100 + ${#senders[@]})) "${ip4[$2]}" >/dev/null &
	senders+=($!)
}

stop_senders() {
	local pid

	kill "${senders[@]}"
	for pid in "${senders[@]}"; do
		wait "$pid"
	done
	senders=()
}

commands() {
	echo "$(counter a cm_rep) $(counter a cm_rtu)"
}

senders=()
DRIVER_OPTIONS='max_auto_conns=2 auto_connect_rate=1024' HCA_OPTIONS=dma=direct network default a b c
for ((i = 1; i <= PODS; i++)); do
	pod a$i a
done
wait_for_hosts $(seq -f a%g $PODS)

step "the pods send, and share their port's connections"
for ((i = 1; i < PODS; i++)); do
	send a$i b 48
done
eventually statistic_is b rc_accepted -eq 2
pause 1
send a$PODS c 128
send a$PODS c 128
eventually is_promoted a$PODS c
eventually counter_is a rc_qps -eq 2
before=$(commands)
pause 3
expect "the counts of handshakes" "$(commands)" = "$before"
shows a10 peers 'why others-are-busier' || shows a11 peers 'why others-are-busier'
stop_senders
nothing_is_wrong a a1 a$PODS b

step "they receive from two hosts, and the busier one gets in"
on a ip link set ib0 down
on a ip link set ib0 up
wait_for_hosts $(seq -f a%g $PODS)
send b a1 48
send b a2 48
eventually statistic_is b rc_opened -eq 2
send c a3 48
eventually peer_shows c a3 'why peer-refuses'
send c a4 128
send c a4 128
eventually statistic_is a4 rc_accepted -eq 1
eventually counter_is a rc_qps -eq 2
before=$(commands)
pause 3
expect "the counts of handshakes" "$(commands)" = "$before"
stop_senders
nothing_is_wrong a a1 a4 b c
