#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# NAPI's threads, and the CPUs that an admin has pinned them to, outlive link-down.
#
# kernels: 6.1 6.12 backport
. tests/lib/common.sh

# threads: the PID and the CPUs of each
threads() {
	local file name

	for file in /proc/[0-9]*/comm; do
		if read -r name <"$file" && [[ $name == napi/ib0-* ]]; then
			file=${file%/comm}
			echo "${file#/proc/} $(field Cpus_allowed_list "$(<"$file/status")")"
		fi
	done 2>/dev/null
}

network connected a b
put "$(sysfs a)/threaded" 1
while read -r pid _; do
	taskset -pc 1 "$pid"
done <<<"$(threads)"
pinned=$(threads)
expect_match "the list of threads" "$pinned" $'^[0-9]+ 1\n[0-9]+ 1$'
connect a b

on a ip link set ib0 down
on a ip link set ib0 up
wait_for_hosts a
connect a b
expect "the list of threads" "$(threads)" = "$pinned"
exchange rc a b
