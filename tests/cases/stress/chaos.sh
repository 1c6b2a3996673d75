#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Verified traffic among four unlike hosts, under a seeded sequence of faults and
# admin actions that overlap. After each round, all pairs must talk again.
#
# By default every action runs once, and on the slow debug kernel one round of those
# that overload the driver. $SEED picks the sequence, and $MINUTES keeps it going.
#
# kernels: 6.12 debug
# profiles: mellanox
# srq: 1
# timeout: 900
# slow: yes
. tests/lib/common.sh

: "${SEED:=1}" "${MINUTES:=0}"
HOSTS=(a b c d)
CHILD=ib0.8001
PARTITIONS=/run/lab/partitions.conf
ROUND_LENGTH=10
CPUS=$(nproc --all)

declare -A hca_options=(
	[a]="profile=mellanox srq=1 dma=bounce"
	[b]="profile=rdmavt srq=1 dma=virtual spurious=7"
	[c]="profile=mellanox srq=0 dma=iommu"
	[d]="profile=rdmavt srq=0 dma=virtual sge=6 vectors=1"
)
declare -A child4 overlay4 failing_verbs
deck=() cures=() streams=() datagrams=()
turn=0 bytes=0

#
# Chance. It never depends on an outcome, so a seed always gives one sequence.
#

# pick VARIABLE CHOICE...
pick() {
	printf -v "$1" %s "${@:2 + RANDOM % ($# - 1):1}"
}

# Deal $action from a deck of all do_ functions, so that none is left out.
deal() {
	local i

	((${#deck[@]})) || deck=("${ACTIONS[@]}")
	i=$((RANDOM % ${#deck[@]}))
	action=${deck[i]}
	deck=("${deck[@]:0:i}" "${deck[@]:i+1}")
}

# Log a command, and run it.
act() {
	step "  $*"
	"$@"
}

# later COMMAND...: in two to five turns, or when the round ends
later() {
	local due=$((turn + 2 + RANDOM % 4))

	cures[due]+="act ${*@Q};"
}

#
# Setting things up, and right again
#

is_dead() {
	! file_is "$SOFTHCA/$1/fatal" 0 >/dev/null
}

# admin HOST COMMAND...: only a failing HCA excuses an error.
admin() {
	on "$@" || [ "${failing_verbs[$1]:-}" ] || is_dead "$1"
}

has_child() {
	[ -e "/run/lab/sys/$1/class/net/$CHILD" ]
}

# raise HOST: its interface and its child are up.
raise() {
	local create=''

	has_child "$1" || create="link add $CHILD link ib0 type ipoib pkey 0x8001"
	admin "$1" ip -batch - <<-EOF
		link set ib0 up
		$create
		address replace ${child4[$1]}/16 dev $CHILD
		link set $CHILD up
	EOF
}

configure() {
	local host

	configure_hosts default "$@"
	for host; do
		raise "$host"
	done
}

# add_overlay HOST: VXLAN to all others. It is not bound to ib0, and so outlives that.
add_overlay() {
	local other

	on "$1" ip -batch - <<-EOF
		link add overlay mtu 1400 type vxlan id 1 dstport 4789 udpcsum
		address add ${overlay4[$1]}/24 dev overlay
		link set overlay up
	EOF
	for other in "${HOSTS[@]}"; do
		[ "$other" = "$1" ] ||
			on "$1" bridge fdb append 00:00:00:00:00:00 dev overlay dst "${ip4[$other]}"
	done
}

plug_in() {
	# shellcheck disable=SC2086
	add_hca "$1" ${hca_options[$1]}
}

reboot_hca() {
	put $SOFTHCA/control reboot "$@"
	configure "$1"
}

revive() {
	! is_dead "$1" || reboot_hca "$1"
}

mend_verbs() {
	fault "$1" fail_verb none
	failing_verbs[$1]=''
}

# partition [MEMBERS]
partition() {
	printf '%s\n' 'Default=0x7fff, ipoib : ALL=full;' \
		"Child=0x0001, ipoib : ${1:-ALL}=full;" >$PARTITIONS
}

# The subnet manager is restarted, as a young one would die of SIGHUP.
repartition() {
	partition "$@"
	halt_sm
	resume_sm
}

halt_sm() {
	[ -z "$sm_pid" ] || stop_sm
	sm_pid=''
}

# shellcheck disable=SC2120
resume_sm() {
	[ "$sm_pid" ] || start_sm --Pconfig $PARTITIONS "$@"
}

#
# Faults. Each action is for $host, and some for its interface $device.
#

do_pull_cable() {
	act fault "$host" port1/cable 0
	later fault "$host" port1/cable 1
}

do_hang_port() {
	act fault "$host" hung $((1 + RANDOM % 2))
	later fault "$host" hung 0
}

do_stall_receiver() {
	act fault "$host" stall_rx 1
	later fault "$host" stall_rx 0
}

# Without the extension, the second wait of 655 ms makes the senders pace their connections.
do_run_out_of_buffers() {
	act fault "$host" long_rnr 1
	for _ in 1 2 3; do
		act fault "$host" stall_rx 1
		pause 0.3
		act fault "$host" stall_rx 0
		pause 0.7
	done
	later fault "$host" long_rnr 0
}

do_lose_interrupts() {
	local file

	pick file swallow_irq swallow_send_irq
	act fault "$host" "$file" $((1 + RANDOM % 4))
	later fault "$host" "$file" 0
}

do_kill_hca() {
	act fault "$host" fatal 1
	later revive "$host"
}

do_kill_hca_as_mlx5() {
	act fault "$host" fatal 2
	later revive "$host"
}

do_slow_link() {
	local rate

	pick rate 2 20 200
	act fault "$host" rate_mbps "$rate"
	later fault "$host" rate_mbps 0
}

do_long_link() {
	local delay

	pick delay 100 1000 5000
	act fault "$host" delay_us "$delay"
	later fault "$host" delay_us 0
}

do_late_interrupts() {
	local delay

	pick delay 50 2000 20000
	act fault "$host" irq_delay_us "$delay"
	later fault "$host" irq_delay_us 0
}

do_slow_firmware() {
	act fault "$host" command_us $((1000 << RANDOM % 5))
	later fault "$host" command_us 0
}

do_cut_messages() {
	act fault "$host" rules cut match=rc count=$((RANDOM % 4))
	later fault "$host" rules clear
}

do_refuse_datagrams() {
	act fault "$host" max_datagram 1000
	later fault "$host" max_datagram 0
}

# More than the driver may hold, for a peer that takes nothing
do_flood_stalled_peer() {
	local other

	pick other "${HOSTS[@]}"
	act fault "$other" stall_rx 1
	# It fails if the link is down just now.
	act udpflood -c "$host" -n 60 -l 60000 -t 5 "${ip4[$other]}" &>/dev/null || true
	later fault "$other" stall_rx 0
}

do_send_to_many_groups() {
	act udpflood -c "$host/ib0" -n 1 -t 5 "239.2.$((turn % 250))."{1..40} &>/dev/null || true
}

# Not create_ah or query_port: if those fail during a port event, the core stays
# without the subnet manager's address until the next one.
do_fail_verbs() {
	local verb verbs=(create_cq modify_cq create_srq create_qp modify_qp attach_mcast
		post_send post_recv post_srq_recv)

	[[ ${hca_options[$host]} == *dma=virtual* ]] || verbs+=(dma_map dma_map)
	pick verb "${verbs[@]}"
	failing_verbs[$host]=1
	act fault "$host" fail_verb "$verb" nth=$((1 + RANDOM % 4)) count=$((RANDOM % 4))
	later mend_verbs "$host"
}

# disturb MATCH...
disturb() {
	local harm match dir permille

	pick harm drop drop duplicate "delay ms=$((1 + RANDOM % 900))"
	pick match "$@"
	pick dir tx rx both
	pick permille 20 300 1000
	act fault "$host" rules "$harm" "match=$match" "dir=$dir" "permille=$permille" count=500
	later fault "$host" rules clear
}

do_disturb_data() {
	disturb all data ud rc ack
}

do_disturb_management() {
	disturb mad sa sa_path sa_mcast cm cm_req cm_rep cm_rtu cm_dreq
}

do_black_out() {
	act put $SOFTHCA/rules drop
	later put $SOFTHCA/rules clear
}

# Only damage that a receiver can see: on a real link, the CRCs catch the rest.
do_corrupt() {
	local rule

	pick rule "match=rc length=2" "match=ud length=3" "match=cm_req offset=4 data=00000002" \
		"match=cm_rep offset=4 data=00000002"
	act fault "$host" rules corrupt "$rule" count=$((1 + RANDOM % 3))
	later fault "$host" rules clear
}

# It is refused if no QP can receive just now.
do_forge() {
	local transport data length

	pick transport ud rc
	pick data 0800 86dd 0806
	pick length 0 60 2000
	printf -v data %s0000%04x%04x%04x "$data" "$RANDOM" "$RANDOM" "$RANDOM"
	act fault "$host" inject "$transport" "data=$data" "length=$length" 2>/dev/null || true
}

do_reboot_hca() {
	act reboot_hca "$host" first_qpn=$((72 + RANDOM % 2 * 100))
}

do_replace_hca() {
	act remove_hca "$host"
	plug_in "$host"
	configure "$host"
}

do_stop_sm() {
	act halt_sm
	later resume_sm
}

do_reassign_lids() {
	halt_sm
	printf '%s %#06x %#06x\n\n' "$(<"$SOFTHCA/$host/port1/guid")" \
		$((100 + turn % 100)){,} >/run/lab/guid2lid
	act resume_sm --honor_guid2lid
}

do_shrink_partition() {
	act repartition "$(<"$SOFTHCA/$host/port1/guid")"
	later repartition
}

#
# Admin actions
#

# change COMMAND...: of $device, unless that is a child that is gone
change() {
	[ "$device" = ib0 ] || has_child "$host" || return 0
	act admin "$host" "$@"
}

do_take_link_down() {
	change ip link set "$device" down
	later raise "$host"
}

do_bounce_link() {
	change ip link set "$device" down
	raise "$host"
}

do_delete_child() {
	device=$CHILD change ip link delete $CHILD
	later raise "$host"
}

do_set_mode() {
	local mode

	pick mode connected connected datagram
	change ip link set "$device" type ipoib mode "$mode"
}

# At so low a rate, the streams of any round earn automatic connections.
do_use_automatic_connections() {
	local most

	pick most 1 2 64
	act put $PARAMETERS/max_auto_conns "$most"
	act put $PARAMETERS/auto_connect_rate 8
	for host in "${HOSTS[@]}"; do
		act put "$(sysfs "$host")/auto_connect" 1
		change ip link set "$device" type ipoib mode datagram
	done
}

do_pause_auto_connect() {
	act put "$(sysfs "$host")/auto_connect" 0
	change ip link set "$device" type ipoib mode connected
	later put "$(sysfs "$host")/auto_connect" 1
}

do_set_mtu() {
	local mtu mode=''

	pick mtu 1280 1500 2044 9000 20000 65520
	[ "$device" = ib0 ] || has_child "$host" || return 0
	read -r mode <"/run/lab/sys/$host/class/net/$device/mode"
	[ "$mode" = connected ] || mtu=$((mtu > 2044 ? 2044 : mtu))
	# Six SGEs make a receive buffer of six pages.
	[ "$host" != d ] || mtu=$((mtu > 20000 ? 20000 : mtu))
	change ip link set "$device" mtu "$mtu"
}

do_set_channels() {
	change ethtool -L "$device" combined $((1 + RANDOM % CPUS))
}

do_set_rings() {
	change ethtool -G "$device" rx $((2 << RANDOM % 8)) tx $((128 << RANDOM % 3))
}

do_set_coalescing() {
	local adaptive

	pick adaptive on off
	[[ ${hca_options[$host]} == *mellanox* ]] || adaptive=off
	change ethtool -C "$device" rx-usecs $((RANDOM % 200)) rx-frames $((RANDOM % 32)) \
		adaptive-rx "$adaptive"
}

do_set_big_tcp() {
	local size

	pick size 65536 185000 500000
	change ip link set "$device" gso_max_size "$size" gro_max_size "$size"
}

# ethtool fails if the mode or the HCA rules out all that was asked for, so GRO,
# which can always be changed, is turned over as well.
do_set_offloads() {
	local feature state gro=on

	pick feature tx tso rx sg gso
	pick state on off
	[ "$device" = ib0 ] || has_child "$host" || return 0
	[[ $(on "$host" ethtool -k "$device") != *"generic-receive-offload: on"* ]] || gro=off
	change ethtool -K "$device" "$feature" "$state" gro $gro
}

do_change_routes() {
	act on "$host" ip route replace blackhole "198.19.255.$((turn % 250))"
}

do_flush_neighbours() {
	change ip neighbour flush dev "$device"
}

do_set_timers() {
	local seconds

	pick seconds 1 3 120
	act put $PARAMETERS/conn_idle_time "$seconds"
	pick seconds 1 3 900
	act put $PARAMETERS/path_refresh_time "$seconds"
}

do_reset_peer() {
	local other

	pick other "${HOSTS[@]}"
	# It is refused unless that is a neighbour, and a peer, just now.
	act on "$host" ipoibctl reset "${ip4[$other]}" 2>/dev/null || true
}

do_read_tables() {
	local table

	for table in status peers groups paths; do
		act on "$host" ipoibctl $table >/dev/null
	done
}

do_reload_driver() {
	local host connections memory

	pick connections 3 128
	pick memory 1 64
	act unload_driver
	for host in "${HOSTS[@]}"; do
		expect_released "$host"
		mend_verbs "$host"
		! is_dead "$host" || put $SOFTHCA/control reboot "$host"
	done
	act load_driver mode=connected use_srq=$((RANDOM % 4 > 0)) \
		use_extension=$((RANDOM % 4 > 0)) "max_nonsrq_conn_qp=$connections" \
		"max_send_buffer=$memory"
	configure "${HOSTS[@]}"
}

#
# Traffic
#

# background ARRAY COMMAND...: until stop_traffic; the array gets "PID:LOG".
background() {
	local -n started=$1
	local log=/run/lab/traffic/$((++port))

	# A slow guest should carry less traffic, not see fewer actions.
	nice "$2" -p $port -S "$SEED" -t $((4 * DEADLINE)) -R "$log.ready" "${@:3}" >"$log" 2>&1 &
	started+=("$!:$log")
	echo "${*:2}" >"$log.command"
}

# stream CLIENT SERVER ADDRESS
stream() {
	local size sendfile

	pick size 100 3000 20k 128k
	pick sendfile '' -z
	background streams tcpcheck -c "$1" -s "$2" -d both -f 2 -b 0 -i 250 -l "$size" \
		${sendfile:+"$sendfile"} "$3"
}

start_traffic() {
	local i from to size address job port=$((5100 + turn % 1000 * 10))

	mkdir /run/lab/traffic
	for i in "${!HOSTS[@]}"; do
		from=${HOSTS[i]}
		to=${HOSTS[(i + 1 + RANDOM % 3) % 4]}
		pick address "${ip4[$to]}" "${ip6[$to]}" "${child4[$to]}" "${overlay4[$to]}"
		stream "$from" "$to" "$address"
		((i % 2)) || continue
		pick size 64 1400 9000 60000
		pick address "${ip4[$to]}" "${ip6[$to]}" "${child4[$to]}"
		background datagrams udpcheck -c "$from" -s "$to" -e -n 0 -i 100 -w 100 -l "$size" \
			"$address"
	done
	background datagrams udpcheck -c c -s a -n 0 -i 200 -w 100 -g 8 -l 1200 "${ip4[a]}"
	background datagrams udpcheck -c a/ib0 -s b/ib0 -s c/ib0 -n 0 -i 200 -w 100 -l 3000 239.1.1.1
	for job in "${streams[@]}" "${datagrams[@]}"; do
		eventually test -e "${job#*:}.ready"
	done
}

# collect PID:LOG WORST-STATUS
collect() {
	local status=0 log=${1#*:}

	wait "${1%:*}" || status=$?
	((status <= $2)) || fail "$(<"$log.command") ended with status $status: $(<"$log")"
}

# Every byte of a stream arrives. Datagrams may be lost or repeated, not damaged.
stop_traffic() {
	local job

	kill "${streams[@]%:*}" "${datagrams[@]%:*}" || true
	for job in "${streams[@]}"; do
		collect "$job" 0
		bytes=$((bytes + $(field received "$(<"${job#*:}")")))
	done
	for job in "${datagrams[@]}"; do
		collect "$job" 1
	done
	streams=() datagrams=()
	rm -r /run/lab/traffic
}

# talk ADDRESS-ARRAY BYTES: each time on a new port. Repeated requests of the last talk may
# still be queued somewhere, and their length would make them count as damaged.
talks=0
talk() {
	local -n address_of=$1
	local host ends=()

	for host in "${HOSTS[@]}"; do
		ends+=("$host=${address_of[$host]}")
	done
	mesh -p $((20000 + talks++ % 10000)) -l "$2" -n 2 -w 1000 -t $((2 * DEADLINE)) "${ends[@]}" >/dev/null
}

all_pairs_talk() {
	talk ip4 64
	talk ip6 9000
	talk child4 3000
}

#
# The run
#

play_round() {
	local end=$((turn + ROUND_LENGTH)) action host device due

	start_traffic
	for (( ; turn < end; turn++)); do
		eval "${cures[turn]:-}"
		unset 'cures[turn]'
		deal
		pick host "${HOSTS[@]}"
		pick device ib0 ib0 $CHILD
		"$action"
		pause "0.$((RANDOM % 6))"
	done
	for due in "${cures[@]}"; do
		eval "$due"
	done
	cures=()
	for host in "${HOSTS[@]}"; do
		raise "$host"
	done

	step "  recovery"
	all_pairs_talk
	step "  all pairs talk; the streams finish"
	stop_traffic
	! dmesg | grep -E -f tests/lab/kernel-reports || fail "the kernel reported a fault"
}

RANDOM=$SEED
start_fabric
put $SOFTHCA/seed "$SEED"
for host in "${HOSTS[@]}"; do
	plug_in "$host"
	child4[$host]=${ip4[$host]/#198.18/198.19}
	overlay4[$host]=${ip4[$host]/#198.18/10.7}
done
partition
resume_sm
load_driver mode=connected max_send_buffer=4
configure "${HOSTS[@]}"
for host in "${HOSTS[@]}"; do
	add_overlay "$host"
done
all_pairs_talk

mapfile -t ACTIONS < <(compgen -A function do_)
if [ "$LAB_KERNEL" = debug ] && ((!MINUTES)); then
	ACTIONS=(do_{slow_link,slow_firmware,cut_messages,refuse_datagrams,kill_hca_as_mlx5}
		do_{flood_stalled_peer,send_to_many_groups,change_routes,set_channels,bounce_link}
		do_{long_link,late_interrupts,use_automatic_connections})
	ROUND_LENGTH=${#ACTIONS[@]}
fi
end=$((SECONDS + 60 * MINUTES))
while ((turn < ${#ACTIONS[@]} || SECONDS < end)); do
	step "seed $SEED, round $((turn / ROUND_LENGTH + 1))"
	play_round
done

step "no pair is left on UD for good"
for host in "${HOSTS[@]}"; do
	set_mode "$host" connected
done
for i in "${!HOSTS[@]}"; do
	for other in "${HOSTS[@]:i+1}"; do
		connect "${HOSTS[i]}" "$other"
	done
done
step "$turn actions; $bytes bytes of TCP verified"
