#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The mode for real hosts, between two guests: it refuses what it could not put
# back, writes its report, and leaves both hosts as they were, also if interrupted.
#
# kernels: 6.12
# profiles: mellanox
# srq: 1
# peer: debian
# timeout: 900
. tests/lib/common.sh
. tests/lib/remote-shell.sh

# The run gets a signal once both drivers are swapped.
interrupting_port() {
	[[ $1 != *configure* ]] || kill $$
	control_port "$1"
}

# The first result of each perftest program is what it prints on a machine too busy
# for it to time the CPU.
spoil_perftest() {
	mkdir /run/lab/bin
	cat >/run/lab/bin/ib_send_bw <<-'EOF'
		#!/bin/bash
		[ ! -e "$0.spoilt" ] || exec "/usr/bin/${0##*/}" "$@"
		: >"$0.spoilt"
		echo 'Correlation coefficient r^2: 0.5 < 0.9' >&2
		"/usr/bin/${0##*/}" "$@" | awk '$1 == 65536 { $4 = "0.00" } $1 == 64 { $5 = "inf" } 1'
	EOF
	chmod +x /run/lab/bin/ib_send_bw
	ln -s ib_send_bw /run/lab/bin/ib_send_lat
	PATH=/run/lab/bin:$PATH
}

# shellcheck disable=SC2016
STATE='cat /sys/module/ib_ipoib/parameters/send_queue_size; ls /sys/module/ib_ipoib
	cd /sys/class/net; grep . */mode */umcast */flags; ip -br address show scope global; ip route'

both_states() {
	bash -c "$STATE" | sed 's/ linkdown//; s/ \(UP\|DOWN\) \+/ /'
	control_port "$STATE" | sed 's/ linkdown//; s/ \(UP\|DOWN\) \+/ /'
}

start_fabric
start_peer
add_hca a
peer_hca z
start_sm
load_driver send_queue_size=256
peer load_driver
ip -batch - <<-EOF
	link set ib1 name fabric
	link set ib0 name ib1
	link set fabric type ipoib mode connected umcast 1
	link set fabric mtu 9000 up
	address add 198.19.0.1/24 dev fabric
	route add 198.19.7.0/24 via 198.19.0.7
EOF
peer ip address add 198.19.0.2/24 dev ib0
peer ip link set ib0 up
before=$(both_states)

step "refusals"
refused "REPLACES THE IPoIB DRIVER.*SWAP_DRIVER is not set" tests/hardware/run
export -f interrupting_port
export SWAP_DRIVER=yes REMOTE_SHELL=control_port REMOTE_DIR=/src REPORT=/out/two-hosts.md \
	LOCAL_INTERFACE=fabric LOCAL_ADDRESS=198.18.0.1/24 REMOTE_INTERFACE=ib0 \
	REMOTE_ADDRESS=198.18.0.2/24 MODES="${MODES:-connected}" DURATION=1 MEGABYTES=1 MESSAGES=20
export {LOCAL,REMOTE}_MODULE="/src/build/$LAB_KERNEL/ib_ipoib/ib_ipoib.ko"
refused "REMOTE_SHELL is not set" env -u REMOTE_SHELL tests/hardware/run
if [ "$LAB_KERNEL" = debug ]; then
	refused "no in-tree driver to compare with" tests/hardware/run
	exit
fi
refused "management network" env SSH_CONNECTION="198.19.0.2 1 198.19.0.1 22" tests/hardware/run
peer put /sys/class/net/ib0/create_child 0x8001
refused "ib0.8001 is a partition.*Nothing was changed" tests/hardware/run
peer ip link delete ib0.8001

step "an interrupted run"
refused "came to its end: FAILED" env REMOTE_SHELL=interrupting_port tests/hardware/run
expect "the hosts' state" "$(both_states)" = "$before"

step "a whole run"
spoil_perftest
tests/hardware/run
test -e /run/lab/bin/ib_send_bw.spoilt
test -e /run/lab/bin/ib_send_lat.spoilt
report=$(<$REPORT)
expect_match "the report" "$report" '[0-9]+ passed, 0 failed'
figure='[0-9.]*[1-9][0-9.]*'
for row in 'iperf3, connected, 4 streams' 'ping, connected' ib_send_bw ib_send_lat; do
	expect_match "the report" "$report" "\| ${row}[^|]*\| $figure \| $figure \|"
done
for other in in-tree ours; do
	expect_match "the report" "$report" "ours, connected \| $other, connected \| RC carried it \| passed"
done
expect "the hosts' state" "$(both_states)" = "$before"
expect "the MTU" "$(</sys/class/net/fabric/mtu)" -eq 9000
eventually ping -nq -c 1 -W 1 198.19.0.2
peer ip link set ib0 down
