#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Debian's rdma-core and perftest run unmodified, and connect by our addresses.
#
# matrix: one
# cpus: 1
. tests/lib/rdma.sh

# verbs PROGRAM OPTION...: from a to b, which find each other by TCP over IPoIB
verbs() {
	serve tcp b "$@" -d b
	client a "$@" -d a "${ip4[b]}"
}

# rping_between CLIENT SERVER ADDRESS: the data, read and written by RDMA, is verified.
rping_between() {
	serve rdma_cm "$2" rping -s -a "$3" -C 3 -S 9000
	client "$1" rping -c -a "$3" -C 3 -S 9000 -V
}

partitioned_network connected a b
children a b
# The programs give a neighbour only two seconds to answer.
for address in "${ip4[b]}" "${ip6[b]}"; do reach a "$address"; done
for address in "${ip4[b1]}" "${ip6[b1]}"; do reach a1 "$address"; done

step "verbs"
expect_match ibv_devinfo "$(ibv_devinfo -d a)" \
	"PORT_ACTIVE.*port_lid:[[:space:]]+$(lid a)[[:space:]].*InfiniBand"
verbs ibv_rc_pingpong -n 20 -s 16384 -c -e
expect_match ibv_rc_pingpong "$said" '20 iters in'
[[ $(</run/lab/server) != *'invalid data'* ]] || fail "ibv_rc_pingpong got damaged data"
verbs ibv_srq_pingpong -n 20 -q 2 -e
carried b rc_rx $((100 * 65536)) verbs ib_send_bw -F -n 100
verbs ib_send_lat -F -n 10
expect_match ib_send_lat "$said" $'t_min.*\n +2 +10 '

step "rdma_cm by IPv4 and IPv6"
serve rdma_cm b ucmatose -c 2
client a ucmatose -c 2 -s "${ip4[b]}"
expect_match ucmatose "$said" 'data transfers complete.*return status 0'
serve rdma_cm b ib_send_bw -R -F -n 100 -d b
carried b rc_rx $((100 * 65536)) client a ib_send_bw -R -F -n 100 -d a "${ip4[b]}"
rping_between a b "${ip6[b]}"
expect_counter a rdma_reads -eq 3
expect_counter a rdma_writes -eq 3

step "on a partition, with a READ's data lost once"
fault a rules drop match=read_data count=1
rping_between a1 b1 "${ip4[b1]}"
expect_counter a rule_hits -eq 1
serve rdma_cm b1 ucmatose -b "${ip6[b1]}"
client a1 ucmatose -s "${ip6[b1]}"
serve rdma_cm b1 ib_send_bw -R -F -n 5 -d b
client a1 ib_send_bw -R -F -n 5 -d a "${ip4[b1]}"

step "the driver and the HCA can go while a connection is busy"
serve rdma_cm b rping -s -a "${ip4[b]}"
spawn a rping -c -a "${ip4[b]}"
eventually counter_is a rdma_writes -gt 10
unload_driver
remove_hca a
