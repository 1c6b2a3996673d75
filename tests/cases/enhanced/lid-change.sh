#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Enhanced datagrams do not show a peer's new LID. The stack's unanswered probes
# lead to it, and answered ones cost the SA nothing.
#
# kernels: 6.12
# profiles: connectx
# srq: 1
# cpus: 1
. tests/lib/connectx.sh

partitioned_network datagram a b
reach a "${ip4[b]}"
keeps statistic a path_queries on a arping -q -c 1 -I ib0 "${ip4[b]}"

know a b
stop_sm_with_groups
assign_lid "$(lid b)" 20
start_sm_unnoticed
eventually lid_is b 20
refused '100% packet loss' pings a "${ip4[b]}"

on a ip neighbour change "${ip4[b]}" lladdr "$(attribute b address)" dev ib0 nud probe
reach a "${ip4[b]}"
