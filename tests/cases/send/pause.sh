#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A pause ends neither a healthy connection nor a TCP connection, however much waits.
#
# channels: 16
# kernels: 6.12
# profiles: mellanox
# srq: 1
# connectx: backport
. tests/lib/queueing.sh

start_fabric
add_hca a dma=virtual
add_hca b dma=virtual
# On a ConnectX, mlx5 would take 12 MiB for each of the 40 children, more than the guest can spare.
PROFILE=${PROFILE/connectx/mellanox} add_hca many dma=virtual
start_sm
load_driver recv_queue_size=8
hosts_up connected a b many
add_peers many 40
connect_peers
connect a b
set_sysctl net.core.wmem_default $((32 << 20))

step "the fabric pauses for 600 ms under load to many peers"
udpflood -c a -l 60000 -i 50 "${peers[@]}" >/dev/null &
flood=$!
flows many rc
fault many stall_rx 1
pause 0.6
fault many stall_rx 0
flows many rc
kill $flood
wait $flood
expect_statistic a rc_failed -eq 0

step "a peer takes nothing for 12 s, with 4 MB waiting for it"
# TCP gives up after this many local refusals, half a second apart. On a wire it bears 100 s.
on a sysctl -q net.ipv4.tcp_retries2=8
rm -f /run/lab/loaded
tcpcheck -c a -s b -f 40 -b 0 -l 100 -i 2000 -t 120 -R /run/lab/loaded "${ip4[b]}" >/dev/null &
quiet=$!
eventually test -e /run/lab/loaded
fault b stall_rx 1
udpflood -c a -n 70 -l 60000 "${ip4[b]}" >/dev/null
pause 12
fault b stall_rx 0
expect "the number of aborted TCP connections" "$(stack_counter a TcpExtTCPAbortOnTimeout)" -eq 0
kill $quiet
wait $quiet
