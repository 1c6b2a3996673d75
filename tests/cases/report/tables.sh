#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# ipoibctl shows each peer's transport and the reason for it, groups, paths and
# memory, for its own namespace only. A healthy fabric logs no warning.
#
# kernels: 5.10 6.1 6.12 backport
# cpus: 1
. tests/lib/report.sh

as_nobody() {
	on "$1" setpriv --reuid=65534 --inh-caps=-all "${@:2}"
}

# A datagram that arrives between the two readings, such as a router solicitation, parts them.
posted_memory_agrees() {
	counter_is a posted_bytes -eq "$(figure posted-bytes "$(entry a status .)")"
}

start_fabric
for hca in a b c; do
	add_hca $hca
done
start_sm
refused 'not loaded' ipoibctl status
# The debug kernel is slow enough for connections to go idle meanwhile.
load_driver conn_idle_time=3600
hosts_up connected a b c
# Nothing below may depend on debugfs.
mount -t tmpfs tmpfs /sys/kernel/debug/ipoib
trap 'umount /sys/kernel/debug/ipoib; finish' EXIT

step "a connected peer, with its addresses and its traffic"
connect a b
reach a "${ip6[b]}"
tcpcheck -c a -s b -b 300000 "${ip4[b]}" >/dev/null
line=$(entry a peers "gid $(gid b) ")
expect_match "the peer" "$line" "^${ip4[b]},${ip6[b]}[^ ]* dev ib0 gid .* lid $(lid b) \
state connected transport rc extended mtu 65520 opened 1 accepted 1 idle .* backlog 0 \
lqpn [0-9]+,[0-9]+ rqpn [0-9]+,[0-9]+$"
expect "bytes sent" "$(figure tx-bytes "$line")" -ge 300000
expect "bytes received" "$(figure rx-bytes "$(entry b peers "gid $(gid a) ")")" -ge 300000

step "each reason for UD"
on a arping -c 1 -I ib0 "${ip4[c]}" >/dev/null || true
eventually peer_shows c a 'state idle transport ud why not-needed-yet mtu 2044 opened 0'
set_mode c datagram
know a c 00
reach a "${ip4[c]}"
peer_shows a c 'transport ud why peer-lacks-rc mtu 2044'
put "$(sysfs c)/auto_connect" 1
peer_shows c a 'transport ud why not-busy mtu 2044'
put "$(sysfs c)/auto_connect" 0
peer_shows c a 'transport ud why datagram-mode mtu 2044'

step "a host that only sends to us"
know b c
udpcheck -c b -s c -n 1 "${ip4[c]}" >/dev/null
eventually shows c peers "^\\? dev ib0 gid $(gid b) .*state passive transport none extended opened 0 accepted 1 "

step "groups, paths and memory"
shows a groups 'gid ff12:401b:ffff::ffff:ffff lid 49152 state joined full '
shows a paths "gid $(gid b) lid $(lid b) state settled sl 0 mtu [0-9]+ mbps [0-9]+ age .* peers 1$"
line=$(entry a status .)
receive=rings
((!SRQ)) || receive=srq
expect_match "the status" "$line" "gid $(gid a) .* lid $(lid a) pkey 0xffff .* receive $receive "
eventually posted_memory_agrees
expect "all memory" "$(figure pool-bytes "$line")" -ge "$(figure posted-bytes "$line")"

step "a table larger than one netlink message, beside a second interface"
for ((i = 1; i <= 300; i++)); do
	printf 'address add 224.1.%d.%d dev many autojoin\n' $((i / 256)) $((i % 256))
done >/run/lab/joins
fault a rules drop match=sa_mcast
# It would get the link-local address of its parent.
on a sysctl -q net.ipv6.conf.default.addr_gen_mode=1
on a ip link add link ib0 name many up type ipoib
on a sysctl -q net.ipv4.igmp_max_memberships=400
on a ip -batch /run/lab/joins
eventually shows a groups 'dev many gid ff12:401b:ffff::1:12c '
expect "the groups" "$(on a ipoibctl -j groups |
	jq '[.[] | select(.gid | test("::1:[0-9a-f]+$")) | .gid] | unique | length')" -eq 300
expect "the interfaces" "$(on a ipoibctl -j status | jq -c 'map(.ifname) | sort')" = '["ib0","many"]'
expect "one interface" "$(on a ipoibctl -j s dev many | jq length)" -eq 1
fault a rules clear
on a ip link del many

step "namespaces, permissions and mistakes"
expect "the outer namespace's peers" "$(ipoibctl -j peers)" = '[]'
as_nobody a ipoibctl peers | grep -q 'state connected'
refused 'Operation not permitted' as_nobody a ipoibctl reset "${ip4[b]}"
refused 'Not an IPoIB interface' on a ipoibctl peers dev lo
refused 'no interface' on a ipoibctl peers dev none
refused 'No such peer' on a ipoibctl reset gid fe80::99 dev ib0
refused 'not an IPoIB neighbour' on a ipoibctl reset 198.18.9.9
refused 'not a QPN' on a ipoibctl reset gid fe80::99 qpn 0x1000000 dev ib0
refused 'no command' ipoibctl frobnicate
expect_counter a cm_dreq -eq 0

expect "the kernel's warnings" "$(dmesg --level=warn,err,crit | grep -E 'ipoib|ib0' || true)" = ''
