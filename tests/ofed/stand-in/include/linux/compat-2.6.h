/* SPDX-License-Identifier: GPL-2.0 */
/* Makes each module depend on mlx_compat. */
#include <linux/module.h>

extern int stand_in_compat;
static int *const stand_in_dependency __used = &stand_in_compat;
