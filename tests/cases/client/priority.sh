#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The manual's two ways to give storage priority: a service level, and a qdisc.
#
# kernels: 6.12
# matrix: one
# cpus: 1
. tests/lib/clients.sh

client_network 1 "$(example "A service level")" --qos
run_example "An interface"
run_example "A partition"

step "the partition's paths have its service level"
works ib0.8001 198.19.0.1 b1
works ib0 "${ip4[a]}" b
expect_match "the partition's path" "$(ipoibctl paths dev ib0.8001)" ' sl 1 '
expect_match "the other path" "$(ipoibctl paths dev ib0)" ' sl 0 '

step "NFS takes the first band"
run_example "NFS first"
carried b rc_rx $((1 << 20)) tcpcheck -c a -s b -b 1m -p 2049 "${ip4[b]}"
[[ $(tc -s class show dev ib0 classid 1:1) =~ Sent\ ([0-9]+) ]]
expect "the bytes of the first band" "${BASH_REMATCH[1]}" -ge $((1 << 20))
remove_clients
