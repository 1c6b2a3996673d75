/* SPDX-License-Identifier: GPL-2.0 */
/* Stands in where the kernel has one header for all of the page pool. */
#include <net/page_pool.h>
