#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# However many peers are busy, a port's automatic connections take at most 64 MiB.
#
# kernels: 6.12
# profiles: mellanox
# srq: 1
# channels: 16
# slow: yes
. tests/lib/auto.sh
. tests/lib/crowd.sh

PEERS=80

# In queues, posted buffers and send slots, of which each connection has up to 192 KiB
memory() {
	echo $(($(counter a queue_bytes) + $(counter a posted_bytes) +
		$(statistic a rc_opened) * (192 << 10)))
}

# busy HOST STATISTIC: it floods $targets until a has all the connections that it may.
busy() {
	udpflood -c "$1" -n 30 -l 100 "${targets[@]}" && statistic_is a "$2" -eq 64
}

server_and_crowd $PEERS
before=$(memory)

step "to $PEERS peers"
crowd_addresses b $PEERS
targets=()
for address in "${addresses[@]}"; do
	targets+=("198.18.9.$((${#targets[@]} + 1))")
	echo "neighbour add ${targets[-1]} lladdr $address dev ib0"
done >/run/lab/batch
on a ip -batch /run/lab/batch
eventually busy a rc_opened

step "and from them, in bursts that would make every SRQ grow to its full size"
aim_crowd b $PEERS "$(attribute a address)"
eventually busy b rc_accepted
fault a irq_delay_us 20000
udpflood -c b -n 400 -l 100 "${targets[@]}"
eventually counter_is a srq_posted_bytes -gt $((20 << 20))
pause 0.5
expect "the memory in bytes" $(($(memory) - before)) -le $((64 << 20))
echo "$((($(memory) - before) >> 20)) MiB"

step "SRQs that could not grow as they wanted keep their connections through a pause"
keeps statistic a rc_accepted pause 4
nothing_is_wrong a
