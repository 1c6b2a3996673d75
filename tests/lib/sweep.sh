# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The error sweep: something fails for the Nth time on host a, in one phase of
# its life. The test defines "arm KIND N PHASE", and "disarm KIND", which
# succeeds if the fault has struck.
#
# A phase is three functions. enter_ runs with the fault armed, and returns once
# the goal is reached: a command may fail once, and all else must mend itself.
# check_ proves that the result works, and leave_ undoes it.
. tests/lib/common.sh

# With SWEEP=all every N is tried. Otherwise they lie further and further apart.
: "${SWEEP:=some}"
CHILD=ib0.1

# Small queues keep the number of like calls down.
load() {
	"$@" modprobe ib_ipoib recv_queue_size=4
}

# Who loads the driver is the only one whose allocations fail at that time.
marked() (
	[ ! -e /proc/self/make-it-fail ] || echo 1 >/proc/self/make-it-fail
	exec "$@"
)

twice() {
	"$@" || "$@"
}

intact() {
	tcpcheck -c a -s b -d both -b 100k "$1" >/dev/null
}

at_rest() {
	local counters

	counters=$(<"$SOFTHCA/a/counters")$'\n'
	echo "$counters"
	[[ $counters == *$'\nrc_qps 0\n'* && $counters == *$'\nsrqs 0\n'* &&
		$counters == *$'\nud_qps 1\n'* ]]
}

enter_load() {
	load marked || [ ! -d /sys/module/ib_ipoib ]
}

# A port may go without an interface, until the next load.
check_load() {
	local interfaces=(/sys/class/net/ib*)

	((${#interfaces[@]} == 3)) || return 0
	hosts_up connected a b
	intact "${ip4[b]}"
}

leave_load() {
	[ ! -d /sys/module/ib_ipoib ] || unload_driver
	expect_released a
	expect_counter a pds -eq "$core_pds"
	expect_counter a cqs -eq "$core_cqs"
}

# The first packet of all, which needs a peer and a path.
enter_resolve() {
	reach a "${ip4[b]}"
}

check_resolve() {
	intact "${ip4[b]}"
}

leave_resolve() {
	leave_load
	load
	hosts_up datagram a b
}

enter_up() {
	twice on a ip link set ib0 up
	wait_for_hosts a
	reach a "${ip4[b]}"
}

check_up() {
	intact "${ip6[b]}"
}

leave_up() {
	on a ip link set ib0 down
	at_rest >/dev/null || fail "link down left queues"
	expect_counter a posted_bytes -eq 0
	expect_counter a mcast_attachments -eq 0
}

# pings_over_rc FROM TO: with a packet that is too large to be copied
pings_over_rc() {
	local before

	before=$(counter "$2" rc_rx_bytes)
	pings "$1" "${ip4[$2]}" -s 1500 && counter_is "$2" rc_rx_bytes -gt $((before + 1500))
}

# The other host stays in datagram mode, so there is just the one connection.
open_connection() {
	set_mode "$1" connected
	eventually pings_over_rc "$1" "$2"
}

close_connection() {
	set_mode "$1" datagram
	eventually at_rest
}

enter_connect() {
	open_connection a b
}

check_connect() {
	intact "${ip4[b]}"
}

leave_connect() {
	close_connection a
}

enter_accept() {
	open_connection b a
}

check_accept() {
	intact "${ip4[b]}"
}

leave_accept() {
	close_connection b
}

enter_child() {
	twice on a ip link add $CHILD link ib0 type ipoib pkey 0x8001
	twice on a ip link set $CHILD up
	eventually file_is /run/lab/sys/a/class/net/$CHILD/operstate up
}

check_child() {
	on a ip address add 198.19.0.1/16 dev $CHILD
	# It has a new QP, perhaps.
	on b ip neighbour flush dev $CHILD
	intact 198.19.0.2
}

leave_child() {
	on a ip link delete $CHILD
	eventually at_rest
}

# sweep PHASE KIND...: for each kind of fault, until the Nth is not reached
sweep() {
	local phase=$1 kind n struck tried

	for kind in "${@:2}"; do
		n=1 tried=0
		while :; do
			step "$phase: $kind $n"
			arm "$kind" $n "$phase"
			"enter_$phase"
			struck=1
			disarm "$kind" || struck=''
			"check_$phase"
			"leave_$phase"
			[ "$struck" ] || break
			tried=$((tried + 1))
			if [ "$SWEEP" = all ]; then
				n=$((n + 1))
			else
				n=$((n * SPARSENESS))
			fi
		done
		step "swept $phase: $tried faults of $kind"
		expect "the number of faults of $kind that struck in $phase" $tried -gt 0
	done
}

# Each of these leads to the phases that are named after it.
before_load() {
	start_fabric
	# Eight SGEs make a buffer of one large piece.
	add_hca a sge=8
	add_hca b sge=4
	printf '%s\n' 'Default=0x7fff, ipoib : ALL=full;' 'Child=0x0001, ipoib : ALL=full;' \
		>/run/lab/partitions.conf
	start_sm --Pconfig /run/lab/partitions.conf
	core_pds=$(counter a pds)
	core_cqs=$(counter a cqs)
}

before_resolve() {
	leave_resolve
}

before_up() {
	leave_up
}

before_connections() {
	enter_up
}

before_child() {
	on b ip -batch - <<-EOF
		link add $CHILD link ib0 type ipoib pkey 0x8001
		address add 198.19.0.2/16 dev $CHILD
		link set $CHILD up
	EOF
}
