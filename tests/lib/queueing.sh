# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# Loads on the send path, for its tests and for the benchmark. Host a sends. They
# work with either driver, need the instruction clock, and leave their figures in
# variables.
. tests/lib/faults.sh

SLOW_MBPS=200
PINGS=20

# ping_behind_flows FLOWS: ping b while that many TCP flows to it fill a slow link.
# Sets $ping_us, the mean round trip, and $pings_lost, $retransmissions and $link_percent.
ping_behind_flows() {
	local output bytes start

	# The clock leaps when a program is first read, which would look like a delay.
	tcpcheck -c a -s b -b 1m "${ip4[b]}" >/dev/null
	reach a "${ip4[b]}"

	# With the default, so many flows would exceed the guest's memory for TCP.
	on a sysctl -q net.ipv4.tcp_wmem='4096 16384 1048576'
	fault a rate_mbps $SLOW_MBPS
	start_bulk a "$1"
	# Byte queue limits must come down to the new rate, and TCP must learn the new delay.
	pause 4
	retransmissions=$(stack_counter a TcpRetransSegs)

	bytes=$(sent_bytes) start=${EPOCHREALTIME/./}
	output=$(on a ping -nq -c $PINGS -i 0.1 -W 2 "${ip4[b]}") || true
	link_percent=$((800 * ($(sent_bytes) - bytes) / (${EPOCHREALTIME/./} - start) / SLOW_MBPS))
	retransmissions=$(($(stack_counter a TcpRetransSegs) - retransmissions))
	stop_bulk
	fault a rate_mbps 0

	[[ $output =~ ([0-9]+)\ received.*=\ [0-9.]+/([0-9]+)\.([0-9]{3})/ ]] || fail "ping: $output"
	pings_lost=$((PINGS - BASH_REMATCH[1]))
	ping_us=$((10#${BASH_REMATCH[2]}${BASH_REMATCH[3]}))
}

sent_bytes() {
	echo $(($(counter a rc_tx_bytes) + $(counter a ud_tx_bytes)))
}

# start_bulk FROM FLOWS [PORTS [ADDRESS]]: so many TCP flows to each port of b, until stop_bulk.
# All ports' flows open together, as each handshake behind a full link would take long.
bulks=()
start_bulk() {
	local port

	for port in ${3:-5001}; do
		rm -f "/run/lab/loaded-$port"
		tcpcheck -c "$1" -s b -f "$2" -b 0 -t 600 -p "$port" -R "/run/lab/loaded-$port" \
			"${4:-${ip4[b]}}" >/dev/null &
		bulks+=($!)
	done
	for port in ${3:-5001}; do
		eventually test -e "/run/lab/loaded-$port"
	done
}

stop_bulk() {
	kill -KILL "${bulks[@]}"
	wait "${bulks[@]}" 2>/dev/null || true
	bulks=()
}

# band_bytes BAND: what prio has sent from it
band_bytes() {
	[[ $(on a tc -s class show dev ib0 classid "1:$1") =~ Sent\ ([0-9]+) ]]
	echo "${BASH_REMATCH[1]}"
}

# expect_favoured COMMAND...: it starts a flow to port 5002, to which prio gives a full link
# against four TCP flows.
expect_favoured() {
	local first second

	fault a rate_mbps $SLOW_MBPS
	start_bulk a 4
	on a tc qdisc replace dev ib0 root handle 1: prio
	on a tc filter add dev ib0 parent 1: protocol ip u32 match ip dport 5002 0xffff flowid 1:1
	"$@"
	# The byte limit must come down to the new rate.
	pause 6
	first=$(band_bytes 1) second=$(band_bytes 2)
	pause 2
	first=$(($(band_bytes 1) - first)) second=$(($(band_bytes 2) - second))
	expect "the favoured flow's percentage" $((100 * first / (first + second))) -ge 95
	stop_bulk
	fault a rate_mbps 0
}

# add_pod: the namespace "pod" lies behind host a, which routes for it.
add_pod() {
	mkdir -p /run/lab/sys/pod
	make_namespace pod
	on a ip link add veth type veth peer veth netns pod
	on a ip -batch - <<<$'address add 198.19.0.1/24 dev veth\nlink set veth up'
	on pod ip -batch - <<-EOF
		address add 198.19.0.2/24 dev veth
		link set veth up
		route add default via 198.19.0.1
	EOF
	on b ip route add default via "${ip4[a]}"
	on a sysctl -q net.ipv4.ip_forward=1
}

# pod_transfer ADDRESS: of b. Sets $retransmissions.
pod_transfer() {
	retransmissions=$(stack_counter pod TcpRetransSegs)
	tcpcheck -c pod -s b -f 4 -b 8m "$1" >/dev/null
	retransmissions=$(($(stack_counter pod TcpRetransSegs) - retransmissions))
}

# connections_behind_flows: 20 new ones send 1 KiB each, while 1,000 flows fill a slow link.
# Sets $slow_connections to how many of them take over a second.
connections_behind_flows() {
	local port start

	on a sysctl -q net.ipv4.tcp_wmem='4096 16384 262144'
	fault a rate_mbps $SLOW_MBPS
	start_bulk a 250 '5001 5002 5003 5004'
	pause 4
	slow_connections=0
	for port in {5101..5120}; do
		start=$(now_ms)
		tcpcheck -c a -s b -b 1k -p "$port" "${ip4[b]}" >/dev/null
		slow_connections=$((slow_connections + ($(now_ms) - start > 1000)))
	done
	stop_bulk
}

# add_peers HOST COUNT: so many children of HOST, which host a knows as neighbours.
# Adds their addresses to $peers. They have no IP, so they only take packets.
peers=()
add_peers() {
	local directory=/run/lab/sys/$1/class/net i address neighbours=''

	for ((i = 0; i < $2; i++)); do
		# Debian's driver takes a mode only once the child exists.
		echo "link add link ib0 name peer$i type ipoib"
		echo "link set peer$i type ipoib mode connected"
		echo "link set peer$i addrgenmode none up"
	done | on "$1" ip -batch -
	for ((i = 0; i < $2; i++)); do
		eventually file_is "$directory/peer$i/operstate" up
		read -r address <"$directory/peer$i/address"
		peers+=("198.18.$((100 + ${#peers[@]} / 250)).$((1 + ${#peers[@]} % 250))")
		neighbours+="neighbour add ${peers[-1]} lladdr $address dev ib0"$'\n'
	done
	on a ip -batch - <<<"$neighbours"
}

# connect_peers: host a has sent to each of $peers by RC.
connect_peers() {
	eventually round_goes_by_rc
}

round_goes_by_rc() {
	local before

	before=$(counter a rc_tx_messages)
	udpflood -c a -n 1 -l 100 "${peers[@]}" >/dev/null
	pause 0.5
	counter_is a rc_tx_messages -ge $((before + ${#peers[@]}))
}

# Sets $free_kib. It starts no process, so that it can be called often.
read_free_memory() {
	{
		read -r _
		read -r _ free_kib _
	} </proc/meminfo
}

# pinned_by_hung_peers HCA...: they hang, and one UDP socket floods all $peers.
# Sets $pinned_mib to the most memory that this takes from the guest.
pinned_by_hung_peers() {
	local hca before least flood

	read_free_memory
	before=$free_kib least=$free_kib
	for hca; do
		fault "$hca" hung 1
	done
	udpflood -c a -l 60000 -i 20 -t 600 "${peers[@]}" >/dev/null &
	flood=$!
	# The HCA gives up on the peers after four seconds, and then the packets go by UD.
	for _ in {1..60}; do
		pause 0.05
		read_free_memory
		least=$((free_kib < least ? free_kib : least))
	done
	kill -KILL $flood
	wait $flood 2>/dev/null || true
	pinned_mib=$(((before - least + 1023) / 1024))
}

# quiet_connections: connect to all $peers, and send each some small packets. Sets, for
# each connection, $hca_kib for its queues in host a's HCA, and $driver_kib for all
# that our driver allocates, at both ends.
quiet_connections() {
	local tracing=/sys/kernel/tracing queues

	mountpoint -q $tracing || mount -t tracefs tracefs $tracing
	queues=$(counter a queue_bytes)
	put $tracing/buffer_size_kb 8192
	put $tracing/events/kmem/kmalloc/enable 1
	connect_peers
	udpflood -c a -n 200 -i 5 -l 100 "${peers[@]}" >/dev/null
	put $tracing/events/kmem/kmalloc/enable 0

	hca_kib=$((($(counter a queue_bytes) - queues) / ${#peers[@]} / 1024))
	driver_kib=$(awk -v count=${#peers[@]} '
		/call_site=[^ ]+ \[ib_ipoib\]/ { sub(/.*bytes_alloc=/, ""); sum += $1 }
		END { print int(sum / count / 1024) }' $tracing/trace)
	put $tracing/buffer_size_kb 1
}
