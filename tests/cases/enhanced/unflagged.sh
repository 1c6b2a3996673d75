#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# With enhanced datagrams a link address has no flag of connected mode. Our hosts find
# each other all the same, and a host with another driver is asked once and quietly.
#
# kernels: 6.12
# profiles: connectx
# srq: 1
# clock: instructions
. tests/lib/auto.sh

# carried_by_rc FROM TO
carried_by_rc() {
	pings "$1" "${ip4[$2]}" && peer_shows "$1" "$2" 'transport rc'
}

network connected a b other silent
lacks_rc other
fault silent rules drop match=cm_req dir=rx
for host in b other silent; do
	expect_match "the address of $host" "$(attribute $host address)" '^00:'
	know a $host
	know $host a
done
set_mode other datagram
set_mode silent datagram
# An announcement is a reason to ask again.
pause 3

step "the first packet to one of our hosts goes whole"
pings a "${ip4[b]}" -M 'do' -s 65000
peer_shows a b 'transport rc extended'

step "another driver"
requests=$(counter a cm_req)
carried other ud_rx 1000000 udpcheck -c a -s other -n 100 -i 200 -l 10000 "${ip4[other]}"
expect_counter a cm_req -eq $((requests + 1))
expect_counter other rc_qps -eq 0
peer_shows a other 'state idle .*why peer-lacks-rc mtu 2044'
refused '100% packet loss' pings a "${ip4[other]}" -M 'do' -s 3000
eventually has_path_mtu a "${ip4[other]}" 2044

step "a host that answers no REQ"
pings a "${ip4[silent]}"
raises statistic a rc_failed pause 1
nothing_is_wrong a
fault silent rules clear
eventually carried_by_rc a silent

step "the other driver gives way to ours"
fault other rules clear
on other ip link set ib0 down
on other ip link set ib0 up
eventually carried_by_rc a other

step "flow rules hold, on children too, so no connection is accepted beside them"
on other ip link add link ib0 name child type ipoib
on other ip link set child up
# A connection that ends within a second counts as a failure.
pause 2
on other ethtool -N ib0 flow-type udp4 dst-port 5001 action -1 loc 1
eventually counter_is other rc_qps -eq 0
raises counter other drop_steering \
	refused 'received 0' udpcheck -c a -s other -n 8 -i 300 -w 100 "${ip4[other]}"
eventually file_is /run/lab/sys/other/class/net/child/operstate up
raises counter other cm_rej \
	sendframe -c a/ib0 -l 100 -a "$(</run/lab/sys/other/class/net/child/address)"
expect_counter other rc_qps -eq 0
tcpcheck -c a -s other -b 1m "${ip4[other]}"
nothing_is_wrong a
on other ethtool -N ib0 delete 1
eventually carried_by_rc a other
