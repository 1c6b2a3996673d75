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
refused "Only root can load a module" setpriv --reuid 65534 tests/hardware/try

step "two hosts"
report=$(REMOTE_SHELL=control_port BUILT=$STAGED MODES=connected STREAMS=2 tests/hardware/try)
echo "$report"
expect_match "the report" "$report" '[0-9]+ checks passed, 0 failed.*The other host sends'
expect_row "$report" '2 streams, Gb/s' 2
peer expect_counter z rc_rx_bytes -ge $((3 << 20))
expect "this host's state" "$(host_state a)" = "$before"
expect "the other host's state" "$(peer eval 'ls /run /sys/module; ip link')" = "$there_before"

# This cannot be undone, so no other test may share the boot.
step "a kernel that demands signatures"
put /sys/module/module/parameters/sig_enforce 1
refusal "This kernel loads only signed modules, as under Secure Boot: give an enrolled key" BUILT=$STAGED
