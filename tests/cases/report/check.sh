#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# ipoibctl check is silent on a healthy host, and has one line for each trouble. It fails
# for faults of this host, and only warns of peers and load. The gauge of peers in fallback
# agrees with it. See also report-carrier and report-limited.
#
# kernels: 6.12
# clock: instructions
# matrix: one
# srq: 1
. tests/lib/invented-peers.sh

CHECK=(on a setpriv --reuid=65534 --inh-caps=-all ipoibctl check)
LINE=$'[^\n]*'

# in_json FILTER: of the troubles of host a
in_json() {
	{ "${CHECK[@]}" -j || true; } | jq -c "$1"
}

pestered_peer_shows() {
	pings a "${ip4[b]}" -W 0.2 || true
	peer_shows a b "$1"
}

b_is_in_fallback() {
	expect_statistic a peers_fallback -eq 1
	warned "dev ib0: warning: 1 peer in fallback to datagrams: ${ip4[b]} \\($1\\); check those .*" \
		"${CHECK[@]}"
	expect_match "the list" "$(on a ipoibctl -o peers state fallback)" "^${ip4[b]}$LINE$"
}

step "our driver is not loaded"
start_fabric
troubled 'ib_ipoib is not loaded; run modprobe ib_ipoib' ipoibctl check dev ib0
use-driver debian
modprobe ib_ipoib
use-driver ours
troubled "the loaded ib_ipoib is not ipoib-cm's; install .*" ipoibctl check
troubled '\[\{"trouble":"driver","severity":"error","cause":"other-driver",.*\}\]' ipoibctl -all -j check
unload_driver

add_hca a
add_hca b
add_hca c
add_hca small sge=3
start_sm
load_driver
troubled 'there is no IPoIB interface; .*' unshare --net ipoibctl check

step "a link that is set down counts only if it is named, or all are"
troubled 'every IPoIB interface is set down; .*' ipoibctl check
hosts_up connected b
find_interface a
healthy ipoibctl -all check
troubled "dev $interface: no carrier: the link is set down; bring it up .*" ipoibctl check dev "$interface"

step "a healthy host, beside a peer without connected mode"
hosts_up connected a c small
set_mode c datagram
know a b
know a c 00
connect a b
reach a "${ip4[c]}" -s 8000
peer_shows a c 'why peer-lacks-rc mtu 2044'
healthy "${CHECK[@]}"
healthy ipoibctl -all check
expect "the JSON" "$("${CHECK[@]}" -j)" = '[]'

step "a child that is just coming up, as a pod's does, counts only if it is named"
fault a port1/pkeys ffff 8001
on a ip link add link ib0 name new type ipoib pkey 0x8001
pause 1
fault a rules drop match=sa_mcast
on a ip link set new up
eventually warned 'netns a dev new: warning: no carrier: it is still joining .*' ipoibctl -all check
troubled 'dev new: no carrier: it is still joining .*' on a ipoibctl check dev new
fault a rules clear
on a ip link delete new

step "an MTU that the broadcast group cuts down"
on c ip link set ib0 mtu 4000
troubled 'dev ib0: MTU 4000 was asked for, but the broadcast group allows 2044; .* 2043 and then to 2044' \
	on c ipoibctl check
shows c status ' mtu 2044 group-mtu 2044 asked-mtu 4000 '
on c ip link set ib0 mtu 2043
on c ip link set ib0 mtu 2044
healthy on c ipoibctl check

step "a connected peer with a smaller MTU"
connect a small
warned "dev ib0: warning: 1 peer connected with an MTU below our 65520: ${ip4[small]} \\(12272\\); lower our MTU to 12272" \
	"${CHECK[@]}"
healthy on small ipoibctl check
on a ip link set ib0 mtu 12272
healthy "${CHECK[@]}"

step "a peer in fallback, also while it is tried again"
fault b fail_verb create_qp count=0
on a ipoibctl reset "${ip4[b]}"
eventually pestered_peer_shows 'state fallback .*rejected'
b_is_in_fallback 'rejected by the peer: no QP'
expect "the JSON" "$(in_json 'map([.ifname, .trouble, .severity, .peers, (.remedy | length > 0)])')" = \
	'[["ib0","fallback","warning",1,true]]'
fault a rules drop match=cm_req
eventually pestered_peer_shows 'state retrying'
b_is_in_fallback '.*'

step "it recovers"
fault b fail_verb none
fault a rules clear
eventually pestered_peer_shows 'state connected'
expect_statistic a peers_fallback -eq 0
healthy "${CHECK[@]}"

step "2,000 peers in fallback, and a limit"
put $PARAMETERS/max_opened_conns 1
knock a c 2000 -r 10000
eventually statistic_is a peers_fallback -eq 2000
warned "dev ib0: warning: limit reached in the last minute: opened-connections; raise max_opened_conns
dev ib0: warning: 2000 peers in fallback to datagrams: (gid [^,]+,? ){3}and 1997 more; $LINE" "${CHECK[@]}"
expect "the JSON" "$(in_json 'map([.trouble, .cause])')" = \
	'[["limit","opened-connections"],["fallback",null]]'

step "a fault of this host fails the check even beside warnings"
warned '.*warning.*' ipoibctl -all -j check
on c ip link set ib0 mtu 4000
troubled '.*warning.*' ipoibctl -all check
expect "the errors" "$({ ipoibctl -all -j check || true; } |
	jq -c 'map(select(.severity == "error") | .cause)')" = '["cut-down"]'

step "datagram mode ends a fallback"
set_mode a datagram
eventually statistic_is a peers_fallback -eq 0
expect_statistic a peers -ge 2000

step "so does link-down"
set_mode a connected
knock a c 20
eventually statistic_is a peers_fallback -eq 20
on a ip link set ib0 down
expect_statistic a peers_fallback -eq 0
expect "the troubles" "$(in_json 'map(.cause)')" = '["all-down"]'

step "and eviction"
on a ip link set ib0 up
wait_for_hosts a
knock a c 4
eventually statistic_is a peers_fallback -eq 4
put $PARAMETERS/max_peers 4
manypeers -c a/ib0 -a "$(invented b 00)" -n 20 >/dev/null
eventually statistic_is a peers_fallback -eq 0
expect "the limits" "$(in_json 'map(.cause)')" = '["opened-connections","peers"]'
