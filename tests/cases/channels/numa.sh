#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# On a host with two NUMA nodes and 16 CPUs online, channels take the vectors and the
# memory of the adapter's node, and interfaces share those vectors evenly. With 64
# possible CPUs, there can be 64 channels.
#
# kernels: 6.12
# profiles: mellanox
# srq: 1
# cpus: 16
# memory: 2048
# qemu: -smp 64,sockets=8,cores=8 -object memory-backend-ram,id=m0,size=1G -object memory-backend-ram,id=m1,size=1G -numa node,memdev=m0,cpus=0-7,cpus=16-63 -numa node,memdev=m1,cpus=8-15
# slow: yes
. tests/lib/common.sh

# vectors HOST [INTERFACE]
vectors() {
	on "$1" ipoibctl -j status dev "${2:-ib0}" | jq -r '.[0].vectors | join(",")'
}

# Each node's count of the pages that CPUs of the other one have taken from it
remote_pages() {
	field other_node "$(<"/sys/devices/system/node/node$1/numastat")"
}

start_fabric
add_hca a vectors=64 node=1 dma=direct
add_hca b vectors=16 node=0 dma=direct
start_sm
load_driver
hosts_up connected b

step "the default is the CPUs of the adapter's node, with its memory"
expect "a's vectors" "$(ipoibctl -j status | jq -r '.[] | select(.hca == "a") | .vectors | join(",")')" = 0,1,2,3,4,5,6,7
expect_match "the status" "$(on b ipoibctl status)" 'vectors 0,1,2,3,4,5,6,7'
before=$(remote_pages 1)
taskset -cp 0-7 $$ >/dev/null
put /sys/devices/virtual/workqueue/cpumask ff
hosts_up connected a
# CPUs of node 0 have filled the UD ring, with a page for each of its 256 buffers.
expect "the pages taken from node 1" $(($(remote_pages 1) - before)) -ge 200
put /sys/devices/virtual/workqueue/cpumask ffff
taskset -cp 0-15 $$ >/dev/null
connect a b

step "interfaces share the near vectors"
on a ethtool -L ib0 combined 4
on a ip link add child link ib0 numtxqueues 4 numrxqueues 4 type ipoib
expect "the child's vectors" "$(vectors a child)" = 4,5,6,7
on a ip link add second link ib0 type ipoib
expect "the next child's vectors" "$(vectors a second)" = 1,2,3,4,5,6,7,0

step "64 channels"
connect a b
expect "the most channels" "$(field Combined "$(on a ethtool -l ib0)")" -eq 64
on a ethtool -L ib0 combined 64
on b ethtool -L ib0 combined 64
expect "a's vectors" "$(vectors a)" = "$(seq -s , 0 63)"
opened=$(statistic a rc_opened)
# The first busy queue takes the connection that there is, and the second earns a lane.
for queue in 62 63; do
	# shellcheck disable=SC2016
	on a sh -c 'echo ffff >"$0"' "$(sysfs a)/queues/tx-$queue/xps_cpus"
done
has_lane() {
	tcpcheck -c a -s b -f 8 -b 2m "${ip4[b]}" >/dev/null && statistic_is a rc_opened -gt "$opened"
}
eventually has_lane
