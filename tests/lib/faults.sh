# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2119,SC2120
# What the tests of faults, and the benchmark of recovery, add to tests/lib/common.sh.
. tests/lib/common.sh

PKEY=0x8001
PARTITIONS=/run/lab/partitions.conf

# set_sysctl NAME VALUE: one that all namespaces share, until the test ends
restored=()
set_sysctl() {
	restored+=("$1=$(sysctl -n "$1")")
	trap 'sysctl -q "${restored[@]}"; finish' EXIT
	sysctl -q "$1=$2"
}

#
# The subnet manager
#

# partitions FLAGS FLAGS: of the default partition and of $PKEY. OpenSM makes a
# broadcast group where they include ",ipoib".
partitions() {
	printf '%s\n' "Default=0x7fff$1: ALL=full;" "Second=$PKEY$2: ALL=full;" >$PARTITIONS
}

start_partitioned_sm() {
	start_sm --config /run/lab/opensm.conf --Pconfig $PARTITIONS "$@"
}

# partitioned_fabric HCA...: they take $HCA_OPTIONS.
# shellcheck disable=SC2086
partitioned_fabric() {
	local hca

	start_fabric
	for hca; do
		add_hca "$hca" ${HCA_OPTIONS:-}
	done
	partitions ,ipoib ,ipoib
	put /run/lab/opensm.conf sa_db_dump TRUE
}

# partitioned_network MODE HOST...: as "network", with $PKEY on every port
# shellcheck disable=SC2086
partitioned_network() {
	partitioned_fabric "${@:2}"
	start_partitioned_sm
	load_driver ${DRIVER_OPTIONS:-}
	hosts_up "$@"
}

port_is_active() {
	file_is "/sys/class/infiniband/$1/ports/1/state" "4: ACTIVE"
}

lid() {
	echo $(($(<"/sys/class/infiniband/$1/ports/1/lid")))
}

lid_is() {
	(($(lid "$1") == $2))
}

# stop_sm_with_groups: once its dump, made at each sweep, has all the joins so far
stop_sm_with_groups() {
	pause 2.5
	stop_sm
	cp /run/lab/opensm-sa.dump /run/lab/groups
}

# assign_lid OLD NEW: in the cache of a subnet manager that is not running
assign_lid() {
	sed -i "$(printf 's/ 0x%04x 0x%04x$/ 0x%04x 0x%04x/' "$1" "$1" "$2" "$2")" /run/lab/guid2lid
}

# An SM that is given its groups back need not ask any port to register again.
start_sm_unnoticed() {
	printf '%s\n' 'sa_db_dump TRUE' 'no_clients_rereg TRUE' >/run/lab/unnoticed.conf
	start_sm --config /run/lab/unnoticed.conf --Pconfig $PARTITIONS --sadb_file /run/lab/groups
}

#
# Hosts
#

# add_child HOST PARENT: a host whose ib0 is a child of PARENT's, on $PKEY
add_child() {
	name_host "$1" "${hca_of[$2]}" "${port_of[$2]}"
	mkdir -p "/run/lab/sys/$1"
	make_namespace "$1"
	on "$2" ip -batch - <<-EOF
		link add link ib0 name child type ipoib pkey $PKEY
		link set child netns $1 name ib0
	EOF
	on "$1" ip -batch - <<-EOF
		link set ib0 type ipoib mode connected
		link set lo up
		address add ${ip4[$1]}/16 dev ib0
		address add ${ip6[$1]}/64 dev ib0 nodad
		link set ib0 up
	EOF
}

# children PARENT...: each gets a child, the host PARENT1.
children() {
	local parent

	for parent; do
		add_child "${parent}1" "$parent"
	done
	wait_for_hosts "${@/%/1}"
}

# reboot_host HOST [HCA-OPTION]...: its peers are told nothing.
reboot_host() {
	put $SOFTHCA/control reboot "$@"
	hosts_up connected "$1"
}

# know HOST OTHER [FLAGS]: static neighbours, perhaps with another first byte in the address
know() {
	local address

	address=$(attribute "$2" address)
	address=${3:-${address:0:2}}${address:2}
	on "$1" ip -batch - <<-EOF
		neighbour replace ${ip4[$2]} lladdr $address dev ib0
		neighbour replace ${ip6[$2]} lladdr $address dev ib0
	EOF
}

# keep_quiet A B: neither sends ARP to the other, or any IPv6.
keep_quiet() {
	know "$1" "$2"
	know "$2" "$1"
	on "$1" sysctl -q net.ipv6.conf.ib0.disable_ipv6=1
	on "$2" sysctl -q net.ipv6.conf.ib0.disable_ipv6=1
}

# expire_soon HOST: its silent neighbours last seconds, not most of a minute.
expire_soon() {
	on "$1" sysctl -q net.ipv{4,6}.neigh.ib0.{base_reachable_time_ms=1000,delay_first_probe_time=1}
}

#
# Traffic
#

declare -A watcher=()

# watch A B [ADDRESS [UDPCHECK-OPTION]...]: a verified echo every 20 ms
watch() {
	local file=/run/lab/watch-$1-$2

	rm -f "$file.ready"
	udpcheck -c "$1" -s "$2" -e -i 20 -n 0 -l 1400 -p $((6000 + ${#watcher[@]})) \
		-w $((DEADLINE * 1000)) -R "$file.ready" "${@:4}" "${3:-${ip4[$2]}}" >"$file" &
	watcher[$1-$2]=$!
	eventually test -e "$file.ready"
}

# unwatch A B: unless the options said otherwise, all came back, and in order.
unwatch() {
	kill "${watcher[$1-$2]}"
	wait "${watcher[$1-$2]}" || fail "echoes from $2 to $1: $(<"/run/lab/watch-$1-$2")"
}

# watched A B NAME: a figure of udpcheck's, after unwatch
watched() {
	field "$3" "$(<"/run/lab/watch-$1-$2")"
}

# raises counter|statistic WHERE NAME COMMAND...: it goes up, during or after that.
raises() {
	local before

	before=$("$1" "$2" "$3")
	"${@:4}"
	eventually "$1_is" "$2" "$3" -gt "$before"
}

# keeps counter|statistic WHERE NAME COMMAND...
keeps() {
	local before

	before=$("$1" "$2" "$3")
	"${@:4}"
	"expect_$1" "$2" "$3" -eq "$before"
}

# has_path_mtu HOST ADDRESS [MTU]: it has learnt that one, or any.
has_path_mtu() {
	[[ $(on "$1" ip route get "$2") == *" mtu ${3:-}"* ]]
}

# hears_group SENDER MEMBER GROUP
hears_group() {
	udpcheck -c "$1/ib0" -s "$2/ib0" -n 1 -w 500 "$3"
}
