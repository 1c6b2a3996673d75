#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Paced connections replace each other under verified TCP from several CPUs, and the link goes
# down between two of them.
#
# kernels: 6.1 debug
# connectx: 6.12
. tests/lib/faults.sh

spells=0

# dry_spell: b has no buffers until a has noticed.
dry_spell() {
	raises counter a rnr_naks_received fault b stall_rx 1
	raises counter b rc_rx_messages fault b stall_rx 0
}

DRIVER_OPTIONS=use_extension=0 network connected a b
connect a b
fault b long_rnr 1
rm -f /run/lab/streaming
# One way, as a's ACKs would be dropped behind 2 MiB of data while b is stalled.
tcpcheck -c a -s b -f 4 -b 0 -R /run/lab/streaming "${ip4[b]}" >/dev/null &
stream=$!
eventually test -e /run/lab/streaming
until statistic_is a rc_paced -ge 6; do
	expect "the number of dry spells" $((++spells)) -le 50
	dry_spell
done
stop_stream
for name in rc_failed rc_fallbacks tx_dropped; do
	expect_statistic a $name -eq 0
done
expect "TCP's segments out of order" "$(stack_counter b TcpExtTCPOFOQueue)" -eq 0

udpflood -c a -i 1 -l 2000 "${ip4[b]}" >/dev/null &
POLL_MS=1 raises counter a rnr_naks_received fault b stall_rx 1
on a ip link set ib0 down
kill $!
wait $! || true
