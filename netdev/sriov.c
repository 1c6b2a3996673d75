// SPDX-License-Identifier: GPL-2.0
/* Passes the SR-IOV calls on to the HCA. */

#include "netdev/sriov.h"

/*
 * Returns the port if @netdev may manage VF number @vf, or else an ERR_PTR(). A
 * child may not, since it can belong to a container. We check the range of @vf
 * because neither the RDMA core nor mlx5 does.
 */
static struct ipoib_port *ipoib_port_with_vf(struct net_device *netdev, int vf)
{
	struct ipoib_dev *priv = ipoib_priv(netdev);
	struct ib_device *hca = priv->port->hca;

	if (!ipoib_is_parent(priv) || !hca->ops.get_vf_config ||
	    hca->attrs.kernel_cap_flags & IBK_VIRTUAL_FUNCTION)
		return ERR_PTR(-EOPNOTSUPP);
	if (vf < 0 || vf >= dev_num_vf(hca->dev.parent))
		return ERR_PTR(-EINVAL);
	return priv->port;
}

int ipoib_set_vf_link_state(struct net_device *netdev, int vf, int state)
{
	struct ipoib_port *port = ipoib_port_with_vf(netdev, vf);

	if (IS_ERR(port))
		return PTR_ERR(port);
	return ib_set_vf_link_state(port->hca, vf, port->num, state);
}

int ipoib_get_vf_config(struct net_device *netdev, int vf, struct ifla_vf_info *info)
{
	struct ipoib_port *port = ipoib_port_with_vf(netdev, vf);
	int err;

	if (IS_ERR(port))
		return PTR_ERR(port);
	err = ib_get_vf_config(port->hca, vf, port->num, info);
	if (err)
		return err;

	/* Tools expect a link address. We do not know the VF's, so we report our own. */
	info->vf = vf;
	memcpy(info->mac, netdev->dev_addr, netdev->addr_len);
	return 0;
}

int ipoib_get_vf_stats(struct net_device *netdev, int vf, struct ifla_vf_stats *stats)
{
	struct ipoib_port *port = ipoib_port_with_vf(netdev, vf);

	if (IS_ERR(port))
		return PTR_ERR(port);
	return ib_get_vf_stats(port->hca, vf, port->num, stats);
}

int ipoib_get_vf_guid(struct net_device *netdev, int vf, struct ifla_vf_guid *node_guid,
		      struct ifla_vf_guid *port_guid)
{
	struct ipoib_port *port = ipoib_port_with_vf(netdev, vf);

	if (IS_ERR(port))
		return PTR_ERR(port);
	return ib_get_vf_guid(port->hca, vf, port->num, node_guid, port_guid);
}

int ipoib_set_vf_guid(struct net_device *netdev, int vf, u64 guid, int type)
{
	struct ipoib_port *port = ipoib_port_with_vf(netdev, vf);

	if (type != IFLA_VF_IB_NODE_GUID && type != IFLA_VF_IB_PORT_GUID)
		return -EINVAL;
	if (IS_ERR(port))
		return PTR_ERR(port);
	return ib_set_vf_guid(port->hca, vf, port->num, guid, type);
}
