#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# $HOSTS hosts all start to talk at once. Every pair works, by RC, for at most 16
# SA requests a host and two QPs a peer. The benchmark runs the same with 64.
# In datagram mode they need no RC QP.
#
# clock: instructions
# timeout: 900
. tests/lib/scale.sh

: "${HOSTS:=32}"

cluster "$HOSTS"
load_driver
cluster_up
mapfile -t before < <(each_counter sa_requests)

step "all at once"
talk
eventually talks_by_rc $((2 * HOSTS * (HOSTS - 1)))

step "the cost"
mapfile -t after < <(each_counter sa_requests)
for i in "${!hosts[@]}"; do
	expect "the number of SA requests of ${hosts[i]}" $((after[i] - before[i])) -le 16
	eventually counter_is "${hosts[i]}" rc_qps -eq $((2 * (HOSTS - 1)))
done
expect "the number of bytes posted" "$(total posted_bytes)" -le \
	$((HOSTS * (SRQ ? 8 << 20 : (4 << 20) + (HOSTS - 1) * (512 << 10))))

step "datagram mode"
for host in "${hosts[@]}"; do
	put "$(sysfs "$host")/auto_connect" 1
	set_mode "$host" datagram
done
eventually reading_is total rc_qps '' -eq 0
requests=$(total cm_req)
talk -n 3
expect "the number of REQs" "$(total cm_req)" -eq "$requests"
