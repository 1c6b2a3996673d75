# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Runs the cases of softhca_check from a test.

RUN=/sys/module/softhca_check/parameters/run

# start_checks HCA...: brings the ports up, and leaves the fabric quiet.
start_checks() {
	local hca

	start_sm
	for hca; do
		eventually file_is "/sys/class/infiniband/$hca/ports/1/state" '4: ACTIVE'
	done
	stop_sm
	modprobe softhca_check
}

# check HCA CASE...
check() {
	local name

	for name in "${@:2}"; do
		put $RUN "$1 $PROFILE $name" || fail "case $name: $(dmesg | grep softhca_check:)"
	done
}

# begin HCA CASE: leaves the case's QPs standing for the next one.
begin() {
	check "$1" "$2 keep"
}

# counts COUNTER N CASE: on HCA a, the case adds exactly N.
counts() {
	local before

	before=$(counter a "$1")
	check a "$3"
	expect_counter a "$1" -eq $((before + $2))
}
