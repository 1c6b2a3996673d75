#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A single stream fills a link with a long round trip, whatever the number of channels.
#
# channels: 16
# kernels: 6.12
# profiles: mellanox
# srq: 1
# connectx: 6.12
. tests/lib/queueing.sh

MBPS=400

# is_filled WHAT: by what runs in the background
is_filled() {
	local bytes start

	pause 1
	bytes=$(counter b rc_rx_bytes) start=$(now_ms)
	pause 1.2
	expect "the use of the link by $1, in percent" \
		$((($(counter b rc_rx_bytes) - bytes) * 8 / 10 / ($(now_ms) - start) / MBPS)) -ge 95
}

warm-up
HCA_OPTIONS=dma=direct network connected a b
connect a b
fault a rate_mbps $MBPS
fault a delay_us 10000
fault b delay_us 10000

for mtu in 2044 65520; do
	on a ip link set ib0 mtu $mtu
	start_bulk a 1
	is_filled "TCP at MTU $mtu"
	stop_bulk
done
udpflood -c a -l 60000 "${ip4[b]}" >/dev/null &
is_filled UDP
expect_statistic a tx_dropped -eq 0
kill $!
wait $! || true

step "a plain peer gets the whole ring, also one that the admin has enlarged"
unload_driver
load_driver use_extension=0
hosts_up connected a b
on a ip link set ib0 mtu 6000
connect a b
start_bulk a 1
is_filled "TCP to a plain peer"
stop_bulk
on a ethtool -G ib0 tx 1024
on a ip link set ib0 mtu 4000
on a ipoibctl reset "${ip4[b]}"
connect a b
start_bulk a 1
is_filled "TCP to a plain peer, with a larger ring"
stop_bulk
