# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2119,SC2120
# The library of every test. It runs in a guest; see tests/README.md.
#
# Any command that fails ends the test. However it ends, the fabric is taken
# down and checked for leftovers. A process costs tens of milliseconds under
# emulation, so this file prefers the shell's builtins.

set -Eeuo pipefail
shopt -s nullglob

[ "$LAB_KERNEL" != debug ] || : "${DEADLINE:=240}"
: "${PROFILE:=mellanox}" "${SRQ:=1}" "${DEADLINE:=60}" "${POLL_MS:=100}"
SOFTHCA=/sys/kernel/debug/softhca
# OpenSM looks at the first 32 devices only, and this name sorts before a host's.
SM=SM
PARAMETERS=/sys/module/ib_ipoib/parameters

declare -A ip4 ip6 hca_of port_of
has_failed=0
hosts_made=0
streams_started=0
sm_pid=''
trunk_pids=''
peer_fd=''

exec {never_fd}<> <(:)

#
# Checking and waiting
#

step() {
	echo "[$SECONDS s] $*"
}

fail() {
	local i

	has_failed=1
	echo "FAILED: $*"
	for ((i = 1; i < ${#BASH_SOURCE[@]}; i++)); do
		echo "  at ${BASH_SOURCE[i]}:${BASH_LINENO[i - 1]}"
	done
	exit 1
} >&2

# expect WHAT ACTUAL OPERATOR WANTED: the operators are those of test(1).
expect() {
	test "$2" "$3" "$4" || fail "$1 is '$2', wanted $3 '$4'"
}

# expect_match WHAT ACTUAL REGEX
expect_match() {
	[[ $2 =~ $3 ]] || fail "$1 is '$2', wanted a match for '$3'"
}

# refused REGEX COMMAND...: it must fail, and say so in these words.
refused() {
	local output

	if output=$("${@:2}" 2>&1); then
		fail "'${*:2}' succeeded"
	fi
	expect_match "the error of '${*:2}'" "$output" "$1"
}

now_ms() {
	echo $((${EPOCHREALTIME/./} / 1000))
}

pause() {
	read -r -t "$1" -u "$never_fd" || true
}

# eventually COMMAND...: repeat it until it succeeds. Tries are costly, so the pause between
# them grows: it is $POLL_MS, and a sixteenth of all earlier pauses.
eventually() {
	local end=$((SECONDS + DEADLINE)) pause_ms=$POLL_MS seconds

	until "$@" >/run/last-try 2>&1; do
		((SECONDS < end)) || fail "'$*' is still false after $DEADLINE s: $(</run/last-try)"
		printf -v seconds %d.%03d $((pause_ms / 1000)) $((pause_ms % 1000))
		pause "$seconds"
		pause_ms=$((pause_ms + pause_ms / 16))
	done
}

# field NAME TEXT: the value on the line "NAME value" or "NAME: value"
field() {
	[[ $'\n'$2 =~ $'\n'\ *"$1":?[[:blank:]]+([^[:space:]]+) ]] || fail "no '$1' in: $2"
	echo "${BASH_REMATCH[1]}"
}

# put FILE WORD...: echo, as a command that "refused" and "peer" can run
put() {
	echo "${*:2}" >"$1"
}

file_is() {
	local value

	read -r value <"$1" && echo "$value" && [ "$value" = "$2" ]
}

# reading_is FUNCTION WHERE NAME OPERATOR VALUE
reading_is() {
	local value

	value=$("$1" "$2" "$3") && echo "$value" && test "$value" "$4" "$5"
}

# logged REGEX: the kernel has said this during the test.
logged() {
	[[ $(dmesg) =~ $1 ]]
}

#
# The fabric
#

# The subnet manager has an HCA of its own, so that a test can harm any other.
start_fabric() {
	local id=0 defer=/proc/sys/net/core/skb_defer_max

	[ "$LAB_ROLE" != peer ] || id=1
	mkdir -p /run/lab /run/netns
	# An idle CPU would keep the skbs that it is to free, and so their pages.
	[ ! -e $defer ] || put $defer 0
	modprobe -a ib_umad ib_cm
	modprobe softhca fabric_id=$id switch_ports="${SWITCH_PORTS:-16}"
	[ "$LAB_ROLE" = peer ] || put $SOFTHCA/control add $SM dma=virtual
}

# add_hca NAME [OPTION=VALUE]...: also makes NAME a host on its first port.
add_hca() {
	local dma=iommu vectors=()

	[ -z "${CHANNELS:-}" ] || vectors=("vectors=$((CHANNELS > 8 ? CHANNELS : 8))")
	[ "$PROFILE" != rdmavt ] || dma=virtual
	if [[ $PROFILE = connectx && $* != *profile=* || $* = *profile=connectx* ]]; then
		add_connectx "$1" "${vectors[@]}" "${@:2}"
	else
		put $SOFTHCA/control add "$1" "profile=$PROFILE" "srq=$SRQ" dma=$dma "${vectors[@]}" "${@:2}"
	fi
	name_host "$1" "$1" 1
}

# The model polls its doorbells from a timer, whose period must suit the guest's speed.
# A test asks for dma=virtual only to spare itself the cost of checking.
add_connectx() {
	local options=${*:2} poll_us=/sys/module/softhca/parameters/connectx_poll_us

	[ -d /sys/module/mlx5_ib ] || load_mlx5
	if [ "${LAB_CLOCK:-}" = instructions ]; then
		put $poll_us 20
	elif [ "$LAB_KERNEL" = debug ]; then
		put $poll_us 4000
	fi
	put $SOFTHCA/control add "$1" profile=connectx dma=iommu "${options//dma=virtual/dma=direct}"
	name_device "$1"
}

# Profile 3 has no cache of 4,000 mailboxes, which takes the debug kernel long to fill.
load_mlx5() {
	[ "$LAB_KERNEL" != debug ] || modprobe mlx5_core prof_sel=3
	modprobe mlx5_ib
}

# name_device HCA: mlx5_ib chooses a name whenever it starts, also after a reboot or a crash.
name_device() {
	[[ -d /sys/class/infiniband/$1 || ! -e $SOFTHCA/$1/pci_address ]] || eventually rename_device "$1"
}

rename_device() {
	local address devices

	read -r address <"$SOFTHCA/$1/pci_address"
	devices=("/sys/bus/pci/devices/$address"/infiniband/*)
	((${#devices[@]})) && rdma dev set "${devices[0]##*/}" name "$1"
}

remove_hca() {
	put $SOFTHCA/control remove "$1"
}

# start_sm [OPENSM-OPTION]...
start_sm() {
	local guid

	read -r guid </sys/class/infiniband/$SM/ports/1/gids/0
	guid=${guid:20}
	OSM_TMP_DIR=/run/lab OSM_CACHE_DIR=/run/lab opensm --guid "0x${guid//:/}" --sweep 1 \
		--log_file /run/lab/opensm.log "$@" >/dev/null &
	sm_pid=$!
}

stop_sm() {
	kill -KILL "$sm_pid"
	wait "$sm_pid" 2>/dev/null || true
}

# fault HCA FILE WORD...: see tests/softhca/README.md.
fault() {
	put "$SOFTHCA/$1/$2" "${@:3}"
}

# counter HCA NAME
counter() {
	field "$2" "$(<"$SOFTHCA/$1/counters")"
}

# counter_is HCA NAME OPERATOR VALUE
counter_is() {
	reading_is counter "$@"
}

expect_counter() {
	expect "$2 of HCA $1" "$(counter "$1" "$2")" "$3" "$4"
}

#
# The driver
#

# A ConnectX always has SRQs, so there it is the driver that does without.
# A test of bulk traffic by UD, or of its offloads, exports AUTO_CONNECT=0.
load_driver() {
	[ "$PROFILE $SRQ $LAB_DRIVER" != "connectx 0 ours" ] || set -- use_srq=0 "$@"
	[ "${AUTO_CONNECT:-1} $LAB_DRIVER" != "0 ours" ] || set -- auto_connect=0 "$@"
	modprobe ib_ipoib "$@"
	if [ "$LAB_DRIVER" = ours ]; then
		[ -e /sys/module/ib_ipoib/version ] || fail "modprobe loaded Debian's driver"
	fi
}

unload_driver() {
	rmmod ib_ipoib
}

# statistic HOST NAME: from ethtool -S
statistic() {
	field "$2" "$(exec netns "$1" ethtool -S ib0)"
}

statistic_is() {
	reading_is statistic "$@"
}

expect_statistic() {
	expect "$2 of host $1" "$(statistic "$1" "$2")" "$3" "$4"
}

#
# Hosts: a network namespace each, with one port's interface in it as ib0
#

# name_host HOST HCA PORT: the Nth host gets 198.18.0.N and 2001:db8::N.
name_host() {
	local n

	hca_of[$1]=$2
	port_of[$1]=$3
	[ -z "${ip4[$1]:-}" ] || return 0
	n=$((++hosts_made))
	[ "$LAB_ROLE" != peer ] || n=$((n + 1000))
	ip4[$1]=198.18.$((n / 250)).$((n % 250))
	ip6[$1]=2001:db8::$n
}

on() {
	netns "$@"
}

# spawn HOST COMMAND...: in the background; $! is the command itself.
spawn() {
	netns "$@" &
}

# sysfs HOST: the directory of its interface
sysfs() {
	echo "/run/lab/sys/$1/class/net/ib0"
}

# attribute HOST FILE
attribute() {
	echo "$(<"/run/lab/sys/$1/class/net/ib0/$2")"
}

attribute_is() {
	file_is "/run/lab/sys/$1/class/net/ib0/$2" "$3"
}

expect_attribute() {
	expect "$2 of host $1" "$(attribute "$1" "$2")" = "$3"
}

# read_gid HOST: set $gid. It is zero for a moment while the core handles a change of GIDs.
read_gid() {
	name_device "${hca_of[$1]}"
	read -r gid <"/sys/class/infiniband/${hca_of[$1]}/ports/${port_of[$1]}/gids/0" &&
		[[ $gid = *[1-9a-f]* ]]
}

# find_interface HOST: set $interface to its name, while it is still outside.
find_interface() {
	local gid address file

	eventually read_gid "$1"
	gid=${gid//:/}
	for file in /sys/class/net/*/address; do
		read -r address <"$file"
		address=${address//:/}
		if [ "${address:24}" = "${gid:16}" ]; then
			file=${file%/address}
			interface=${file##*/}
			return
		fi
	done
	fail "host $1 has no interface"
}

make_namespace() {
	[ ! -e "/run/netns/$1" ] || return 0
	: >"/run/netns/$1"
	unshare "--net=/run/netns/$1" sh -ec "
		echo 0 >/proc/sys/net/ipv6/conf/default/accept_dad
		echo 0 >/proc/sys/net/ipv6/conf/default/router_solicitations
		echo 1 >/proc/sys/net/ipv6/conf/default/keep_addr_on_down
		exec mount -t sysfs sysfs /run/lab/sys/$1"
}

# set_channels HOST COUNT: our driver must take them, and Debian's gets what it can.
set_channels() {
	local most

	if [ "$LAB_DRIVER" = ours ]; then
		# On a ConnectX, ethtool does nothing if mlx5 has that many already.
		[ ! -e "$SOFTHCA/${hca_of[$1]}/pci_address" ] || on "$1" ethtool -L ib0 combined 1
		on "$1" ethtool -L ib0 combined "$2"
	elif most=$(on "$1" ethtool -l ib0 2>/dev/null); then
		most=$(field Combined "$most")
		on "$1" ethtool -L ib0 combined $(($2 < most ? $2 : most))
	fi
}

# configure_hosts MODE HOST...: "default" leaves the mode alone.
configure_hosts() {
	local mode='' host interface moves=''

	[ "$1" = default ] || mode="link set ib0 type ipoib mode $1"
	shift
	for host; do
		find_interface "$host"
		moves+="link set $interface netns $host name ib0"$'\n'
	done
	mkdir -p "${@/#//run/lab/sys/}"
	for host; do
		make_namespace "$host"
	done
	ip -batch - <<<"$moves"
	for host; do
		[ -z "${CHANNELS:-}" ] || set_channels "$host" "$CHANNELS"
		on "$host" ip -batch - <<-EOF
			$mode
			link set lo up
			address add ${ip4[$host]}/16 dev ib0
			${ip6[$host]:+address add ${ip6[$host]}/64 dev ib0 nodad}
			link set ib0 up
		EOF
	done
}

# Operational state follows carrier once the kernel has started the queues.
wait_for_hosts() {
	local host

	for host; do
		eventually attribute_is "$host" operstate up
	done
}

hosts_up() {
	configure_hosts "$@"
	wait_for_hosts "${@:2}"
}

# network MODE HOST...: all of the above. $HCA_OPTIONS goes to every HCA and
# $DRIVER_OPTIONS to modprobe. Each host gets $CHANNELS channels, if that is set.
# shellcheck disable=SC2086
network() {
	local host

	start_fabric
	for host in "${@:2}"; do
		add_hca "$host" ${HCA_OPTIONS:-}
	done
	start_sm
	load_driver ${DRIVER_OPTIONS:-}
	hosts_up "$@"
}

set_mode() {
	on "$1" ip link set ib0 type ipoib mode "$2"
}

# lacks_rc HOST: its CM does not know our services, as with the in-tree driver.
lacks_rc() {
	fault "${hca_of[$1]}" rules corrupt match=cm_req dir=rx when=-132:1049 offset=-131 data=00
}

#
# Traffic
#

# stack_counter HOST NAME: as nstat names it
stack_counter() {
	field "$2" "$(exec netns "$1" nstat -asz "$2")"
}

# pings HOST ADDRESS [PING-OPTION]...: one answer within a second
pings() {
	on "$1" ping -nq -c 1 -W 1 "${@:3}" "$2"
}

# reach HOST ADDRESS [PING-OPTION]...
reach() {
	eventually pings "$@"
}

# connect A B: each has a connection to the other, and uses it.
connect() {
	eventually pings_by_rc "$1" "$2"
}

pings_by_rc() {
	local from to

	from=$(counter "${hca_of[$1]}" rc_rx_messages)
	to=$(counter "${hca_of[$2]}" rc_rx_messages)
	pings "$1" "${ip4[$2]}" &&
		counter_is "${hca_of[$1]}" rc_rx_messages -gt "$from" &&
		counter_is "${hca_of[$2]}" rc_rx_messages -gt "$to"
}

# carried HCA TRANSPORT_DIRECTION BYTES COMMAND...: while it runs, the HCA moves
# at least BYTES that way, such as rc_rx or ud_tx, and little by the other transport.
carried() {
	local other=ud${2#rc} wanted unwanted

	[[ $2 == rc_* ]] || other=rc${2#ud}
	wanted=$(counter "$1" "$2_bytes")
	unwanted=$(counter "$1" "${other}_bytes")
	"${@:4}"
	eventually counter_is "$1" "$2_bytes" -ge $((wanted + $3))
	expect_counter "$1" "${other}_bytes" -le $((unwanted + $3 / 50))
}

# exchange rc|ud A B: verified TCP and UDP, both ways, over IPv4 and IPv6
exchange() {
	local tcp=$((1 << 19)) udp=$((4 * (1400 + 60000)))

	reach "$2" "${ip6[$3]}"
	carried "${hca_of[$2]}" "$1_rx" $((2 * (tcp + udp))) \
		carried "${hca_of[$3]}" "$1_rx" $((2 * (tcp + udp))) send_both_ways "$2" "$3" $tcp
}

send_both_ways() {
	local address

	for address in "${ip4[$2]}" "${ip6[$2]}"; do
		tcpcheck -c "$1" -s "$2" -d both -b "$3" "$address"
		udpcheck -c "$1" -s "$2" -e -n 4 -l 1400 "$address"
		udpcheck -c "$1" -s "$2" -e -n 4 -l 60000 "$address"
	done >/dev/null
}

# start_stream A B: verified TCP both ways until stop_stream; sets $stream.
start_stream() {
	local port=$((5100 + streams_started++))

	rm -f /run/lab/streaming
	tcpcheck -c "$1" -s "$2" -d both -f 2 -b 0 -p $port -R /run/lab/streaming "${ip4[$2]}" \
		>/dev/null &
	stream=$!
	eventually test -e /run/lab/streaming
}

# Every byte that was sent must arrive.
stop_stream() {
	kill "$stream"
	wait "$stream"
}

# flood HOST ADDRESS...: unverified UDP until the test ends
flood() {
	udpflood -c "$1" -l 8000 -i 2 -t 3600 "${@:2}" >/dev/null &
}

# flows HCA TRANSPORT: wait until it has received some more by rc or ud.
flows() {
	eventually counter_is "$1" "$2_rx_bytes" -gt $(($(counter "$1" "$2_rx_bytes") + 200000))
}

#
# The second guest
#

# peer COMMAND...: run it there, with this library. Its failure is ours.
peer() {
	echo "${*@Q}" >&"$peer_fd"
	peer_reply
}

peer_reply() {
	local line

	while IFS= read -r -u "$peer_fd" line && [[ $line != *$'\4'* ]]; do
		echo "$line"
	done
	[ "${line#*$'\4'}" != 0 ] || return 0
	peer_fd=''
	fail "the second guest failed"
}

# An earlier test may have left half a packet in the port: skip to a marker.
start_trunk() {
	local port line

	exec {port}<>/dev/virtio-ports/trunk
	{
		echo start-of-trunk
		exec cat /dev/softhca-trunk
	} >&"$port" &
	trunk_pids=$!
	{
		while read -r line && [[ $line != *start-of-trunk ]]; do :; done
		exec cat >/dev/softhca-trunk
	} <&"$port" &
	trunk_pids+=" $!"
	exec {port}>&-
}

# Start the second guest's switch, and join it to ours. That guest gets as many CPUs as
# this one runs, and the driver $PEER_DRIVER if that is set.
start_peer() {
	exec {peer_fd}<>/dev/virtio-ports/control
	peer start-cpus "$(nproc)"
	if [ "${PEER_DRIVER:-}" ]; then
		peer use-driver "$PEER_DRIVER"
		peer export "LAB_DRIVER=$PEER_DRIVER"
	fi
	peer env "PROFILE=$PROFILE" "SRQ=$SRQ" tests/lab/peer
	peer start_fabric
	peer start_trunk
	start_trunk
}

# peer_hca NAME [OPTION=VALUE]...: add_hca there, and learn its addresses.
peer_hca() {
	local addresses

	peer add_hca "$@"
	# Not a process substitution: it would still be reading when the next reply comes.
	addresses=$(peer eval "echo \${ip4[$1]} \${ip6[$1]}")
	read -r "ip4[$1]" "ip6[$1]" <<<"$addresses"
}

# two_guests MODE: as "network", with the host a here and the host z in the second guest,
# whose driver gets $PEER_OPTIONS
# shellcheck disable=SC2086
two_guests() {
	start_fabric
	start_peer
	add_hca a
	peer_hca z
	start_sm
	load_driver
	peer load_driver ${PEER_OPTIONS:-}
	configure_hosts "$1" a
	peer hosts_up "$1" z
	wait_for_hosts a
}

#
# The end of every test
#

# expect_released HCA: no consumer holds a queue, a group or a buffer on it.
expect_released() {
	local counters gauge

	counters=$(<"$SOFTHCA/$1/counters")
	for gauge in ud_qps rc_qps srqs mcast_attachments posted_bytes; do
		[[ $counters$'\n' == *$'\n'"$gauge 0"$'\n'* ]] ||
			fail "HCA $1 is left with $gauge $(field $gauge "$counters")"
	done
}

# The gauge of mappings, if it must fall while a stream is still open. Linux 6.1
# keeps the pages in sockets mapped, so there only take_down can check.
mapping_gauge() {
	[ "$LAB_KERNEL" = 6.1 ] || echo dma_mappings
}

# stop_processes [PID]...: all of ours, but those
stop_processes() {
	local pid

	for pid in $(jobs -p); do
		[[ " $* " != *" $pid "* ]] || continue
		kill -KILL "$pid" || true
		wait "$pid" || true
	done
} 2>/dev/null

# Debian's driver sometimes leaks a QP if it is unloaded with connections open.
close_connections() {
	local host hca

	for host in /run/netns/*; do
		[ ! -e "$(sysfs "${host##*/}")" ] || on "${host##*/}" ip link set ib0 down
	done
	for hca in "$SOFTHCA"/*/counters; do
		hca=${hca%/counters}
		eventually counter_is "${hca##*/}" rc_qps -eq 0
	done
}

# All namespaces share one allowance of memory for TCP. The next test would stall if
# orphaned sockets had used it up.
expect_tcp_memory_free() {
	local low

	read -r low _ </proc/sys/net/ipv4/tcp_mem
	[[ $(</proc/net/sockstat) =~ TCP:[^:]*\ mem\ ([0-9]+) ]]
	expect "the number of pages left in TCP sockets" "${BASH_REMATCH[1]}" -lt $((low / 2))
}

# The core holds PDs, CQs, AHs and mappings of its own until an HCA goes; any
# that outlive it are violations. The subnet manager goes last, or removal would
# wait for its answers.
take_down() {
	local hca mounts=(/run/netns/* /run/lab/sys/*) bounced=/sys/kernel/debug/swiotlb/io_tlb_used

	[ -z "$peer_fd" ] || peer exit
	stop_processes "$sm_pid" "$trunk_pids"
	if [ -d /sys/module/ib_ipoib ]; then
		[ -e /sys/module/ib_ipoib/version ] || close_connections
		unload_driver
	fi
	if [ -d $SOFTHCA ]; then
		for hca in "$SOFTHCA"/*/; do
			hca=${hca%/}
			expect_released "${hca##*/}"
			[ "${hca##*/}" = $SM ] || remove_hca "${hca##*/}"
		done
		stop_processes
		[ ! -d $SOFTHCA/$SM ] || remove_hca $SM
		expect "the number of HCA violations" "$(<$SOFTHCA/violations)" -eq 0
		# A dead page pool looks once a second for pages that sockets gave back.
		eventually file_is $SOFTHCA/dma_mappings 0
		[ ! -e $bounced ] || eventually file_is $bounced 0
		rmmod softhca
		[ ! -d /sys/module/mlx5_ib ] || modprobe -r mlx5_ib
	fi
	((${#mounts[@]} == 0)) || umount "${mounts[@]}"
	rm -rf /run/lab /run/netns
	expect_tcp_memory_free
}

show_state() {
	local file host

	for file in "$SOFTHCA"/*/counters; do
		echo "${file#"$SOFTHCA"/}: $(grep -v ' 0$' "$file" | xargs || true)"
	done
	for host in /run/netns/*; do
		echo "host ${host##*/}: $(timeout 10 netns "${host##*/}" ethtool -S ib0 2>&1 |
			grep -v ': 0$' | xargs || true)"
	done
}

# A test's own trap may clean up before it calls this, and that overwrites $?.
finish() {
	local status=$(($? ? $? : has_failed))

	((status == 0)) || show_state
	take_down
	exit $status
}

trap 'fail "\"$BASH_COMMAND\" ended with status $?"' ERR
trap finish EXIT
