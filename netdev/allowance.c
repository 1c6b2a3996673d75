// SPDX-License-Identifier: GPL-2.0
/*
 * No cgroup is charged for an interface's queues and buffers. So an interface has an
 * allowance: the sizes that it started with, or that the host's admin has set since.
 * Everyone else must stay within the allowance.
 */

#include <linux/nsproxy.h>
#include <linux/rtnetlink.h>

#include "netdev/allowance.h"
#include "transport/provider.h"

/*
 * Whether the calling process is the host's admin, and not a container's.
 *
 * Most containers have no user namespace, so CAP_NET_ADMIN alone does not show that the caller
 * is the host's admin. Containers lack CAP_SYS_RESOURCE, while an admin who enters a
 * container's network namespace has it. The host's network daemons may lack CAP_SYS_RESOURCE
 * too, but they run in the initial namespace.
 */
static bool ipoib_caller_is_host(void)
{
	return capable(CAP_NET_ADMIN) &&
	       (net_eq(current->nsproxy->net_ns, &init_net) || capable(CAP_SYS_RESOURCE));
}

/*
 * Whether the calling process may change a setting to @wanted, given its allowance @allowed.
 * Only the host's admin may exceed the allowance.
 */
bool ipoib_allowance_permits(unsigned int allowed, unsigned int wanted)
{
	return wanted <= allowed || ipoib_caller_is_host();
}

/*
 * Called after a setting has gone from @old to @new. If they differ and the calling process is
 * the host's admin, @new becomes the setting's allowance, *@allowed.
 */
void ipoib_allowance_update(unsigned int *allowed, unsigned int old, unsigned int new)
{
	ASSERT_RTNL();

	if (new != old && ipoib_caller_is_host())
		*allowed = new;
}

/*
 * Returns 0 if the calling process may create @priv, or -EPERM if it is not the host's admin
 * and containers have already made max_container_children children on the port. Sets
 * priv->made_by_container if it admits a container's child.
 */
int ipoib_allowance_admit(struct ipoib_dev *priv, struct netlink_ext_ack *extack)
{
	struct ipoib_dev *child, *parent = priv->port->parent;
	unsigned int count = 0;

	ASSERT_RTNL();

	if (!parent || ipoib_caller_is_host())
		return 0;

	/* Each child has queues that no budget covers, so their number needs a bound too. */
	list_for_each_entry(child, &priv->port->children, sibling)
		count += child->made_by_container;
	if (count >= ipoib_params.max_container_children) {
		NL_SET_ERR_MSG_MOD(extack, "Only the host's admin can add more children");
		if (!extack)
			ipoib_log(parent, "only the host's admin can add more children\n");
		return -EPERM;
	}

	priv->made_by_container = true;
	return 0;
}

/*
 * Sets a new interface's allowance to its initial channel count and ring sizes. For a child
 * made by a container, those are first capped at the parent's allowance.
 */
void ipoib_allowance_init(struct ipoib_dev *priv)
{
	struct ipoib_dev *parent = priv->port->parent;
	struct ethtool_ringparam ring;

	ASSERT_RTNL();

	if (priv->made_by_container) {
		priv->nr_channels = min(priv->nr_channels, parent->allowed.channels);
		priv->send_ring = min(priv->send_ring, parent->allowed.send_ring);
		priv->recv_ring = min(priv->recv_ring, parent->allowed.recv_ring);
	}
	priv->allowed.channels = priv->nr_channels;
	priv->allowed.send_ring = priv->send_ring;
	priv->allowed.recv_ring = priv->recv_ring;

	/*
	 * If the provider reports its channels, ethtool shows the provider's count in place of
	 * ours, and requests are relative to that. So the allowance starts from that count too.
	 */
	if (ipoib_provider_ethtool(priv)->get_channels)
		priv->allowed.channels = priv->netdev->real_num_rx_queues;
	if (ipoib_provider_get_rings(priv, &ring)) {
		priv->allowed.provider_send_ring = ring.tx_pending;
		priv->allowed.provider_recv_ring = ring.rx_pending;
	}
}
