#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# rdma-core's dracut module asks for the directory drivers/infiniband. That brings the
# in-tree ib_ipoib or, where DKMS has moved that away, none. Asking by name brings ours.

installkernel() {
	! dracut_module_included rdma || hostonly='' instmods ib_ipoib
}
