// SPDX-License-Identifier: GPL-2.0
/* Passes the SR-IOV calls on to the HCA. */

#include "ipoib_sriov.h"

/* NULL if the HCA is itself a virtual function. */
static struct ipoib_port *ipoib_physical_port(struct net_device *netdev)
{
	struct ipoib_dev *priv = netdev_priv(netdev);

	return priv->port->hca->attrs.kernel_cap_flags & IBK_VIRTUAL_FUNCTION ? NULL : priv->port;
}

int ipoib_set_vf_link_state(struct net_device *netdev, int vf, int state)
{
	struct ipoib_port *port = ipoib_physical_port(netdev);

	return port ? ib_set_vf_link_state(port->hca, vf, port->num, state) : -EOPNOTSUPP;
}

int ipoib_get_vf_config(struct net_device *netdev, int vf, struct ifla_vf_info *info)
{
	struct ipoib_port *port = ipoib_physical_port(netdev);
	int err;

	err = port ? ib_get_vf_config(port->hca, vf, port->num, info) : -EOPNOTSUPP;
	if (err)
		return err;

	/* A VF's link address is not known here, and tools expect one. */
	info->vf = vf;
	memcpy(info->mac, netdev->dev_addr, netdev->addr_len);
	return 0;
}

int ipoib_get_vf_stats(struct net_device *netdev, int vf, struct ifla_vf_stats *stats)
{
	struct ipoib_port *port = ipoib_physical_port(netdev);

	return port ? ib_get_vf_stats(port->hca, vf, port->num, stats) : -EOPNOTSUPP;
}

int ipoib_get_vf_guid(struct net_device *netdev, int vf, struct ifla_vf_guid *node_guid,
		      struct ifla_vf_guid *port_guid)
{
	struct ipoib_port *port = ipoib_physical_port(netdev);

	return port ? ib_get_vf_guid(port->hca, vf, port->num, node_guid, port_guid) : -EOPNOTSUPP;
}

int ipoib_set_vf_guid(struct net_device *netdev, int vf, u64 guid, int type)
{
	struct ipoib_port *port = ipoib_physical_port(netdev);

	if (type != IFLA_VF_IB_NODE_GUID && type != IFLA_VF_IB_PORT_GUID)
		return -EINVAL;
	return port ? ib_set_vf_guid(port->hca, vf, port->num, guid, type) : -EOPNOTSUPP;
}
