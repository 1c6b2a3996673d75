// SPDX-License-Identifier: GPL-2.0
MODULE_DESCRIPTION("Stand-in for OFED's ib_ipoib");
MODULE_LICENSE("GPL");
