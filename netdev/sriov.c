// SPDX-License-Identifier: GPL-2.0
/* Passes the SR-IOV calls on to the HCA. */

#include "netdev/sriov.h"

/*
 * A child may be a container's, which must not reach the host's VFs. Neither
 * the core nor mlx5 checks the number.
 */
static struct ipoib_port *ipoib_port_with_vf(struct net_device *netdev, int vf)
{
	struct ipoib_dev *priv = netdev_priv(netdev);
	struct ib_device *hca = priv->port->hca;

	if (!ipoib_is_parent(priv) || !hca->ops.get_vf_config ||
	    hca->attrs.kernel_cap_flags & IBK_VIRTUAL_FUNCTION)
		return ERR_PTR(-EOPNOTSUPP);
	return vf >= 0 && vf < dev_num_vf(hca->dev.parent) ? priv->port : ERR_PTR(-EINVAL);
}

int ipoib_set_vf_link_state(struct net_device *netdev, int vf, int state)
{
	struct ipoib_port *port = ipoib_port_with_vf(netdev, vf);

	return PTR_ERR_OR_ZERO(port) ?: ib_set_vf_link_state(port->hca, vf, port->num, state);
}

int ipoib_get_vf_config(struct net_device *netdev, int vf, struct ifla_vf_info *info)
{
	struct ipoib_port *port = ipoib_port_with_vf(netdev, vf);
	int err;

	err = PTR_ERR_OR_ZERO(port) ?: ib_get_vf_config(port->hca, vf, port->num, info);
	if (err)
		return err;

	/* A VF's link address is not known here, and tools expect one. */
	info->vf = vf;
	memcpy(info->mac, netdev->dev_addr, netdev->addr_len);
	return 0;
}

int ipoib_get_vf_stats(struct net_device *netdev, int vf, struct ifla_vf_stats *stats)
{
	struct ipoib_port *port = ipoib_port_with_vf(netdev, vf);

	return PTR_ERR_OR_ZERO(port) ?: ib_get_vf_stats(port->hca, vf, port->num, stats);
}

int ipoib_get_vf_guid(struct net_device *netdev, int vf, struct ifla_vf_guid *node_guid,
		      struct ifla_vf_guid *port_guid)
{
	struct ipoib_port *port = ipoib_port_with_vf(netdev, vf);

	return PTR_ERR_OR_ZERO(port) ?:
	       ib_get_vf_guid(port->hca, vf, port->num, node_guid, port_guid);
}

int ipoib_set_vf_guid(struct net_device *netdev, int vf, u64 guid, int type)
{
	struct ipoib_port *port = ipoib_port_with_vf(netdev, vf);

	if (type != IFLA_VF_IB_NODE_GUID && type != IFLA_VF_IB_PORT_GUID)
		return -EINVAL;
	return PTR_ERR_OR_ZERO(port) ?: ib_set_vf_guid(port->hca, vf, port->num, guid, type);
}
