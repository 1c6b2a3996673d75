/* SPDX-License-Identifier: GPL-2.0 */
/* The MTU that an interface shows the stack. All under RTNL and the instance lock. */
#ifndef IPOIB_MTU_H
#define IPOIB_MTU_H

#include "ipoib.h"

void ipoib_mtu_init(struct ipoib_dev *priv, unsigned int mtu, struct netlink_ext_ack *extack);
int ipoib_change_mtu(struct net_device *netdev, int mtu);
void ipoib_mtu_mode_changed(struct ipoib_dev *priv);
void ipoib_mtu_set_group(struct ipoib_dev *priv, unsigned int group_mtu);

#endif
