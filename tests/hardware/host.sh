# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2086
# What a real host does in both the trial and the two-host test. Each action is a function
# do_ACTION, and runs in a process of its own, so what must last is kept in $STATE.
set -euo pipefail
shopt -s nullglob

cd "$(dirname "${BASH_SOURCE[0]}")/../.."
PATH=$PATH:/usr/sbin:/sbin
export LC_ALL=C

NET=/sys/class/net
LOADED=/sys/module/ib_ipoib
RELEASE=$(</proc/sys/kernel/osrelease)

die() {
	echo "$*" >&2
	exit 1
}

# within SECONDS COMMAND...
within() {
	local end=$((SECONDS + $1))

	until "${@:2}" >/dev/null 2>&1; do
		((SECONDS < end)) || die "'${*:2}' still fails after $1 s"
		sleep 0.02
	done
}

is_ipoib() {
	[ -e "$NET/$1/type" ] && [ "$(<"$NET/$1/type")" = 32 ]
}

# need PROGRAM...
need() {
	local program

	for program; do
		command -v "$program" >/dev/null || die "The program $program is missing: install it."
	done
}

describe_machine() {
	local model

	model=$(sed -n '/^model name/ { s/.*: //p; q }' /proc/cpuinfo)
	uname -srm
	echo "$(nproc) CPUs${model:+ ($model)}, pages of $(getconf PAGESIZE) bytes"
}

stop_server() {
	[ -e $STATE/server.pid ] || return 0
	[ -e $STATE/server.status ] || kill -- "-$(<$STATE/server.pid)" 2>/dev/null || true
	rm -f $STATE/server.*
}

# serve READY SECONDS COMMAND...: start it, and return once the command READY succeeds.
do_serve() {
	stop_server
	set -m
	{
		timeout --foreground "${@:2}" && status=0 || status=$?
		echo "$status" >$STATE/server.ending
		mv $STATE/server.{ending,status}
	} </dev/null >$STATE/server.log 2>&1 &
	echo $! >$STATE/server.pid
	within 60 eval "$1"
}

# listening tcp|udp PORT: ss would tell, but loads modules that stay.
listening() {
	awk -v port="$(printf ':%04X$' "$2")" '$2 ~ port && $3 ~ /:0000$/ { found = 1 } END { exit !found }' \
		/proc/net/"$1"*
}

# The server's output and status
do_collect() {
	within 60 test -e $STATE/server.status
	cat $STATE/server.log
	return "$(<$STATE/server.status)"
}

do_run() {
	"$@"
}

# mark_log WHAT
mark_log() {
	echo "ipoib-cm: $1 $$ starts" | tee $STATE/mark >/dev/kmsg
}

# What the kernel has said since the mark. If a flood has pushed that out, it is the whole log.
do_log() {
	dmesg | tac | sed "/$(<$STATE/mark)/,\$d" | tac
}

# dispatch USAGE ACTION [ARGUMENT]...
dispatch() {
	declare -F "do_${2:-}" >/dev/null || die "usage: $1"
	"do_$2" "${@:3}"
}
