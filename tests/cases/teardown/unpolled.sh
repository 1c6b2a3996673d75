#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The link goes down while completions lie unpolled. Only a drain brings their
# buffers back; under ordinary traffic, NAPI may get there first by luck.
#
# kernels: 6.12
# profiles: mellanox
# srq: 1
# clock: instructions
. tests/lib/faults.sh

# deliver COUNT: as far as a's HCA
deliver() {
	local before

	before=$(counter a rc_rx_messages)
	udpflood -c b -n "$1" -l 4000 "${ip4[a]}"
	eventually counter_is a rc_rx_messages -ge $((before + $1))
}

# Whatever a sends makes it poll as well: so no ARP, no IPv6, and no ICMP errors.
network connected a b
know a b
know b a
on a sysctl -q net.ipv6.conf.ib0.disable_ipv6=1
connect a b
spawn a udpcheck -s a -p 9 -n 0 -R /run/lab/listening "${ip4[a]}"
eventually test -e /run/lab/listening
# The driver watches its last sends for a little longer.
pause 1
fault a swallow_irq 1000000

polled=$(statistic a rc_rx_packets)

step "four packets are still unpolled when the link goes down"
deliver 4
expect_statistic a rc_rx_packets -eq "$polled"
on a ip link set ib0 down
expect_statistic a rc_rx_packets -eq $((polled + 4))
expect_statistic a drain_timeouts -eq 0
expect_counter a rc_qps -eq 0
expect_counter a posted_bytes -eq 0
