# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Doing things, and writing down what came of them. A line of the transcript is
# "TOPIC: ACTION", a tab and the result.
. tests/lib/faults.sh

NET=/sys/class/net
declare -A recorded=()
observed=()
exec {transcript}>"$1"

about() {
	topic=$*
	step "$topic"
}

# record ACTION RESULT
record() {
	local action="$topic: $1" result=${2//$'\n'/; }

	[ -z "${recorded[$action]:-}" ] || fail "two actions are called '$action'"
	recorded[$action]=1
	printf '%s\t%s\n' "$action" "${result//$'\t'/ }" >&"$transcript"
}

# read_files INTERFACE FILE...: set $values. A driver may choose any QPN.
read_files() {
	local file value

	values=''
	if [ ! -e "$NET/$1" ]; then
		values=", no $1"
		return
	fi
	for file in "${@:2}"; do
		value=absent
		[ ! -e "$NET/$1/$file" ] || read -r value <"$NET/$1/$file" || value=unreadable
		[ "$file" != address ] || value=${value:0:3}QPN${value:11}
		# With enhanced datagrams the flags differ after link-up, which is recorded once.
		[ "$file $PROFILE" != "address connectx" ] || value=${value:3}
		values+=", $file $value"
	done 2>/dev/null
}

# look INTERFACE FILE...
look() {
	read_files "$@"
	record "$*" "${values#, }"
}

# From now on, add these files of this interface to the result of each action.
observe() {
	observed=("$@")
}

record_outcome() {
	values=''
	((${#observed[@]} == 0)) || read_files "${observed[@]}"
	record "$1" "$2$values"
}

# store INTERFACE/FILE TEXT: with escapes, and no newline of its own
store() {
	local error=ok

	{ printf %b "$2" >"$NET/$1"; } 2>/run/lab/error || read -r error </run/lab/error
	record_outcome "write '$2' to $1" "${error##*: }"
}

# try COMMAND...: the errno is at the end of what it says.
try() {
	local output

	output=$("$@" 2>&1) && output=ok
	record_outcome "$*" "${output##*: }"
}

# request LINKREQ-ARGUMENT...: our driver must also explain each refusal.
request() {
	local output

	if output=$(linkreq "$@"); then
		output=ok
	elif [ "$LAB_DRIVER" = ours ]; then
		expect_match "the refusal of '$*'" "$output" $'\n.+'
	fi
	record_outcome "linkreq $*" "${output%%$'\n'*}"
}

# show COMMAND...: all that it says
show() {
	record "$*" "$("$@" 2>&1 || true)"
}

# show_lines REGEX COMMAND...: each part of its output that matches
show_lines() {
	record "${*:2}, /$1/" "$("${@:2}" 2>&1 | grep -oE -- "$1" || true)"
}

# On the instruction clock this takes no time, and outlasts any work in progress.
settle() {
	pause 2
}

has_carrier() {
	local interface

	for interface; do
		eventually file_is "$NET/$interface/operstate" up
	done
	settle
}

# disturbs INTERFACE WHAT COMMAND...: does carrier drop, even for a moment?
disturbs() {
	local before after drop=kept

	read -r before <"$NET/$1/carrier_down_count"
	"${@:3}"
	pause 6
	read -r after <"$NET/$1/carrier_down_count"
	((after == before)) || drop=dropped
	record_outcome "$2" "carrier $drop"
}
