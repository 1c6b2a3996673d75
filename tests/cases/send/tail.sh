#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The last packets of a burst are released, though nothing follows them. The first
# of a burst is signalled anyway, so a lone packet cannot show this.
#
# kernels: 6.12
# profiles: mellanox
# srq: 1
. tests/lib/common.sh

# Unsent bytes stay charged to their socket.
# shellcheck disable=SC2016
sockets_are_empty() {
	on a awk 'NR > 1 { n++; if ($5 !~ /^0+:/) exit 1 } END { if (!n) exit 1 }' /proc/net/udp
}

network connected a b
connect a b

# Without a listener, an ICMP error would end the burst.
spawn b udpcheck -s b -p 9 -n 0 -R /run/lab/listening "${ip4[b]}"
eventually test -e /run/lab/listening

for count in 2 3 5; do
	before=$(counter b rc_rx_bytes)
	spawn a bash -c "exec >/dev/udp/${ip4[b]}/9
		dd if=/dev/zero bs=4000 count=$count status=none
		exec sleep 600"
	eventually counter_is b rc_rx_bytes -ge $((before + count * 4000))
	eventually sockets_are_empty
done
