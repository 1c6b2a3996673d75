#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# "make try" on a host whose in-tree driver is at work. Whether it runs to its end or is
# interrupted, that driver loses no packet, rdma_cm goes on working, and nothing is left.
# Its neighbours hear nothing of the trial.
#
# kernels: 6.12
# connectx: 6.12
# profiles: mellanox
# srq: 1
# driver: debian
# prepare: tests/hardware/stage
# timeout: 1500
. tests/lib/trial.sh

rdma_cm_connects() {
	on b timeout "$DEADLINE" cmcheck "${ip4[a]}"
}

# Before a command that matches $AT, these signal the whole trial, as a terminal would.
stub_steps() {
	local program

	for program in ip make mount nsenter rmmod unshare; do
		cat >$STUBS/new <<-EOF
			#!/bin/bash
			if [[ \${AT:-} && "$program \$*" =~ \$AT && ! -e /run/lab/signalled ]]; then
				: >/run/lab/signalled
				kill -\$SIGNAL 0
			fi
			exec $(command -v $program | sed "s|^$STUBS/make$|&.staged|") "\$@"
		EOF
		[ $program != make ] || mv $STUBS/make{,.staged}
		chmod +x $STUBS/new
		mv $STUBS/{new,$program}
	done
}

state_is_as_before() {
	diff /run/lab/before <(host_state a)
}

# interrupt SIGNAL MODE REGEX
interrupt() {
	step "$1 at '$3'"
	rm -f /run/lab/signalled
	SIGNAL=$1 MODES=$2 AT=$3 STREAMS=2 setsid --fork --wait env --default-signal tests/hardware/try \
		>/run/lab/said 2>&1 || true
	[ -e /run/lab/signalled ] || fail "the trial never came there: $(</run/lab/said)"
	[ "$1" = KILL ] || [ ! -e /run/ipoib-cm-try ] || fail "the trial ended before it had tidied up"
	eventually state_is_as_before
	rdma_cm_connects
}

start_fabric
add_hca a
add_hca b
start_sm
load_driver
hosts_up default b
find_interface a
ip address add "${ip4[a]}/16" dev "$interface"
put "/proc/sys/net/ipv6/conf/$interface/disable_ipv6" 1
ip link set "$interface" up
reach b "${ip4[a]}"
stub_make

cmcheck -l -R /run/lab/listening "${ip4[a]}" &
eventually test -e /run/lab/listening
rdma_cm_connects
udpcheck -c b -s . -e -i 20 -n 0 -w 60000 -t 3000 -R /run/lab/ready "${ip4[a]}" >/run/lab/stream &
stream=$!
eventually test -e /run/lab/ready
eventually counter_is a rc_qps -eq 0
ip -oneline monitor link address >/run/lab/events &
spawn b tcpdump -l -n -Q in -i ib0 not host "${ip4[a]}" >/run/lab/overheard 2>/run/lab/tcpdump
eventually grep -q listening /run/lab/tcpdump
host_state a >/run/lab/before

step "a whole trial"
STREAMS='1 4' tests/hardware/try >/out/trial-"$PROFILE".md 2>/run/lab/progress &
trial=$!
connects=0
while [ -d /proc/$trial ]; do
	rdma_cm_connects
	connects=$((connects + 1))
	pause 3
done
cat /run/lab/progress
wait $trial
report=$(</out/trial-"$PROFILE".md)
echo "$report"
expect "the number of rdma_cm connections meanwhile" $connects -ge 2
eventually state_is_as_before

expect_match "the first words" "$(</run/lab/progress)" '^This trial LOADS UNTRIED CODE INTO THE KERNEL'
expect_match "the report" "$report" '[0-9]+ checks passed, 0 failed. [1-9][0-9]* MiB of TCP were verified'
expect "the report's lines" "$(wc -l <<<"$report")" -le 60
[[ ! $report =~ [0-9a-f]{2,4}:[0-9a-f]{2,4}:[0-9a-f]{2,4} ]] || fail "the report has a GUID"
# In enhanced mode, the in-tree driver refuses connections.
columns=4
if [ "$PROFILE" = connectx ]; then
	columns=3
	expect_match "the report" "$report" "ConnectX-5 \(in brackets\): nothing"
	expect_match "the report" "$report" '\| out_of_buffer +\|( +[0-9]+ \|){3}'
else
	expect_match "the report" "$report" "ConnectX-5 \(in brackets\): max_"
fi
for row in '1 stream, Gb/s' '4 streams, Gb/s' 'Round trip, us' 'First reply, us' 'Link up, ms'; do
	expect_row "$report" "$row" $columns
done
expect_match "the sweep" "$report" '\| +1 \| +1 \|[^|]*\|[^|]*\|.\| +2 \| +[12] \|'

stub_steps
interrupt INT connected '^mount -t tmpfs'
interrupt HUP connected '^unshare .*/b '
interrupt INT connected '^make .*M='
interrupt TERM connected 'insmod'
interrupt KILL connected 'link set ib0 name'
interrupt INT connected 'link set new name'
interrupt HUP connected 'ping .* -f'
interrupt TERM connected 'run tcpcheck'
interrupt KILL connected 'run goodput -s'
interrupt INT connected 'ethtool -L'
interrupt INT datagram '^rmmod'
interrupt TERM datagram 'net=[^ ]*/b ip link set ipoib-try type'
interrupt KILL datagram 'link delete'

stop_stream
cat /run/lab/stream
expect "the datagrams that came back" "$(field received "$(</run/lab/stream)")" -gt 100
# The running driver's children pass through the host's namespace, and are down meanwhile.
expect "what else that namespace saw" "$(sed '/ipoib-try@[^ ]* <BROADCAST,MULTICAST> /d' /run/lab/events)" = ''
# tcpdump's filter does not find the addresses in InfiniBand's ARP.
expect "what the neighbour heard of it" "$(sed "/ARP.* ${ip4[a]}/d" /run/lab/overheard)" = ''
! logged 'duplicate IP' || fail "the trial had an address of the host's"
