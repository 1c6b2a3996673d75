#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# On a ConnectX the second release has the flag in its address, and connects only to one that
# has it. We connect to it, and take its datagrams, or its connection if it is told to open one.
#
# kernels: 6.12
# profiles: connectx
# srq: 1
# peer: release-603aaa6
# slow: yes
. tests/lib/released.sh

two_guests datagram
step "it is not for automatic connections"
asks_once

set_mode a connected
peer set_mode z connected
packets_over_mtu
reach a "${ip4[z]}"
eventually statistic_is a rc_extended -eq 1

step "whole TCP packets, trains and tunnels to it"
messages_average a tx -gt 6000 to_z tcpcheck "${ip4[z]}" -b 2m
messages_average a tx -gt 6000 to_z udpcheck "${ip4[z]}" -g 40 -n 80 -l 1200 -i 50
tunnel_to_z
messages_average a tx -gt 6000 to_z tcpcheck "${inner4[z]}" -b 512k

step "datagrams from it"
carried a ud_rx $((2 << 20)) from_z "${ip4[a]}"
expect_statistic a rc_accepted -eq 0

step "a connection from it"
address=$(attribute a address)
peer on z ip neighbour replace "${ip4[a]}" lladdr "80${address:2}" dev ib0
peer reach z "${ip4[a]}"
eventually statistic_is a rc_extended -eq 2
messages_average a rx -gt 6000 from_z "${ip4[a]}"
messages_average a rx -gt 6000 from_z "${inner4[a]}"

expect_statistic a rx_bad_header -eq 0
peer expect_statistic z rx_bad_header -eq 0
