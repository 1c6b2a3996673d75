// SPDX-License-Identifier: GPL-2.0
/* The rtnetlink kind "ipoib". */

#include "control/control.h"
#include "netdev/netdev.h"

static const struct nla_policy ipoib_rtnl_policy[IFLA_IPOIB_MAX + 1] = {
	[IFLA_IPOIB_PKEY]	= { .type = NLA_U16 },
	[IFLA_IPOIB_MODE]	= { .type = NLA_U16 },
	[IFLA_IPOIB_UMCAST]	= { .type = NLA_U16 },
};

static u16 ipoib_rtnl_attr(struct nlattr *data[], int type, u16 otherwise)
{
	return data && data[type] ? nla_get_u16(data[type]) : otherwise;
}

/* Checks the mode. A range in the policy would return ERANGE, but tools expect EINVAL. */
static int ipoib_validate(struct nlattr *tb[], struct nlattr *data[],
			  struct netlink_ext_ack *extack)
{
	if (ipoib_rtnl_attr(data, IFLA_IPOIB_MODE, 0) <= IPOIB_MODE_CONNECTED)
		return 0;
	NL_SET_ERR_MSG_ATTR(extack, data[IFLA_IPOIB_MODE], "The mode is datagram or connected");
	return -EINVAL;
}

static void ipoib_rtnl_setup(struct net_device *netdev)
{
	ipoib_netdev_setup(netdev);
	netdev->ethtool_ops = &ipoib_ethtool_ops;
	ipoib_queue_stats_setup(netdev);
	/* The core creates these files during registration, before udev hears of the interface. */
	netdev->sysfs_groups[0] = &ipoib_attr_group;
}

static int ipoib_newlink(struct net_device *netdev, struct rtnl_newlink_params *params,
			 struct netlink_ext_ack *extack)
{
	struct nlattr **data = params->data, **tb = params->tb;
	struct ipoib_config config = {};
	struct ipoib_dev *parent;
	struct net_device *lower;
	int err;

	if (!tb[IFLA_LINK]) {
		NL_SET_ERR_MSG_MOD(extack, "A parent link is required");
		return -EINVAL;
	}
	lower = __dev_get_by_index(rtnl_newlink_link_net(params), nla_get_u32(tb[IFLA_LINK]));
	if (!lower || !ipoib_netdev_is_parent(lower)) {
		NL_SET_ERR_MSG_MOD(extack, "The link is not the IPoIB interface of a port");
		return lower && ipoib_netdev_is_ours(lower) ? -EINVAL : -ENODEV;
	}
	parent = ipoib_priv(lower);

	config.pkey = ipoib_rtnl_attr(data, IFLA_IPOIB_PKEY, parent->pkey);
	if (!(config.pkey & ~IPOIB_PKEY_FULL)) {
		NL_SET_ERR_MSG_MOD(extack, "0x0000 and 0x8000 are not valid P_Keys");
		return -EINVAL;
	}

	config.connected = ipoib_rtnl_attr(data, IFLA_IPOIB_MODE, ipoib_params.connected);
	config.umcast = ipoib_rtnl_attr(data, IFLA_IPOIB_UMCAST, false);
	if (tb[IFLA_MTU])
		config.mtu = netdev->mtu;

	err = ipoib_netdev_register(netdev, parent->port, &config, extack);
	if (err && err != -EEXIST && err != -EINVAL && err != -EPERM)
		NL_SET_ERR_MSG_MOD(extack, "The adapter or the kernel lacks the resources");
	return err;
}

COMPAT_NEWLINK(ipoib_newlink)

static int ipoib_changelink(struct net_device *netdev, struct nlattr *tb[], struct nlattr *data[],
			    struct netlink_ext_ack *extack)
{
	struct ipoib_dev *priv = ipoib_priv(netdev);

	ipoib_netdev_set_mode(priv, ipoib_rtnl_attr(data, IFLA_IPOIB_MODE, priv->connected));
	ipoib_netdev_set_umcast(priv, ipoib_rtnl_attr(data, IFLA_IPOIB_UMCAST, priv->umcast));
	return 0;
}

/* A parent cannot be deleted. It is unregistered only when its port goes. */
static void ipoib_dellink(struct net_device *netdev, struct list_head *head)
{
	if (!ipoib_netdev_is_parent(netdev))
		unregister_netdevice_queue(netdev, head);
}

static size_t ipoib_rtnl_size(const struct net_device *netdev)
{
	return IFLA_IPOIB_MAX * nla_total_size(sizeof(u16));
}

static int ipoib_fill_info(struct sk_buff *skb, const struct net_device *netdev)
{
	const struct ipoib_dev *priv = ipoib_priv(netdev);

	if (nla_put_u16(skb, IFLA_IPOIB_PKEY, priv->pkey) ||
	    nla_put_u16(skb, IFLA_IPOIB_MODE,
			priv->connected ? IPOIB_MODE_CONNECTED : IPOIB_MODE_DATAGRAM) ||
	    nla_put_u16(skb, IFLA_IPOIB_UMCAST, priv->umcast))
		return -EMSGSIZE;
	return 0;
}

struct rtnl_link_ops ipoib_rtnl_ops __read_mostly = {
	.kind			= IPOIB_NAME,
	.netns_refund		= true,
	.maxtype		= IFLA_IPOIB_MAX,
	.policy			= ipoib_rtnl_policy,
	.priv_size		= IPOIB_PRIV_SIZE(sizeof(struct rdma_netdev)),
	.setup			= ipoib_rtnl_setup,
	.validate		= ipoib_validate,
	.newlink		= compat_newlink(ipoib_newlink),
	.changelink		= ipoib_changelink,
	.dellink		= ipoib_dellink,
	.get_size		= ipoib_rtnl_size,
	.fill_info		= ipoib_fill_info,
	.get_num_tx_queues	= ipoib_netdev_max_txqs,
	.get_num_rx_queues	= ipoib_netdev_max_rxqs,
};
