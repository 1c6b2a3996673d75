#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Datagrams take over when an automatic connection is cut, or would be the slower way.
#
# kernels: 6.12
# profiles: connectx mellanox
# srq: 1
# clock: instructions
# slow: yes
. tests/lib/auto.sh

mend_rc() {
	local host

	fault a rules clear
	# New peers have no back-off.
	for host in a b; do
		on $host ip link set ib0 down
		on $host ip link set ib0 up
	done
	wait_for_hosts a b
	know a b
	know b a
}

network default a b
know a b
know b a

# The cut falls at different times between two ticks of the timer that notices it.
for offset in 0.01 0.06; do
	step "RC is cut under echoes"
	promote a b
	promote b a
	watch a b "${ip4[b]}" -L -1 -O -w 100
	pause $offset
	cut_rc
	eventually both_use_ud
	pause 0.3
	unwatch a b
	expect "the silence in ms" "$(watched a b silence_ms)" -lt 300
	mend_rc

	step "and under TCP"
	promote a b
	promote b a
	tcpcheck -c a -s b -b 0 -i 1 "${ip4[b]}" >/run/lab/stream &
	pause 0.1
	pause $offset
	cut_rc
	eventually both_use_ud
	pause 0.5
	kill $!
	wait $!
	expect "the silence in ms" "$(field silence_ms "$(</run/lab/stream)")" -lt 300
	mend_rc
done

step "while RC stays cut, new tries cost no packet"
cut_rc
promotions=$(statistic a rc_promotions) failed=$(statistic a rc_failed)
watch a b "${ip4[b]}" -i 1 -f 5 -l 100
eventually statistic_is a rc_failed -ge $((failed + 2))
unwatch a b
expect_statistic a rc_promotions -eq "$promotions"
mend_rc

step "datagrams wait until the peer says that it has delivered all that came by RC"
promote a b
udpcheck -c a -s b -n 0 -i 1 -R /run/lab/numbered "${ip4[b]}" >/run/lab/result &
eventually test -e /run/lab/numbered
fault b rules delay match=rc ms=60
set_auto_connect a 0
eventually peer_shows a b 'transport ud'
pause 0.01
kill $!
wait $!
expect "the silence in ms" "$(field silence_ms "$(</run/lab/result)")" -ge 55
fault b rules clear
set_auto_connect a 1

step "the peer restarts without a word"
promote a b
put $SOFTHCA/control reboot b
hosts_up default b
know a b
know b a
reach a "${ip4[b]}"
promote a b

step "a stream of small datagrams begins on a connection that is 20 ms long"
fault a delay_us 20000
fault b delay_us 20000
pause 0.3
udpflood -c a -l 100 -i 1 -t 3600 "${ip4[b]}"{,,,,,,,,,,,} >/dev/null &
eventually peer_shows a b 'transport ud why datagrams-are-faster'

step "the next try moves no packet"
promotions=$(statistic a rc_promotions)
raises statistic a rc_connects on a ipoibctl reset "${ip4[b]}"
eventually statistic_is a rc_opened -eq 0
expect_statistic a rc_promotions -eq "$promotions"
kill $!
nothing_is_wrong a b
