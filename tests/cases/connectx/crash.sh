#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# In enhanced mode, a stream outlasts a failed send, a pulled cable, a firmware
# crash and the removal of the PCI device.
#
# kernels: 6.12 backport
# profiles: connectx
# srq: 1
# cpus: 1
. tests/lib/connectx.sh

export AUTO_CONNECT=0

# A new interface may have a new QPN, and so a new link address.
returns() {
	hosts_up default a
	on b ip neighbour flush dev ib0
	raises counter a enhanced_receives flows a ud
	flows b ud
}

network default a b
start_stream a b
flood b "${ip4[a]}"

step "a failed send"
fault a fail_sends 1
eventually file_is $SOFTHCA/a/fail_sends 0
flows b ud

step "a pulled cable"
fault a port1/cable 0
eventually attribute_is a carrier 0
fault a port1/cable 1
wait_for_hosts a
flows b ud

step "a firmware crash"
crash a
returns

step "removal"
remove_hca a
refused "does not exist" on a ip link show ib0
add_hca a
returns
stop_stream
