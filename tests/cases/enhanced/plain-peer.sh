#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A peer without the extension gets enhanced datagrams while every packet fits one.
#
# kernels: 6.12
# profiles: connectx
# srq: 1
# cpus: 1
. tests/lib/report.sh

transfer() {
	tcpcheck -c a -s b -b 1m "${ip4[b]}" >/dev/null
}

goes_by_ud() {
	pings a "${ip4[b]}" && peer_shows a b 'transport ud why datagrams-are-faster'
}

DRIVER_OPTIONS=use_extension=0 network connected a b
connect a b

step "the MTU falls"
on a ip link set ib0 mtu 2044
eventually statistic_is a rc_opened -eq 0
carried a ud_tx $((1 << 20)) transfer
eventually goes_by_ud

step "a new peer"
on a ip link set ib0 down
on a ip link set ib0 up
wait_for_hosts a
eventually goes_by_ud
carried a ud_tx $((1 << 20)) transfer

step "the MTU rises"
on a ip link set ib0 mtu 65520
connect a b
carried a rc_tx $((1 << 20)) transfer
