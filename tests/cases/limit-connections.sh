#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# max_nonsrq_conn_qp caps the connections that a host accepts; all are still served.
#
# srq: 0
# cpus: 1
. tests/lib/common.sh

clients=(c{1..4})
DRIVER_OPTIONS=max_nonsrq_conn_qp=2 network connected server "${clients[@]}"
connect c1 server
connect c2 server
expect_statistic server rc_accepted -eq 2

for host in "${clients[@]}"; do
	step "$host"
	tcpcheck -c "$host" -s server -d both -b 128k "${ip4[server]}" >/dev/null
	expect_statistic server rc_accepted -le 2
done
