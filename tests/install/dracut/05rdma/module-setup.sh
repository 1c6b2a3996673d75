#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Stands in for the dracut module of RHEL's and SUSE's rdma-core, which Debian does not ship.

installkernel() {
	instmods '=drivers/infiniband'
}
