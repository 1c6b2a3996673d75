# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2154,SC2153
# The checks and figures of both the trial and the two-host test. Its user defines
#
#   near COMMAND...   run a program at this end of the traffic
#   far ACTION...     have the host script act at the other end
#
# and sets HOST_SCRIPT, TARGET (the other end's IPv4 address), LOCAL_INTERFACE and
# REMOTE_INTERFACE, and as it goes mtu, setting (for checks) and column (for figures).

die() {
	echo "$*" >&2
	exit 2
}

TOP=$(realpath -eq "$(dirname "${BASH_SOURCE[0]}")/../..") ||
	die "Root cannot read this checkout, as on some NFS mounts: copy it to a local disk."
PATH=$PATH:/usr/sbin:/sbin
export LC_ALL=C

PORT=15001
KERNEL_REPORTS='WARNING:|\bBUG:|Oops|Call Trace:|INFO: task'

declare -A figure=() has_row=()
rows=() verdicts='' details='' passed=0 failed=0

# read_options DEFAULT-DURATION: a check that has not ended after $LIMIT seconds has failed.
read_options() {
	local variable

	: "${DURATION:=$1}" "${MEGABYTES:=256}" "${MESSAGES:=5000}" "${MODES:=datagram connected}"
	for variable in DURATION MEGABYTES MESSAGES; do
		[[ ${!variable} =~ ^[1-9][0-9]*$ ]] || die "$variable must be a number above 0."
	done
	[[ $MODES =~ ^((datagram|connected)\ *)+$ ]] || die "MODES takes datagram and connected."
	LIMIT=$((300 + DURATION))
}

here() {
	"$TOP/$HOST_SCRIPT" "$@"
}

# shellcheck disable=SC2086
there() {
	$REMOTE_SHELL "${REMOTE_DIR@Q}/$HOST_SCRIPT ${*@Q}" </dev/null
}

progress() {
	printf '[%3d s] %s\n' "$SECONDS" "$*" >&2
}

detail() {
	details+=$'\n'"### $1"$'\n\n```\n'"$2"$'\n```\n'
}

# check TITLE COMMAND...: leaves what it said in $output, and sets $verdict.
check() {
	verdict=passed
	if output=$("${@:2}" 2>&1); then
		passed=$((passed + 1))
	else
		failed=$((failed + 1)) verdict=FAILED
		detail "Failed: $1 ($setting)" "$output"
	fi
	verdicts+="| $setting | $1 | $verdict |"$'\n'
	progress "$setting | $1: $verdict"
}

# record ROW FIGURE
record() {
	[ "${has_row[$1]:-}" ] || rows+=("$1")
	has_row[$1]=yes
	figure[$1/$column]=$2
}

# measure ROW COMMAND...: the figure is its last line.
measure() {
	check "$@"
	[ "$verdict" = passed ] || output=failed
	record "$1" "${output##*$'\n'}"
}

# answers ADDRESS HEADER-BYTES: a packet of the full MTU comes back within two minutes.
answers() {
	local end=$((SECONDS + 120))

	until near ping -nq -c 1 -W 1 -I "$LOCAL_INTERFACE" -s $((mtu - $2)) "$1"; do
		((SECONDS < end)) || return
		sleep 0.2
	done
}

# verified tcp|udp ADDRESS OPTION...
verified() {
	local options=(-p "$PORT" -t "$LIMIT" "${@:3}" "$2")

	far serve "listening $1 $PORT" "$LIMIT" "$1check" -s "./$REMOTE_INTERFACE" "${options[@]}" &&
		near "$1check" -c "./$LOCAL_INTERFACE" "${options[@]}" && far collect
}

# verified_tcp ADDRESS
verified_tcp() {
	verified tcp "$1" -d both -f 4 -b "$((MEGABYTES * 256))k"
}

# check_udp ADDRESS-FOR-SMALL ADDRESS-FOR-LARGE
check_udp() {
	check "Verified UDP, 1,400 bytes" verified udp "$1" -e -n "$MESSAGES" -l 1400
	check "Verified UDP, 60,000 bytes" verified udp "$2" -e -n $((MESSAGES / 10 + 1)) -l 60000
}

# statistic NAME: from the output of ethtool -S
statistic() {
	awk -v name="$1:" '$1 == name { print $2 }'
}

rc_carried_it() {
	local bytes

	bytes=$(near ethtool -S "$LOCAL_INTERFACE" | statistic rc_tx_bytes)
	echo "rc_tx_bytes: $bytes"
	((bytes >= MEGABYTES << 20))
}

# ping_time PING-OPTION...: the mean, in microseconds
ping_time() {
	near timeout --foreground "$LIMIT" ping -nq -I "$LOCAL_INTERFACE" "$@" "$TARGET" |
		awk -F / '/^rtt/ { time = $5 * 1000 } END { print time; exit !time }'
}

round_trip() {
	ping_time -f -c "$MESSAGES"
}

# kernel_is_quiet here|there: prints only the first line of each report, as the log has GUIDs.
kernel_is_quiet() {
	local log

	log=$("$1" log) && ! grep -E "$KERNEL_REPORTS" <<<"$log"
}
