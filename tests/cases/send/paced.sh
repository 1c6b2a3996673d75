#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Paced connections replace each other under verified TCP from several CPUs, and the link goes
# down between two of them.
#
# kernels: 6.1 debug
. tests/lib/faults.sh

spells=0

# dry_spell: b has no buffers until a has noticed.
dry_spell() {
	fault b stall_rx 1
	raises counter a rnr_naks_received true
	fault b stall_rx 0
	raises counter b rc_rx_messages true
}

DRIVER_OPTIONS=use_extension=0 network connected a b
connect a b
fault b long_rnr 1
start_stream a b
until statistic_is a rc_paced -ge 6; do
	expect "the number of dry spells" $((++spells)) -le 50
	dry_spell
done
stop_stream
for name in rc_failed rc_fallbacks tx_dropped; do
	expect_statistic a $name -eq 0
done

udpflood -c a -i 1 -l 2000 "${ip4[b]}" >/dev/null &
fault b stall_rx 1
POLL_MS=1 raises counter a rnr_naks_received true
on a ip link set ib0 down
kill $!
wait $! || true
