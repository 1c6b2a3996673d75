#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# An adapter that lives, but will not stop the UD QP, may still write to its buffers.
# They stay until it has been reset.
#
# profiles: mellanox
# clock: instructions
# matrix: one
. tests/lib/faults.sh

network datagram a b
know b a
reach b "${ip4[a]}"

fault a fail_verb modify_qp count=0
on a ip link set ib0 down
expect_counter a verb_faults -eq 2
# A dead page pool takes a second to let go of its pages.
pause 2
raises counter a ud_rx_messages udpflood -c b -n 4 "${ip4[a]}"
expect "the number of HCA violations" "$(<$SOFTHCA/violations)" -eq 0

step "the link comes up once the adapter obeys"
on a ip link set ib0 up
eventually counter_is a verb_faults -gt 2
fault a fail_verb none
wait_for_hosts a
exchange ud a b

step "or the interface goes"
fault a fail_verb modify_qp count=0
unload_driver
expect_released a
