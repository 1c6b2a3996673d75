#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The Nth allocation of an object or a page fails. The driver recovers, and leaks
# nothing.
#
# kernels: debug
# profiles: rdmavt mellanox
# srq: 0 1
# clock: instructions
# timeout: 3600
. tests/lib/sweep.sh

SPARSENESS=4
DEBUGFS=/sys/kernel/debug
MODULES_START=0xffffffffa0000000
MODULES_END=0xffffffffffffffff

# Far enough up the stack to find the driver behind a helper such as page_pool.
DEPTH=8

declare -A text_size

# failslab fails the call that brings its count to a multiple of "interval". The
# count can be neither read nor reset, so it is always run up to that point.
slab_count=0

# configure KIND NAME=VALUE...
configure() {
	local setting

	for setting in "${@:2}"; do
		put "$DEBUGFS/$1/${setting%=*}" "${setting#*=}"
	done
}

# filter KIND require|reject MODULE: stacks that lead through its code
filter() {
	local start

	read -r start <"/sys/module/$3/sections/.text"
	configure "$1" "$2-start=$start" "$2-end=$(printf %#x $((start + text_size[$3])))"
}

# The driver has no address before it is loaded. But then all module code that
# modprobe runs is the driver, or called by it.
arm() {
	# Only a new pool of large pages is sure to need any.
	if [ "$1:$3" = fail_page_alloc:connect ]; then
		leave_up
		enter_up
	fi
	if [ "$3" = load ]; then
		configure "$1" task-filter=1 require-start=$MODULES_START require-end=$MODULES_END
	else
		configure "$1" task-filter=0
		filter "$1" require ib_ipoib
	fi
	filter "$1" reject softhca
	if [ "$1" = failslab ]; then
		configure "$1" interval=$((slab_count += $2))
	else
		configure "$1" "space=$2"
	fi
	configure "$1" times=1
}

run_up_slab_count() {
	configure failslab task-filter=1 require-start=0 require-end=$MODULES_END
	(
		echo 1 >/proc/self/make-it-fail
		until file_is $DEBUGFS/failslab/times 0; do :; done
	) >/dev/null 2>&1
}

disarm() {
	! file_is "$DEBUGFS/$1/times" 0 >/dev/null || return 0
	[ "$1" != failslab ] || run_up_slab_count
	configure "$1" times=0
	return 1
}

for module in ib_ipoib softhca; do
	text_size[$module]=$(field .text "$(size -A "$(modinfo -n $module)")")
done
for kind in failslab fail_page_alloc; do
	configure $kind times=0 probability=100 verbose=0 ignore-gfp-wait=0 stacktrace-depth=$DEPTH
done
configure fail_page_alloc min-order=0 ignore-gfp-highmem=0

# An earlier run in this guest left the count at its last interval.
read -r slab_count <$DEBUGFS/failslab/interval
configure failslab interval=$((++slab_count)) task-filter=1 times=1
run_up_slab_count

before_load
sweep load failslab
before_resolve
sweep resolve failslab
before_up
sweep up failslab fail_page_alloc
before_connections
sweep connect failslab fail_page_alloc
sweep accept failslab
before_child
sweep child failslab
