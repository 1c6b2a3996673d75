#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# With the manual's example, CPU 1 gets no completion interrupt and no work item of the driver.
# Timers are left out: without nohz_full, the kernel may run one on any CPU that is awake.
# Linux 6.1 moves fewer kinds of workqueue than 6.12 does, so it is the harder case.
#
# kernels: 6.1 6.12
# profiles: connectx
# srq: 1
. tests/lib/clients.sh

TRACING=/sys/kernel/debug/tracing
WORKQUEUES=/sys/devices/virtual/workqueue/cpumask

# Prints what the driver ran on CPU 1, while CPU 0 made connections and used them.
runs_on_cpu1() {
	: >$TRACING/trace
	put $TRACING/set_event irq:irq_handler_entry workqueue:workqueue_execute_start
	on a taskset 1 ipoibctl reset "${ip4[b]}" >&2
	carried b rc_rx $((4 << 20)) taskset 1 tcpcheck -c a -s b -d both -f 16 -b 512k "${ip4[b]}" >&2
	: >$TRACING/set_event
	grep -E 'name=mlx5_comp|function ipoib_' $TRACING/per_cpu/cpu1/trace || true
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
expect "the driver's runs on CPU 1 by default" "$(runs_on_cpu1 | wc -l)" -gt 0

run_example "Off isolated cores"
move_interrupts_of_b
# An interrupt moves when it next fires.
runs_on_cpu1
expect "its runs there afterwards" "$(runs_on_cpu1)" = ''
