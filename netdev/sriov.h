/* SPDX-License-Identifier: GPL-2.0 */
/* "ip link set ib0 vf ...": the net_device_ops for an HCA's virtual functions. */
#ifndef IPOIB_SRIOV_H
#define IPOIB_SRIOV_H

#include "ipoib.h"

int ipoib_set_vf_link_state(struct net_device *netdev, int vf, int state);
int ipoib_get_vf_config(struct net_device *netdev, int vf, struct ifla_vf_info *info);
int ipoib_get_vf_stats(struct net_device *netdev, int vf, struct ifla_vf_stats *stats);
int ipoib_get_vf_guid(struct net_device *netdev, int vf, struct ifla_vf_guid *node_guid,
		      struct ifla_vf_guid *port_guid);
int ipoib_set_vf_guid(struct net_device *netdev, int vf, u64 guid, int type);

#endif
