#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# On a subnet with a long packet lifetime, the driver waits for the HCA's first retry.
#
# clock: instructions
# matrix: one
. tests/lib/faults.sh

partitioned_fabric a b
echo subnet_timeout 21 >>/run/lab/opensm.conf
start_partitioned_sm
load_driver
hosts_up connected a b
know a b
know b a
connect a b

# The retry comes after 17 s, twice as long as the driver usually waits.
fault a rules drop match=rc count=1
# A small packet might ask for no completion, and then nothing would time out.
on a ping -nq -c 1 -s 2000 -W 40 "${ip4[b]}"
expect_counter a retries -eq 1
expect_statistic a rc_failed -eq 0
