# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What the tests of "make try" add to tests/lib/rdma.sh.
. tests/lib/rdma.sh

export DURATION=1 MEGABYTES=1 MESSAGES=10
STAGED=/src/build/try-6.12
STUBS=/run/lab/stubs

# Compiling would take a guest half an hour, so this "make" hands out what the host has built.
stub_make() {
	mkdir -p $STUBS
	cat >$STUBS/make <<-EOF
		#!/bin/bash
		for word; do
			case \$word in
			M=*) exec cp $STAGED/ipoib_try.ko "\${word#M=}" ;;
			BIN=*) exec cp $STAGED/{tcpcheck,udpcheck,goodput} "\${word#BIN=}" ;;
			esac
		done
		exit 1
	EOF
	chmod +x $STUBS/make
	PATH=$STUBS:$PATH
	KDIR=/usr/src/linux-headers-$(uname -r)
	export KDIR
}

# host_state HCA: all that a trial must leave as it found it
host_state() {
	cut -d' ' -f1 /proc/modules | sort
	cat /proc/mounts
	ls /run /tmp /sys/kernel/debug
	ip -details link
	ip address
	ip route
	lsns --type net --noheadings --output ns
	grep -E '^(ud_qps|rc_qps|srqs|cqs|pds|mcast_attachments) ' "$SOFTHCA/$1/counters"
	pgrep -f 'trial-host|goodput|tcpcheck' || true
}

# expect_row REPORT TITLE COUNT: the row has that many figures above 0.
expect_row() {
	expect_match "the report" "$1" "\| $2 +\|( +[0-9.]*[1-9][0-9.e+-]* \|){$3}"$'\n'
}
