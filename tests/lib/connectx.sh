# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What the tests on the ConnectX model add to tests/lib/faults.sh.
. tests/lib/faults.sh

# enhanced_exchange A B: as "exchange ud", and through mlx5's own queues at both ends
enhanced_exchange() {
	raises counter "${hca_of[$1]}" enhanced_sends \
		raises counter "${hca_of[$2]}" enhanced_receives exchange ud "$1" "$2"
}

# crash HOST: its firmware dies. mlx5 removes the RDMA device, resets the adapter,
# and adds the device again.
crash() {
	local hca=${hca_of[$1]}

	# Otherwise mlx5 gives up on a second crash within a minute.
	devlink health set "pci/$(<"$SOFTHCA/$hca/pci_address")" reporter fw_fatal grace_period 0
	fault "$hca" fatal 1
	eventually test ! -e "$(sysfs "$1")"
	eventually has_interface "$1"
}

has_interface() {
	(find_interface "$1")
}
