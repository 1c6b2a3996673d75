/* SPDX-License-Identifier: GPL-2.0 */
/* Creates, configures and removes interfaces. Whatever changes an interface needs RTNL. */
#ifndef IPOIB_NETDEV_H
#define IPOIB_NETDEV_H

#include <net/rtnetlink.h>

#include "ipoib.h"

/* What a new interface starts with */
struct ipoib_config {
	u16 pkey;
	u16 sysfs_key;		/* as written to create_child, or 0 */
	bool connected;
	bool umcast;
	unsigned int mtu;	/* 0 for the largest that the mode allows */
};

/* The size of a private area in which our part lies behind @provider_size bytes. */
#define IPOIB_PRIV_SIZE(provider_size) \
	(ALIGN(provider_size, SMP_CACHE_BYTES) + sizeof(struct ipoib_dev))

void ipoib_netdev_make_room(const struct ipoib_port *port, struct rtnl_link_ops *ops);
unsigned int ipoib_netdev_max_txqs(void);
unsigned int ipoib_netdev_max_rxqs(void);
void ipoib_netdev_setup(struct net_device *netdev);
bool ipoib_netdev_is_ours(const struct net_device *netdev);
bool ipoib_netdev_is_parent(const struct net_device *netdev);
int ipoib_netdev_register(struct net_device *netdev, struct ipoib_port *port,
			  const struct ipoib_config *config, struct netlink_ext_ack *extack);
int ipoib_netdev_create(struct ipoib_port *port, struct net *net, const struct rtnl_link_ops *ops,
			const char *name, const struct ipoib_config *config);
void ipoib_netdev_unregister_all(struct ipoib_port *port);

void ipoib_netdev_set_mode(struct ipoib_dev *priv, bool connected);
void ipoib_netdev_set_auto_connect(struct ipoib_dev *priv, bool on);
void ipoib_netdev_set_umcast(struct ipoib_dev *priv, bool umcast);
int ipoib_netdev_set_channels(struct ipoib_dev *priv, unsigned int count);
int ipoib_netdev_set_rings(struct ipoib_dev *priv, unsigned int send, unsigned int recv);
bool ipoib_netdev_reset_peer(struct ipoib_dev *priv, const union ib_gid *gid, u32 qpn);

#endif
