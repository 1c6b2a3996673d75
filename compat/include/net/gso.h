/* SPDX-License-Identifier: GPL-2.0 */
/* Stands in where the kernel lacks this header, and has its contents in linux/netdevice.h. */
