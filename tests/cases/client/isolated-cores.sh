#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# With the manual's example, the driver neither polls nor runs a work item on CPU 1.
#
# kernels: 6.12
# profiles: connectx
# srq: 1
. tests/lib/clients.sh

TRACING=/sys/kernel/debug/tracing
WORKQUEUES=/sys/devices/virtual/workqueue/cpumask

# Prints how often the driver ran on CPU 1, while CPU 0 made connections and used them.
runs_on_cpu1() {
	: >$TRACING/trace
	put $TRACING/set_event napi:napi_poll workqueue:workqueue_execute_start
	taskset 1 ipoibctl reset dev ib0 "$(attribute b address)" >&2 || true
	carried b rc_rx $((4 << 20)) taskset 1 tcpcheck -c a -s b -d both -f 16 -b 512k "${ip4[b]}" >&2
	: >$TRACING/set_event
	grep -cE 'device ib0|function ipoib_' $TRACING/per_cpu/cpu1/trace || true
}

# Host b's adapter interrupts the same CPUs.
move_interrupts_of_b() {
	local irq

	for irq in "$(sysfs b)"/device/msi_irqs/*; do
		put "/proc/irq/${irq##*/}/smp_affinity_list" 0
	done
}

trap 'put $WORKQUEUES 3; finish' EXIT
client_network 1
run_example "An interface"
works ib0 "${ip4[a]}" b
expect "the driver's runs on CPU 1 by default" "$(runs_on_cpu1)" -gt 0

run_example "Off isolated cores"
move_interrupts_of_b
# An interrupt moves when it next fires.
runs_on_cpu1
expect "its runs there afterwards" "$(runs_on_cpu1)" -eq 0
