# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2119
# What the tests of scale, and its benchmark, add to tests/lib/common.sh.
. tests/lib/common.sh

hosts=()

# cluster COUNT: that many ports are active, as h1 and so on. There is no driver yet.
cluster() {
	local i

	SWITCH_PORTS=$(($1 + 2)) start_fabric
	# One neighbour table serves all namespaces.
	sysctl -q net.ipv4.neigh.default.gc_thresh{1,2,3}=100000
	start_sm --sweep 0
	eventually file_is /sys/class/infiniband/$SM/ports/1/state "4: ACTIVE"
	for ((i = 1; i <= $1; i++)); do
		hosts+=("h$i")
		add_hca "h$i" dma=virtual
	done
	kill -HUP "$sm_pid"
	for ((i = 1; i <= $1; i++)); do
		eventually file_is "/sys/class/infiniband/h$i/ports/1/state" "4: ACTIVE"
	done
}

# The joins of the other groups follow carrier.
cluster_up() {
	hosts_up connected "${hosts[@]}"
	eventually sa_is_quiet
}

# know_each_other [-1]: static neighbours, so that no host hears the others' ARP
know_each_other() {
	local -A entry
	local host

	for host in "${hosts[@]}"; do
		entry[$host]="neighbour add ${ip4[$host]} lladdr $(attribute "$host" address) dev ib0"
	done
	for host in "${hosts[@]}"; do
		if (($#)) && [ "$host" != h1 ]; then
			echo "${entry[h1]}"
		else
			printf '%s\n' "${entry[@]}"
		fi | on "$host" ip -batch -
	done
}

sa_is_quiet() {
	local before

	before=$(total sa_requests)
	pause 2
	(($(total sa_requests) == before))
}

# each_counter NAME: its value at each host, one a line
each_counter() {
	local files=("${hosts[@]/#/$SOFTHCA/}")

	sed -n "s/^$1 //p" "${files[@]/%//counters}"
}

# total NAME: over all hosts
total() {
	local values

	values=$(each_counter "$1")
	echo $((${values//$'\n'/+}))
}

# talk [MESH-OPTION]...: all ask all, or with -1 the first, at once.
talk() {
	local host ends=()

	for host in "${hosts[@]}"; do
		ends+=("$host=${ip4[$host]}")
	done
	mesh -l 1400 -t "$DEADLINE" "$@" "${ends[@]}"
}

# talks_by_rc MESSAGES [MESH-OPTION]...
talks_by_rc() {
	local before

	before=$(total rc_rx_messages)
	talk "${@:2}" && (($(total rc_rx_messages) >= before + $1))
}
