#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Who gets an automatic connection, for how long, and how an admin turns that off and on.
#
# kernels: 6.12 6.1
# profiles: mellanox
# clock: instructions
# timeout: 3000
. tests/lib/auto.sh

has_no_rc_qps() {
	counter_is "$1" rc_qps -eq 0 && counter_is "$2" rc_qps -eq 0
}

start_fabric
add_hca a
add_hca b
add_hca other
add_hca soft profile=rdmavt dma=virtual
start_sm --sweep 0
load_driver
hosts_up default a b other soft
lacks_rc other
for host in b other soft; do
	reach a "${ip4[$host]}"
done
# An announcement is a reason to ask again.
pause 3

step "a heartbeat, and 1.4 MB/s of single datagrams, go on after a transfer"
watch a b "${ip4[b]}" -i 4 -l 5600
promote a b
start=$SECONDS
pause 25
is_promoted a b
eventually has_no_rc_qps a b
expect "the time in s until no QP was left" $((SECONDS - start)) -lt 60
unwatch a b
peer_shows a b 'transport ud why not-busy'
expect_statistic a rc_promotions -eq 1
expect_statistic a rc_demotions -eq 1

step "much traffic, but slowly"
keeps counter a cm_req tcpcheck -c a -s b -b 10m -l 30k -i 25 "${ip4[b]}"

step "a fast stream of single datagrams would gain nothing"
keeps counter a cm_req udpcheck -c a -s b -n 1000 -f 6 -i 1 -l 2000 "${ip4[b]}"

step "trains would, though the stack cuts them up before the driver sends them"
raises statistic a rc_promotions udpcheck -c a -s b -g 40 -n 8000 -i 2 -l 1200 "${ip4[b]}"
on a ipoibctl reset "${ip4[b]}"
eventually has_no_rc_qps a b

step "another driver is asked once in ten minutes, though it is unused in between"
requests=$(counter a cm_req)
for _ in 1 2 3 4; do
	stays_on_ud a other peer-lacks-auto-connect
	expect_counter a cm_req -eq $((requests + 1))
	expect_counter other rc_qps -eq 0
	pause 155
done
stays_on_ud a other peer-lacks-auto-connect
expect_counter a cm_req -eq $((requests + 2))

step "it gives way to ours, which announces itself"
fault other rules clear
on other ip link set ib0 down
on other ip link set ib0 up
promote a other

step "off and on at either end"
promote a b
promote b a
set_auto_connect b 0
eventually statistic_is b rc_opened -eq 0
eventually statistic_is b rc_accepted -eq 0
stays_on_ud b a datagram-mode
stays_on_ud a b peer-refuses
expect_match "b's features" "$(on b ethtool -k ib0)" 'tx-udp-segmentation: off'
refused 'Invalid argument' put "$(sysfs b)/auto_connect" maybe
logged 'expected 0 or 1 for auto_connect'
set_auto_connect b 1
promote a b
promote b a

step "it would be slower without an offload"
for feature in a/tso b/gro b/rx; do
	on ${feature%/*} ethtool -K ib0 ${feature#*/} off
	eventually peer_shows a b 'transport ud'
	stays_on_ud a b '(datagram-mode|peer-refuses)'
	on ${feature%/*} ethtool -K ib0 ${feature#*/} on
	on a ipoibctl reset "${ip4[b]}"
	promote a b
done

step "connected mode keeps its meaning"
set_mode a connected
eventually statistic_is a rc_demotions -eq "$(statistic a rc_promotions)"
pings a "${ip4[b]}" -M 'do' -s 65000
peer_shows a b 'transport rc .*mtu 65520'
promote b a
set_mode a datagram
promote a b

step "an adapter without checksums takes part only if it is told to"
expect_attribute soft auto_connect 0
stays_on_ud a soft peer-refuses
stays_on_ud soft a datagram-mode
set_auto_connect soft 1
promote a soft
promote soft a
nothing_is_wrong a b other soft

step "the module parameters"
refused 'Invalid argument' put $PARAMETERS/max_auto_conns 0
unload_driver
load_driver auto_connect=0
hosts_up default a b
expect_attribute a auto_connect 0
keeps counter a cm_req stays_on_ud a b datagram-mode
