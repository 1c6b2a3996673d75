/* SPDX-License-Identifier: GPL-2.0 */
/* What admins drive an interface with. These files parse, check and call down. */
#ifndef IPOIB_CONTROLS_H
#define IPOIB_CONTROLS_H

#include <net/rtnetlink.h>

#include "ipoib.h"

extern struct rtnl_link_ops ipoib_rtnl_ops;

void ipoib_params_adjust(void);
int ipoib_genl_register(void);
void ipoib_genl_unregister(void);
int ipoib_debugfs_register(void);
void ipoib_debugfs_unregister(void);

/* An interface with all its controls, not yet registered. */
struct net_device *ipoib_rtnl_alloc(const char *name);
void ipoib_ethtool_setup(struct net_device *netdev);
void ipoib_sysfs_setup(struct net_device *netdev);

#endif
