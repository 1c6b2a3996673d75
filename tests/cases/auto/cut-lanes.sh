#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# When RC is cut, one connection notices first and ends the others. Those must let go of
# their packets too.
#
# kernels: 6.12
# profiles: mellanox connectx
# srq: 1
# channels: 16
# slow: yes
. tests/lib/auto.sh

# charged_to_socket: the bytes that b's UDP socket is waiting for
charged_to_socket() {
	on b ss -Huan | awk '{ print $3 }'
}

DRIVER_OPTIONS=auto_connect_rate=128 network default a b
keep_quiet a b
for ends in 'a b' 'b a'; do
	read -r from to <<<"$ends"
	udpflood -c "$from" -l 100 -i 1 "${ip4[$to]}" >/dev/null &
	eventually is_promoted "$from" "$to"
	kill $!
	wait $!
done
# While sends are quick, the driver leaves packets charged to their socket.
on a ping -nq -c 3 -i 0.01 "${ip4[b]}" >/dev/null
# The timers that notice a stall stop meanwhile.
pause 0.3

step "a sends much after the cut, and b sends one datagram a little later"
accepted=$(statistic b rc_accepts) sent=$(statistic b rc_tx_packets) before=$(channels_with a tx 1)
cut_rc
udpcheck -c a -f 12 -n 0 -i 5 -l 1400 -g 16 "${ip4[b]}" >/dev/null &
flood=$!
pause 0.04
udpflood -c b -l 1400 -i 60000 "${ip4[a]}" >/dev/null &
eventually peer_shows a b 'transport ud why connection-failed'
kill $flood
eventually both_use_ud

step "b's socket is free, though its own connection saw no stall"
expect "the memory that it pays for" "$(charged_to_socket)" -eq 0
expect_statistic b rc_tx_packets -gt "$sent"
expect_statistic b tx_stalls -eq 0

step "the lanes that a opened after the cut have sent nothing"
expect_statistic b rc_accepts -gt "$accepted"
expect "the number of channels that have sent" "$(channels_with a tx 1)" -le "$before"
