#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# ipoibctl filters peers, shows their QP numbers, follows a bond, and covers all namespaces.
#
# kernels: 6.12
# clock: instructions
# matrix: one
# srq: 1
. tests/lib/invented-peers.sh

# selects GIDS ARGUMENT...: the peers of host a
selects() {
	expect "the peers for '${*:2}'" \
		"$(on a ipoibctl -o peers "${@:2}" | sed -E 's/.* gid ([^ ]+) .*/\1/' | xargs)" = "$1"
}

# mistake REGEX ARGUMENT...
mistake() {
	local output status=0

	output=$(on a ipoibctl "${@:2}" 2>&1) || status=$?
	expect_match "the answer to '${*:2}'" "$status $output" "^2 .*$1"
}

has_left() {
	[ ! "/proc/$1/ns/net" -ef /proc/self/ns/net ]
}

# The monitor may not be listening yet at the first try.
reset_is_heard() {
	grep -q "dev ib0 gid $b .*reset by an admin" /run/lab/events && return
	pings a "${ip4[b]}" && on a ipoibctl reset "${ip4[b]}"
	return 1
}

modprobe bonding max_bonds=0
network connected a b c
b=$(gid b) c=$(gid c)
know a b
know a c 00
know c a
connect a b
reach a "${ip4[c]}"

step "filters"
selects "$b $c"
selects "$b" "${ip4[b]}"
selects "$c" "${ip6[c]/::/:0::}"
selects '' 198.18.9.9
selects "$c" gid "$c"
selects '' gid "$c" qpn 0xffffff
selects "$b" state connected
selects "$c" state idle dev ib0
selects '' "${ip4[b]}" state idle

step "mistakes"
mistake 'not an IP address' peers 198.18
mistake "not a peer's state" peers state dead
mistake 'needs a value' peers state
mistake 'either an IP address or' peers "${ip4[b]}" gid "$b"
mistake 'not expected' check state idle
mistake 'without -all' -all monitor
mistake 'without -all' -a reset "${ip4[b]}"
refused 'Not an IPoIB interface' on a timeout 60 ipoibctl monitor dev lo
refused 'Not an IPoIB interface' on a ipoibctl check dev lo
refused 'no interface "none"' ipoibctl -all check dev none
refused 'needs CAP_SYS_ADMIN' setpriv --reuid=65534 --inh-caps=-all ipoibctl -all check

step "QP numbers are those of rdma resource"
# So that the two ends of a connection differ
connect c b
connect b c
pairs=$(on b ipoibctl -j peers | jq -c 'map([.["local-qpns"], .["remote-qpns"]] | transpose) | add | sort')
expect "b's QPs" "$pairs" = \
	"$(rdma -j resource show qp link b/1 | jq -c 'map(select(.type == "RC") | [.lqpn, .rqpn]) | sort')"
expect "whether some ends differ" "$(jq 'any(.[0] != .[1])' <<<"$pairs")" = true

step "at most 32 are shown"
mend_requests c b
knock c b 40
eventually peer_shows b c 'accepted 41 .* lqpn ([0-9]+,){31}[0-9]+ rqpn ([0-9]+,){31}[0-9]+$' >/dev/null
fault c rules clear

step "namespaces with a name, with only a process, and with only a mount"
unshare --net sleep infinity &
pod=$!
eventually has_left $pod
: >/run/lab/mounted
unshare --net=/run/lab/mounted true
trap 'umount /run/lab/mounted; finish' EXIT
on a ip -batch - <<-EOF
	link add link ib0 name net1 type ipoib pkey 0x8098
	link set net1 netns $pod up
	link add link ib0 name net1 type ipoib pkey 0x8099
	link set net1 netns /run/lab/mounted up
EOF
# A process in a namespace with a name must not make it show twice.
spawn a sleep infinity
eventually has_left $!
eventually troubled "netns pid:$pod dev net1: no carrier: the P_Key [^;]*; [^;]*
netns /run/lab/mounted dev net1: no carrier: the P_Key [^;]*; [^;]*" ipoibctl -all check
healthy on a ipoibctl check
expect "the namespaces" "$(on c ipoibctl -a -j status | jq -r '.[].netns' | xargs)" = \
	"a b c pid:1 pid:$pod /run/lab/mounted"
expect "those with net1" "$(ipoibctl -a status dev net1 | cut -d ' ' -f 1-4 | xargs)" = \
	"netns pid:$pod dev net1 netns /run/lab/mounted dev net1"
expect_match "who knows c" "$(ipoibctl -all peers "${ip4[c]}" state idle)" $'^netns a [^\n]*$'

step "a bond"
on a ip -batch - <<-EOF
	link add bond0 type bond mode active-backup miimon 100
	link add link ib0 name backup type ipoib mode connected
	link add link ib0 name other type ipoib
	address flush dev ib0
	link set ib0 down
	link set ib0 master bond0
	link set backup down
	link set backup master bond0
	link set other down
	link set bond0 type bond primary ib0
	link set bond0 mtu 65520 up
	address add ${ip4[a]}/16 dev bond0
EOF
spawn a ipoibctl monitor dev bond0 >/run/lab/events
eventually file_is "$(sysfs a)/bonding_slave/state" active
connect a b
expect "the slaves" "$(on a ipoibctl -j status dev bond0 | jq -r '.[].ifname' | sort | xargs)" = 'backup ib0'
selects "$b" "${ip4[b]}" state connected dev bond0
eventually reset_is_heard
connect a b
eventually on a ipoibctl check dev bond0
set_mode a datagram
troubled 'dev ib0: MTU 2044 is below the 65520 of its bond bond0; put the slave in connected mode[^;]*' \
	on a ipoibctl check dev bond0
on a ip link delete bond0
rmmod bonding
