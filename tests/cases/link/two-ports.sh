#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Each port of an HCA has an interface of its own.
#
# cpus: 1
. tests/lib/common.sh

start_fabric
add_hca a ports=2
name_host a2 a 2
add_hca b
start_sm
load_driver
hosts_up connected a a2 b
expect_attribute a dev_port 0
expect_attribute a2 dev_port 1

step "from one port to the other"
connect a a2
carried a rc_rx $((2 << 18)) tcpcheck -c a -s a2 -d both -b 256k "${ip4[a2]}"

step "the second port does not need the first"
connect a b
fault a port1/cable 0
eventually attribute_is a carrier 0
expect_attribute a2 carrier 1
connect a2 b
exchange rc a2 b
