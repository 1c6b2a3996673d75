#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Numbered UDP and verified TCP cross $CHANGES promotions and demotions. Nothing is lost or
# reordered, and TCP repeats nothing.
#
# kernels: 6.12
# profiles: connectx mellanox
# srq: 1
# channels: 16
# slow: yes
. tests/lib/auto.sh

: "${CHANGES:=100}"

DRIVER_OPTIONS=auto_connect_rate=1024 network default a b
know a b
know b a
reach a "${ip4[b]}"
pause 3
# On a full CPU, TCP sends needless probes whatever the driver does.
fault a rate_mbps 100
fault b rate_mbps 100

watch a b "${ip4[b]}" -i 1 -f 4
start_stream a b
for ((i = 1; i <= CHANGES; i++)); do
	eventually statistic_is a rc_promotions -ge $i
	set_auto_connect a 0
	eventually statistic_is a rc_demotions -ge $i
	set_auto_connect a 1
	# The peer would wait longer each time.
	on b ipoibctl reset "${ip4[a]}"
done
for host in a b; do
	for name in TcpRetransSegs TcpExtTCPOFOQueue; do
		expect "$name of $host" "$(stack_counter $host $name)" -eq 0
	done
	expect_statistic $host rc_failed -eq 0
done
stop_stream
unwatch a b

step "many flows of small packets earn lanes, as datagrams had RSS"
fault a rate_mbps 0
fault b rate_mbps 0
put $PARAMETERS/auto_connect_rate 128
set_auto_connect a 0
eventually statistic_is a rc_opened -eq 0
set_auto_connect a 1
watch a b "${ip4[b]}" -i 2 -f 16 -l 100
eventually statistic_is a rc_opened -ge 4
unwatch a b
