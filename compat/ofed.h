/* SPDX-License-Identifier: GPL-2.0 */
/* Comes before every file in a build against OFED. */
#ifndef IPOIB_OFED_H
#define IPOIB_OFED_H

/*
 * compat-2.6.h includes printk.h, which defines a default pr_fmt() if there is none yet. A
 * file's own definition would then clash with that default. So we define it first, exactly as
 * our files do.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

/*
 * This header also makes our module depend on OFED's mlx_compat module. OFED's start-up script,
 * openibd, does not load a module that lacks this dependency.
 */
#include <linux/compat-2.6.h>

#endif
