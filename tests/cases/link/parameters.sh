#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Module parameters: defaults, adjustment, refusal and effect
#
# cpus: 1
. tests/lib/common.sh

# loads_as "NAME=VALUE..." NAME=VALUE...: given the first, sysfs shows the rest.
loads_as() {
	local setting

	# shellcheck disable=SC2086
	load_driver $1
	for setting in "${@:2}"; do
		expect "${setting%=*}" "$(<"$PARAMETERS/${setting%=*}")" = "${setting#*=}"
	done
	unload_driver
}

loads_as "" mode=datagram send_queue_size=128 recv_queue_size=256 \
	max_nonsrq_conn_qp=128 max_receive_buffer=1024 ipoib_enhanced=1
loads_as "ipoib_enhanced=0" ipoib_enhanced=0
loads_as "ipoib_enhanced=2" ipoib_enhanced=1
loads_as "send_queue_size=200 recv_queue_size=3" send_queue_size=256 recv_queue_size=4
loads_as "send_queue_size=0 recv_queue_size=-1 max_nonsrq_conn_qp=-1" \
	send_queue_size=128 recv_queue_size=2 max_nonsrq_conn_qp=0
loads_as "send_queue_size=99999 recv_queue_size=99999 max_nonsrq_conn_qp=99999" \
	send_queue_size=8192 recv_queue_size=8192 max_nonsrq_conn_qp=4096

step "bad values"
for setting in mode=reliable use_srq=maybe send_queue_size=many max_receive_buffer=-1 \
	conn_idle_time=soon; do
	refused "Invalid argument" modprobe ib_ipoib $setting
	logged "invalid for parameter .${setting%=*}" || fail "no message names ${setting%=*}"
	[ ! -d /sys/module/ib_ipoib ] || fail "the module loaded with $setting"
done

step "they take effect"
DRIVER_OPTIONS="mode=connected send_queue_size=512 recv_queue_size=4" network default a b
expect_attribute a mode connected
expect_attribute a mtu 65520
expect_attribute a tx_queue_len 1024
connect a b
exchange rc a b
# Four buffers in each queue, at most a queue for each CPU, and a spare for each QP
expect_counter b rc_posted_bytes_max -le $((4 << 16))
expect_counter b srq_posted_bytes -le $((($(nproc) * 4 + $(counter b rc_qps)) << 16))

idle_time=$(<$PARAMETERS/conn_idle_time)
refused "Invalid argument" put $PARAMETERS/conn_idle_time soon
expect conn_idle_time "$(<$PARAMETERS/conn_idle_time)" -eq "$idle_time"
