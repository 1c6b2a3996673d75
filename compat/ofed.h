/* SPDX-License-Identifier: GPL-2.0 */
/* Comes before every file in a build against OFED. */
#ifndef IPOIB_OFED_H
#define IPOIB_OFED_H

/* OFED's header includes printk.h, whose default would clash with a file's own prefix. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

/* It also makes us depend on mlx_compat, without which openibd does not load a module. */
#include <linux/compat-2.6.h>

#endif
