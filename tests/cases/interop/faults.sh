#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Faults with Debian's driver at the other end, which never falls back to UD.
#
# peer: debian
. tests/lib/faults.sh

clients=(z{1..5})
spells=0

# sends_by_rc PEER-HOST HOST: a large ping of theirs is answered.
sends_by_rc() {
	local before

	before=$(counter "$2" rc_rx_bytes)
	peer reach "$1" "${ip4[$2]}" -s 20000
	expect_counter "$2" rc_rx_bytes -ge $((before + 20000))
}

# to_debian TOOL ARGUMENT...: from a to z1
to_debian() {
	peer spawn z1 "$1" -s . -R /run/lab/listening "${@:2}"
	peer eventually rm /run/lab/listening
	"$1" -c a "${@:2}"
	peer eval 'wait $!'
}

# has_arrived COUNT: of the datagrams that udpflood sends
has_arrived() {
	[ "$(peer stack_counter z1 UdpNoPorts)" -eq "$1" ]
}

connected_to_debian() {
	pings a "${ip4[z1]}" && statistic_is a rc_opened -eq 1
}

partitioned_fabric a
add_hca server srq=0
start_peer
for host in "${clients[@]}"; do
	peer_hca "$host" dma=virtual srq=1
done
start_partitioned_sm
load_driver max_nonsrq_conn_qp=2
peer load_driver recv_queue_size=32
configure_hosts connected a server
peer hosts_up connected "${clients[@]}"
wait_for_hosts a server

step "five clients in turn, with two seats"
for host in "${clients[@]}"; do
	sends_by_rc "$host" server
	expect_statistic server rc_accepted -le 2
done

step "it refuses us, and large packets get through"
peer fault z1 rules corrupt match=cm_req dir=rx offset=-132 data=02
peer set_mode z1 datagram
reach a "${ip4[z1]}"
raises statistic a tx_fragmented to_debian udpcheck -n 2 -l 30000 "${ip6[z1]}"
to_debian tcpcheck -b 128k "${ip4[z1]}"
reach a "${ip4[z1]}" -s 30000
expect_statistic a rc_rejected -ge 1
expect_counter a rc_tx_messages -eq 0
peer fault z1 rules clear
peer set_mode z1 connected

step "its queue is empty for a while, again and again"
eventually connected_to_debian
until statistic_is a rc_paced -ge 2; do
	expect "the number of dry spells" $((++spells)) -le 10
	arrived=$(peer stack_counter z1 UdpNoPorts)
	peer fault z1 stall_rx 1
	raises counter a rnr_naks_received udpflood -c a -n 64 -l 8000 "${ip4[z1]}"
	peer fault z1 stall_rx 0
	eventually has_arrived $((arrived + 64))
done
expect_counter a rc_tx_bytes -ge $((spells * 64 * 8000))
expect_statistic a rc_failed -eq 0

step "it gets a new LID"
stop_sm_with_groups
assign_lid "$(peer cat /sys/class/infiniband/z1/ports/1/lid)" 20
start_sm_unnoticed
peer eventually file_is /sys/class/infiniband/z1/ports/1/lid 0x14
reach a "${ip4[z1]}" -s 20000

# Debian's driver leaks its CQs if the HCA goes before a send is acknowledged. So
# it first closes the connection that it sends on, and we do not hear of that.
step "it reboots"
peer fault z1 rules drop match=cm_dreq
connections=$(peer counter z1 rc_qps)
peer set_mode z1 datagram
peer eventually counter_is z1 rc_qps -lt "$connections"
peer put $SOFTHCA/control reboot z1
peer hosts_up connected z1
reach a "${ip4[z1]}" -s 20000

step "we reboot"
reboot_host a
reach a "${ip4[z1]}" -s 20000
sends_by_rc z1 a
