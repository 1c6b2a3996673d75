/* SPDX-License-Identifier: GPL-2.0 */
/* Stands in where the kernel lacks this header. See compat/netdev.h for its contents. */
