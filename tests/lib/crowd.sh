# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Many peers at little cost: the children of one host, which stay in its namespace.
. tests/lib/report.sh

# crowd HOST COUNT [MODE]: its children c1 and so on are up.
crowd() {
	local i mode=${3:-connected}

	on "$1" sysctl -q net.ipv6.conf.default.disable_ipv6=1
	for ((i = 1; i <= $2; i++)); do
		# Debian's driver takes a mode only once the child exists.
		echo "link add link ib0 name c$i type ipoib"
		echo "link set c$i type ipoib mode $mode"
		echo "link set c$i up"
	done | on "$1" ip -batch -
	for ((i = 1; i <= $2; i++)); do
		eventually file_is "/run/lab/sys/$1/class/net/c$i/operstate" up
	done
}

# server_and_crowd COUNT: a has $CHANNELS, and b that many children. Few packets make a peer busy.
server_and_crowd() {
	start_fabric
	add_hca a dma=direct
	CHANNELS='' add_hca b dma=direct
	start_sm --sweep 0
	load_driver auto_connect_rate=32
	configure_hosts default a
	CHANNELS='' hosts_up default b
	wait_for_hosts a
	crowd b "$1" datagram
}

# aim_crowd HOST COUNT LINK-ADDRESS...: sets $targets to one address for each of its
# children and each link address. Whoever receives the packets drops them.
aim_crowd() {
	local i j address batch=''

	targets=()
	for ((i = 1; i <= $2; i++)); do
		batch+="route add 10.$i.0.0/16 dev c$i"$'\n'
		j=0
		for address in "${@:3}"; do
			targets+=("10.$i.0.$((++j))")
			batch+="neighbour add 10.$i.0.$j lladdr $address dev c$i"$'\n'
		done
	done
	on "$1" ip -batch - <<<"$batch"
}

# crowd_addresses HOST COUNT: sets $addresses to the link addresses of its children.
crowd_addresses() {
	local i address

	addresses=()
	for ((i = 1; i <= $2; i++)); do
		read -r address <"/run/lab/sys/$1/class/net/c$i/address"
		addresses+=("$address")
	done
}

# crowd_connects HOST COUNT: it sends to all $targets, and has that many RC QPs.
crowd_connects() {
	udpflood -c "$1" -n 1 -l 100 "${targets[@]}" && pause 0.5 && counter_is "$1" rc_qps -ge "$2"
}

# die_in_mid_message HOST: of one more message to each target, only the first packet
# leaves, and no DREQ follows.
die_in_mid_message() {
	fault "$1" rules cut match=rc
	fault "$1" rules drop match=cm dir=both
	udpflood -c "$1" -n 1 -l 30000 "${targets[@]}" >/dev/null
}

# all_pings_return A B: a hundred large ones
all_pings_return() {
	expect_match "the result of ping" \
		"$(on "$1" ping -nq -c 100 -i 0.02 -W 2 -s 30000 "${ip4[$2]}" || true)" ' 100 received'
}
