#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The reference lists exactly the parameters, files and counters that exist, and
# the kernel's own netlink client, reading our spec, sees what ipoibctl sees.
#
# cpus: 1
# matrix: one
# srq: 1
. tests/lib/report.sh

# documented HEADING: the names in the first column of that section's tables
# shellcheck disable=SC2016
documented() {
	sed -n "/^## $1/,/^## /p" Documentation/admin/reference.md | awk -F'|' 'NF > 2 { print $2 }' |
		grep -o '`[^`]*`' | tr -d '`' | sort -u
}

# same WHAT DOCUMENTED ACTUAL
same() {
	expect "the number of $1" "$(wc -l <<<"$3")" -gt 3
	diff <(echo "$2") <(echo "$3") || fail "these $1 are only documented (<), or only exist (>)"
}

network connected a b
connect a b
on a ip link add link ib0 name child type ipoib
on a ip link add dummy type dummy

same parameters "$(documented 'Module parameters')" "$(ls $PARAMETERS)"
same counters "$(documented Statistics)" \
	"$(on a ethtool -S ib0 | sed -En 's/^ +([a-z0-9_]+):.*/\1/p' | sed 's/^ch[0-9]*_/chN_/' | sort -u)"
net=$(dirname "$(sysfs a)")
same files "$(documented Files)" "$(comm -23 \
	<(find "$net"/{ib0,child}/ -maxdepth 1 -type f -printf '%f\n' | sort -u) \
	<(find "$net"/dummy/ -maxdepth 1 -type f -printf '%f\n' | sort))"
mount -t tracefs tracefs /sys/kernel/tracing
events=$(find /sys/kernel/tracing/events/ipoib -mindepth 1 -type d -printf '%f\n' | sort)
umount /sys/kernel/tracing
same tracepoints "$(documented Tracepoints)" "$events"

step "the spec"
on a python3 tests/netlink-spec.py compare
