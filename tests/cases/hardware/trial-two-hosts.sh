#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# "make try" with a second host, and from a directory that was built elsewhere. Each thing
# that a host can lack gets one sentence with the remedy.
#
# kernels: 6.12
# profiles: mellanox
# srq: 1
# driver: debian
# peer: debian
# prepare: tests/hardware/stage
# timeout: 900
. tests/lib/trial.sh
. tests/lib/remote-shell.sh

# refusal REGEX [NAME=VALUE]...: that is the trial's one sentence, and it leaves nothing.
refusal() {
	refused $'\n'"$1[^"$'\n'"]*\."$'(\n|$)' env "${@:2}" tests/hardware/try
	expect "the host's state" "$(host_state a)" = "$before"
}

start_fabric
start_peer
add_hca a
peer_hca z
before=$(host_state a)
refusal "No InfiniBand port is active: check .* the subnet manager"

start_sm
load_driver
peer load_driver
peer ip link set ib0 addrgenmode none up
peer eventually file_is /sys/class/net/ib0/operstate up
find_interface a
ip link set "$interface" addrgenmode none up
eventually file_is "/sys/class/net/$interface/operstate" up
before=$(host_state a)
there_before=$(peer eval 'ls /run /sys/module; ip link')

refusal "No InfiniBand port of a:2 is active" ADAPTER=a:2
refusal "The kernel's headers are not in /nowhere: install linux-headers-" KDIR=/nowhere
refusal "/nowhere has no module for Linux" BUILT=/nowhere
echo 0x7fff >/run/lab/pkey
refusal "The port is a limited member of its first partition" \
	unshare --mount sh -c "mount --bind /run/lab/pkey /sys/class/infiniband/a/ports/1/pkeys/0 && \$0"
refused "Only root can load a module" setpriv --reuid 65534 tests/hardware/try

step "two hosts"
report=$(REMOTE_SHELL=control_port BUILT=$STAGED MODES=connected STREAMS=2 tests/hardware/try)
echo "$report"
expect_match "the report" "$report" '[0-9]+ checks passed, 0 failed.*The other host sends'
expect_row "$report" '2 streams, Gb/s' 2
peer expect_counter z rc_rx_bytes -ge $((3 << 20))
expect "this host's state" "$(host_state a)" = "$before"
expect "the other host's state" "$(peer eval 'ls /run /sys/module; ip link')" = "$there_before"

step "a report that cannot be written, where another interface is in the port's subnet"
ip address add "${ip4[a]}/16" dev "$interface"
ip address add 198.18.9.9/32 dev lo
refused '0 failed.*Running driver: not compared' \
	sh -c "BUILT=$STAGED MODES=datagram STREAMS=1 tests/hardware/try >/dev/full"
ip address flush to 198.18.0.0/16

step "a module that fails before the first figure, and a log that has lost its start"
mkdir -p $STUBS
printf '#!/bin/sh\ndmesg --clear; echo "INFO: task staged" >/dev/kmsg; exit 1\n' >$STUBS/insmod
chmod +x $STUBS/insmod
refused '# Trial of ipoib-cm.*Adapter: .*INFO: task staged' \
	env "PATH=$STUBS:$PATH" BUILT=$STAGED tests/hardware/try
dmesg --clear

step "another trial begins between this one's check and its start"
printf '#!/bin/sh\nmkdir -p /run/ipoib-cm-try/theirs\n' >$STUBS/rival
chmod +x $STUBS/rival
refused 'Another trial is running' env BUILT=$STAGED REMOTE_SHELL="$STUBS/rival" tests/hardware/try
expect "the other trial's state" "$(ls /run/ipoib-cm-try)" = theirs
rm -r /run/ipoib-cm-try
expect "this host's state" "$(host_state a)" = "$before"

# This cannot be undone, so no other test may share the boot.
step "a kernel that demands signatures"
put /sys/module/module/parameters/sig_enforce 1
refusal "This kernel loads only signed modules, as under Secure Boot: give an enrolled key" BUILT=$STAGED
