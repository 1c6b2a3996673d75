/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Supplies what older kernels lack, under its upstream name where it has one.
 * compat/include/ stands in for whole headers, and is searched after the kernel's.
 */
#ifndef IPOIB_COMPAT_H
#define IPOIB_COMPAT_H

#include <compat/config.h>

#include "compat/ethtool.h"
#include "compat/ip.h"
#include "compat/lib.h"
#include "compat/netdev.h"
#include "compat/netlink.h"
#include "compat/page_pool.h"
#include "compat/rdma.h"
#include "compat/skbuff.h"

#endif
