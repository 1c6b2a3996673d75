/* SPDX-License-Identifier: GPL-2.0 */
/* The interfaces for admins. These files parse and check a request, and pass it on. */
#ifndef IPOIB_CONTROL_H
#define IPOIB_CONTROL_H

#include <net/rtnetlink.h>

#include "ipoib.h"

extern struct rtnl_link_ops ipoib_rtnl_ops;
extern const struct ethtool_ops ipoib_ethtool_ops;
extern const struct attribute_group ipoib_attr_group;

void ipoib_params_adjust(void);
int ipoib_genl_register(void);
void ipoib_genl_unregister(void);
int ipoib_debugfs_register(void);
void ipoib_debugfs_unregister(void);

void ipoib_queue_stats_setup(struct net_device *netdev);

int ipoib_get_sset_count(struct net_device *netdev, int set);
void ipoib_get_strings(struct net_device *netdev, u32 set, u8 *names);
void ipoib_get_ethtool_stats(struct net_device *netdev, struct ethtool_stats *stats, u64 *values);

#endif
