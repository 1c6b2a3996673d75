/* SPDX-License-Identifier: GPL-2.0 */
/* The HCA's driver as the co-owner of a net device, after we have taken its rdma_netdev offer. */
#ifndef IPOIB_PROVIDER_H
#define IPOIB_PROVIDER_H

#include <linux/ethtool.h>

#include "transport/watchdog.h"

/**
 * struct ipoib_provider - what the provider has installed in a net device
 * @netdev_ops: the provider's operations, which ours call
 * @ethtool_ops: the provider's ethtool operations, which ours call
 * @destructor: the provider's priv_destructor, which ours calls
 * @offloads: its features
 * @rx_mtu: the MTU that its receive buffers are made for
 * @pkey: the P_Key that it was opened with
 * @open: its queues exist
 * @was_open: its queues have existed
 * @watchdog: watches its queues
 * @own_netdev_ops: the operations that the device had before
 * @merged_netdev_ops: the operations in use: ours, plus the provider's for hardware timestamps
 * @merged_ethtool_ops: the ethtool operations in use: the provider's, with some replaced by ours
 */
struct ipoib_provider {
	const struct net_device_ops *netdev_ops;
	const struct ethtool_ops *ethtool_ops;
	void (*destructor)(struct net_device *netdev);
	netdev_features_t offloads;
	unsigned int rx_mtu;
	u16 pkey;
	bool open;
	bool was_open;
	struct ipoib_watchdog watchdog;

	const struct net_device_ops *own_netdev_ops;
	struct net_device_ops merged_netdev_ops;
	struct ethtool_ops merged_ethtool_ops;
};

void ipoib_provider_read_offer(struct ipoib_port *port);
void ipoib_provider_wait_detached(struct ipoib_port *port);

void ipoib_provider_attach(struct ipoib_dev *priv);
void ipoib_provider_detach(struct ipoib_dev *priv);
void ipoib_provider_decline(struct ipoib_dev *priv, enum ipoib_why_verbs why);
void ipoib_provider_explain(struct ipoib_dev *priv);

int ipoib_provider_init(struct ipoib_dev *priv);
void ipoib_provider_uninit(struct ipoib_dev *priv);
int ipoib_provider_open(struct ipoib_dev *priv, u16 pkey_index);
void ipoib_provider_close(struct ipoib_dev *priv);
int ipoib_provider_set_rx_mtu(struct ipoib_dev *priv, unsigned int mtu);
const struct ethtool_ops *ipoib_provider_ethtool(const struct ipoib_dev *priv);
bool ipoib_provider_get_rings(struct ipoib_dev *priv, struct ethtool_ringparam *ring);
void ipoib_provider_stats(struct ipoib_dev *priv, struct rtnl_link_stats64 *stats);

#endif
