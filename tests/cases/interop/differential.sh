#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# An admin gets the same results from Debian's driver and from ours, except for
# exactly those in tests/differential/expected, or on a ConnectX in expected-enhanced.
#
# kernels: 6.12 6.1
# profiles: mellanox
# srq: 1
# matrix: one
# connectx: 6.12
# clock: instructions
# timeout: 1800
. tests/lib/common.sh

transcript() {
	use-driver "$1"
	LAB_DRIVER=$1 bash tests/differential/actions "/run/$1.transcript"
	cp "/run/$1.transcript" /out
}

# Each action with two results becomes three lines.
differences() {
	awk -F '\t' '
		NR == FNR { debian[$1] = $2; next }
		debian[$1] != $2 { printf "%s\n\tdebian: %s\n\tours:   %s\n", $1, debian[$1], $2 }
	' /run/debian.transcript /run/ours.transcript
}

expected=tests/differential/expected
[ "$PROFILE" != connectx ] || expected+=-enhanced
grep -v -e '^#' -e '^$' $expected >/run/expected

if [ "$LAB_KERNEL" = debug ]; then
	step "this kernel has no other driver: the list must be right about ours"
	transcript ours
	awk '/^[^\t]/ { action = $0 } sub(/^\tdebian: /, "") { print action "\t" $0 }' \
		/run/expected >/run/listed
	awk -F '\t' 'NR == FNR { listed[$1] = $0; next } { print $1 in listed ? listed[$1] : $0 }' \
		/run/listed /run/ours.transcript >/run/debian.transcript
else
	transcript debian
	transcript ours
fi

diff <(cut -f 1 /run/debian.transcript) <(cut -f 1 /run/ours.transcript)
differences | diff -u --label expected --label found /run/expected - ||
	fail "the drivers do not differ as listed"
step "$(wc -l </run/ours.transcript) results compared"
