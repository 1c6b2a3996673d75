// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the interface that an incoming rdma_cm request is meant for. This runs
 * on the CM's workqueue, which link-down waits for, so it must not take RTNL.
 */

#include <linux/inetdevice.h>
#include <net/addrconf.h>

#include "netdev/rdma_cm.h"

struct ipoib_search {
	u16 pkey;
	const union ib_gid *gid;	/* NULL for any */
	const struct sockaddr *addr;

	unsigned int candidates;	/* how many interfaces match @pkey and @gid */
	struct net_device *candidate;	/* the last of them */
	struct net_device *holder;	/* the first candidate or upper device that has @addr */
	bool ambiguous;			/* another device has @addr too */
};

static bool ipoib_holds_address(struct net_device *netdev, const struct sockaddr *addr)
{
	const struct sockaddr_in6 *in6 = (const struct sockaddr_in6 *)addr;
	const struct sockaddr_in *in = (const struct sockaddr_in *)addr;
	struct in_device *in_dev = __in_dev_get_rcu(netdev);

	if (IS_ENABLED(CONFIG_IPV6) && addr->sa_family == AF_INET6)
		return ipv6_chk_addr(dev_net(netdev), &in6->sin6_addr, netdev, true);

	return addr->sa_family == AF_INET && in_dev &&
	       inet_confirm_addr(dev_net(netdev), in_dev, 0, in->sin_addr.s_addr, RT_SCOPE_HOST);
}

static int ipoib_search_holder(struct net_device *netdev, struct netdev_nested_priv *nested)
{
	struct ipoib_search *search = nested->data;

	if (!ipoib_holds_address(netdev, search->addr))
		return 0;

	if (!search->holder)
		search->holder = netdev;
	else if (search->holder != netdev)
		search->ambiguous = true;
	return 1;
}

static void ipoib_search_interface(struct ipoib_search *search, struct ipoib_dev *priv)
{
	struct netdev_nested_priv nested = { .data = search };

	/* Without RTNL the P_Key or GID may be changing, and then either result will do. */
	if (data_race(priv->pkey != search->pkey ||
		      (search->gid && !ipoib_gid_equal(&priv->gid, search->gid))))
		return;

	search->candidates++;
	search->candidate = priv->netdev;
	if (!ipoib_search_holder(priv->netdev, &nested))
		netdev_walk_all_upper_dev_rcu(priv->netdev, ipoib_search_holder, &nested);
}

/*
 * Returns the device that has @netdev's IP addresses: its master, such as a bond, or else
 * @netdev itself. A VRF does not count as a master, since its slaves keep their addresses.
 */
static struct net_device *ipoib_bond_or_self(struct net_device *netdev)
{
	struct net_device *master = netdev_master_upper_dev_get_rcu(netdev);

	return master && !netif_is_l3_master(master) ? master : netdev;
}

/*
 * Finds the net device for an rdma_cm request to @pkey and @gid on @port. If several
 * interfaces match, it picks the interface or upper device that has the IP address @addr.
 * Returns the device with a reference held, or NULL.
 */
struct net_device *ipoib_rdma_cm_find(struct ipoib_port *port, u16 pkey, const union ib_gid *gid,
				      const struct sockaddr *addr)
{
	struct ipoib_search search = { .pkey = pkey | IPOIB_PKEY_FULL, .gid = gid, .addr = addr };
	struct net_device *found;
	struct ipoib_dev *child;

	/* With ipv6.disable=1 there are no tables for us or rdma_cm to look in. */
	if (addr->sa_family == AF_INET6 && !ipv6_mod_enabled())
		return NULL;

	rcu_read_lock();
	ipoib_search_interface(&search, port->parent);
	list_for_each_entry_rcu(child, &port->children, sibling)
		ipoib_search_interface(&search, child);

	found = search.candidates == 1 ? ipoib_bond_or_self(search.candidate) : search.holder;
	dev_hold(found);
	rcu_read_unlock();

	if (search.ambiguous)
		ipoib_log(port->parent, "several interfaces hold %pISc: rdma_cm gets the first\n",
			  addr);
	return found;
}
