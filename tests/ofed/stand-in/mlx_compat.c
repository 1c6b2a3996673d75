// SPDX-License-Identifier: GPL-2.0
int stand_in_compat;
EXPORT_SYMBOL(stand_in_compat);

MODULE_DESCRIPTION("Stand-in for OFED's mlx_compat");
MODULE_LICENSE("GPL");
