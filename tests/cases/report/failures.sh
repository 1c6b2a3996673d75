#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What goes wrong with a peer shows in words, in counters, in ipoibctl monitor,
# in trace events, and for one that stops answering, in one log line.
#
# clock: instructions
. tests/lib/report.sh

TRACING=/sys/kernel/tracing

heard() {
	grep -Eq -- "$1" /run/lab/events
}

# Without ARP, which would stop the packets before the driver sees a fault
pester() {
	on a ping -nq -c "$1" -i 0.2 -W 0.1 "${ip4[b]}" >/dev/null || true
}

pestered_peer_shows() {
	pester 2
	peer_shows a b "$1"
}

mount -t tracefs tracefs $TRACING
trap 'umount $TRACING; finish' EXIT
start_fabric
add_hca a
add_hca b
add_hca c
start_sm
load_driver
put $TRACING/events/ipoib/enable 1
hosts_up connected a b c
know a b
spawn a ipoibctl monitor >/run/lab/events
spawn c ipoibctl -j monitor dev ib0 >/run/lab/others
pause 1

step "connections come"
connect a b
eventually heard "${ip4[b]}.* dev ib0 gid $(gid b) .* opener lane 0 state established extended mtu 65520"
eventually heard "gid $(gid b) .* acceptor lane 0 state established"
expect "what another namespace heard" "$(</run/lab/others)" = ''
trace=$(<$TRACING/trace)
for change in 'link_state: ib0 .*joining -> up' 'group_state: ib0 gid=ff12.*joining -> joined' \
	"path_state: a gid=$(gid b) .*asking -> answered" 'peer_state: .*connecting -> connected' \
	'conn_state: .*requested -> established'; do
	grep -Eq "ipoib_$change" <<<"$trace" || fail "no trace of $change"
done

step "a reset ends one peer's connections, and spares the others"
connect a c
eventually grep -q '"conn-state":"established"' /run/lab/others
jq -e --arg gid "$(gid a)" '.gid == $gid and .time' /run/lab/others >/dev/null
on a ipoibctl reset "${ip4[b]}"
eventually heard "gid $(gid b) .* opener .* closing reason \"reset by an admin\""
eventually heard "gid $(gid b) .* acceptor .* closing reason \"reset by an admin\""
eventually peer_shows a b 'state idle .* opened 0 accepted 0 .* backlog 0$'
peer_shows a c 'state connected .* opened 1 accepted 1 '
connect a b

step "a peer that stops answering"
fault b hung 1
pester 3
peer_shows a b 'state connected .* idle 0'
eventually peer_shows a b 'error "the peer does not answer: transport retry counter exceeded"'
peer_shows a b 'transport ud why connection-failed extended mtu 2044'
expect_statistic a rc_retry_exceeded -eq 1
expect_statistic a tx_failed -ge 1
expect_statistic a rc_fallbacks -eq 1
# Until the next attempt has timed out too
eventually pestered_peer_shows 'error "the peer does not answer" '
expect_logged 1 "ib0: no connection to $(gid b), LID $(lid b): the peer does not answer"
fault b hung 0
on a ipoibctl reset gid "$(gid b)" dev ib0
connect a b

step "a peer that grants no RNR retries, and has no buffer"
fault b rules corrupt match=cm_rep offset=-9 data=00
on a ipoibctl reset "${ip4[b]}"
eventually peer_shows a b 'opened 0 accepted 0'
connect a b
fault b stall_rx 1
eventually pestered_peer_shows 'error "the peer takes no data: RNR retry counter exceeded"'
expect_statistic a rc_rnr_exceeded -ge 1
fault b stall_rx 0
fault b rules clear

step "a peer that rejects us"
fault b fail_verb create_qp count=0
on a ipoibctl reset "${ip4[b]}"
eventually pestered_peer_shows 'state fallback .*error "rejected by the peer: no QP"'
expect_statistic a rc_rejected -ge 1
fault b fail_verb none

step "a GID that the subnet does not have"
on a ip neighbour add 198.18.9.9 dev ib0 \
	lladdr 80:00:00:48:fe:80:00:00:00:00:00:00:00:00:00:00:00:00:00:99
pings a 198.18.9.9 >/dev/null || true
eventually shows a peers \
	'^198.18.9.9 .*state resolving transport none .*error "no path: the subnet manager refused"'
shows a paths 'gid fe80::99 state settled .*error "the subnet manager refused"'
expect_statistic a tx_no_path -eq 1
