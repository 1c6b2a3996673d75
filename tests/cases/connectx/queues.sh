#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# In enhanced mode, flows spread over a receive queue for each CPU. ethtool steers
# them, and changes the queues under traffic.
#
# kernels: 6.12 backport
# profiles: connectx
# srq: 1
# cpus: 4
. tests/lib/connectx.sh

export AUTO_CONNECT=0

# queue_shares COMMAND...: set $shares to the percentage of b's bytes that each queue gets.
queue_shares() {
	local bytes=() sum=0 i

	for i in 0 1 2 3; do
		bytes[i]=$(counter b vector${i}_rx_bytes)
	done
	"$@" >/dev/null || fail "'$*' failed"
	for i in 0 1 2 3; do
		bytes[i]=$(($(counter b vector${i}_rx_bytes) - bytes[i]))
		sum=$((sum + bytes[i]))
	done
	for i in 0 1 2 3; do
		shares[i]=$((100 * bytes[i] / sum))
	done
	echo "shares: ${shares[*]}"
}

# spreads QUEUES MOST ADDRESS: 32 flows use that many queues, and none gets over MOST percent.
# Key and ports are random. With four queues, a perfect hash exceeds 45% once in 40 tries.
# Neighbouring ports would not do: about one key in a hundred puts them all on one queue.
spreads() {
	local share used=0

	queue_shares tcpcheck -c a -s b -r -f 32 -b 32k "$3"
	for share in "${shares[@]}"; do
		((share <= $2)) || return 1
		used=$((used + (share > 0)))
	done
	((used == $1))
}

# setting OPTION NAME: the last value of that name, as the current one follows the maximum
setting() {
	on b ethtool "$1" ib0 | awk -v name="$2:" '$1 == name { value = $2 } END { print value }'
}

network default a b
expect "the number of queues" "$(setting -l Combined)" -eq 4
for address in "${ip4[b]}" "${ip6[b]}"; do
	step "32 flows to $address"
	reach a "$address"
	eventually spreads 4 45 "$address"
	echo "shares: ${shares[*]}"
done

step "flow rules"
on b ethtool -N ib0 flow-type tcp4 dst-port 5001 action 2 loc 1
on b ethtool -N ib0 flow-type tcp6 dst-ip "${ip6[b]}" action 3 loc 2
on b ethtool -N ib0 flow-type udp4 dst-port 5001 action -1 loc 3
expect_match "the rules" "$(on b ethtool -n ib0)" 'Total 3 rules.*Direct to queue 2.*queue 3.*Drop'
queue_shares tcpcheck -c a -s b -f 8 -b 32k "${ip4[b]}"
expect "the share of queue 2" "${shares[2]}" -ge 98
queue_shares tcpcheck -c a -s b -f 8 -b 32k "${ip6[b]}"
expect "the share of queue 3" "${shares[3]}" -ge 98
raises counter b drop_steering refused 'received 0' udpcheck -c a -s b -n 1 -w 100 "${ip4[b]}"
for rule in 1 2 3; do
	on b ethtool -N ib0 delete $rule
done
udpcheck -c a -s b -n 1 "${ip4[b]}" >/dev/null

step "a hash of the addresses alone"
on b ethtool -N ib0 rx-flow-hash tcp4 sd
eventually spreads 1 100 "${ip4[b]}"
on b ethtool -N ib0 rx-flow-hash tcp4 sdfn

step "rings, moderation and the number of queues change under traffic"
start_stream a b
posted=$(counter b ud_posted_bytes)
on b ethtool -G ib0 rx 128 tx 128
flows b ud
expect "the size of a ring" "$(setting -g RX)" -eq 128
expect_counter b ud_posted_bytes -lt $((posted / 2))
# RHEL 8's mlx5 goes back to its default figures when adaptive-rx changes.
on b ethtool -C ib0 adaptive-rx off
on b ethtool -C ib0 rx-usecs 777 rx-frames 55
flows b ud
expect "the moderation period" "$(setting -c rx-usecs)" -eq 777
expect_match "the adapter's CQs" "$(<$SOFTHCA/b/moderation)" ' 777 55'
on b ethtool -L ib0 combined 2
flows b ud
stop_stream
eventually spreads 2 70 "${ip4[b]}"
