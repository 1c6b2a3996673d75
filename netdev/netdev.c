// SPDX-License-Identifier: GPL-2.0
/* Puts an interface together from its parts, starts and stops it, and takes it apart. */

#include <linux/if_arp.h>
#include <linux/if_infiniband.h>
#include <linux/rtnetlink.h>
#include <net/netdev_queues.h>
#include <rdma/ib_cache.h>

#include "common/stats.h"
#include "dest/mcast.h"
#include "dest/peer.h"
#include "dest/peer_table.h"
#include "dest/spread.h"
#include "ipoib_auto.h"
#include "ipoib_cm.h"
#include "netdev/allowance.h"
#include "netdev/features.h"
#include "netdev/link.h"
#include "netdev/mtu.h"
#include "netdev/netdev.h"
#include "netdev/sriov.h"
#include "netdev/tx.h"
#include "queue/poll.h"
#include "queue/rx.h"
#include "transport/datagram.h"
#include "transport/provider.h"
#include "transport/rc.h"

/* The default is a channel for each CPU on the adapter's NUMA node, and at least this many. */
#define IPOIB_LEAST_DEFAULT_CHANNELS	8U

/*
 * rtnetlink allocates a child's net device before we learn its parent, and so its provider.
 * Therefore each gets the largest private area and numbers of queues that any port's provider
 * has asked for. Protected by RTNL.
 */
static struct ipoib_room ipoib_room = { .priv_size = sizeof(struct rdma_netdev) };

static __be64 ipoib_addr_guid(const u8 *addr)
{
	__be64 guid;

	memcpy(&guid, addr + INFINIBAND_ALEN - sizeof(guid), sizeof(guid));
	return guid;
}

static void ipoib_set_children_up(struct ipoib_dev *priv, bool up)
{
	struct ipoib_dev *child;

	if (!ipoib_is_parent(priv))
		return;

	list_for_each_entry(child, &priv->port->children, sibling) {
		unsigned int flags = netif_get_flags(child->netdev);

		/*
		 * Test netif_running() and not IFF_UP. A child that the core closes in one
		 * batch with its parent has stopped running, but may still have IFF_UP, and
		 * must not be closed twice.
		 */
		if (netif_running(child->netdev) != up)
			dev_change_flags(child->netdev, flags ^ IFF_UP, NULL);
		else if (up)
			ipoib_link_changed(child);
	}
}

static int ipoib_open(struct net_device *netdev)
{
	struct ipoib_dev *priv = ipoib_priv(netdev);
	int err;

	err = ipoib_channels_start(priv, 0, priv->nr_channels);
	if (err)
		return err;

	ipoib_choose_default_qdisc(priv);
	netif_tx_start_all_queues(netdev);
	ipoib_enhanced_up(priv);
	ipoib_link_changed(priv);
	ipoib_set_children_up(priv, true);
	return 0;
}

static int ipoib_stop(struct net_device *netdev)
{
	struct ipoib_dev *priv = ipoib_priv(netdev);

	netif_tx_disable(netdev);
	ipoib_link_down(priv);
	ipoib_channels_stop(priv, 0, priv->nr_channels);
	ipoib_set_children_up(priv, false);
	ipoib_enhanced_down(priv);
	return 0;
}

/* Only the GUID in the address can change. A parent passes it on to its children. */
static int ipoib_set_mac_address(struct net_device *netdev, void *sockaddr)
{
	const u8 *addr = sockaddr + offsetof(struct sockaddr, sa_data);
	struct ipoib_dev *child, *priv = ipoib_priv(netdev);
	__be64 guid = ipoib_addr_guid(addr);

	if (netif_running(netdev)) {
		ipoib_log(priv, "the link address can change only while the link is down\n");
		return -EBUSY;
	}
	if (!guid || memcmp(addr, netdev->dev_addr, INFINIBAND_ALEN - sizeof(guid))) {
		ipoib_log(priv, "a link address must keep its first 12 bytes, and have a GUID\n");
		return -EINVAL;
	}

	ipoib_link_set_guid(priv, guid);
	if (!ipoib_is_parent(priv))
		return 0;

	list_for_each_entry(child, &priv->port->children, sibling) {
		netdev_lock_ops(child->netdev);
		ipoib_link_set_guid(child, guid);
		netdev_unlock_ops(child->netdev);
	}
	return 0;
}

/*
 * Has the multicast work item update the groups that we join. @uc and @mc are not used. The
 * multicast work item reads the net device's address list itself, since it also needs the list
 * when it retries later.
 */
static int ipoib_set_rx_mode(struct net_device *netdev, struct netdev_hw_addr_list *uc,
			     struct netdev_hw_addr_list *mc)
{
	ipoib_mcast_sync(ipoib_priv(netdev));
	return 0;
}

COMPAT_RX_MODE(ipoib_set_rx_mode)

static void ipoib_get_stats64(struct net_device *netdev, struct rtnl_link_stats64 *stats)
{
	ipoib_provider_stats(ipoib_priv(netdev), stats);
	ipoib_stats_add_to(ipoib_priv(netdev), stats);
}

static int ipoib_get_iflink(const struct net_device *netdev)
{
	const struct ipoib_dev *priv = ipoib_priv(netdev);
	const struct net_device *parent = READ_ONCE(priv->parent);

	if (parent)
		return READ_ONCE(parent->ifindex);
	return READ_ONCE(netdev->ifindex);
}

void ipoib_netdev_set_mode(struct ipoib_dev *priv, bool connected)
{
	struct net_device *netdev = priv->netdev;

	ASSERT_RTNL();

	if (connected == priv->connected)
		return;

	netdev_lock_ops(netdev);
	WRITE_ONCE(priv->connected, connected);
	netdev_update_features(netdev);
	ipoib_mtu_mode_changed(priv);
	ipoib_peers_reconsider(priv);
	netdev_unlock_ops(netdev);
}

void ipoib_netdev_set_auto_connect(struct ipoib_dev *priv, bool on)
{
	struct net_device *netdev = priv->netdev;

	ASSERT_RTNL();

	if (on == priv->auto_connect)
		return;

	netdev_lock_ops(netdev);
	WRITE_ONCE(priv->auto_connect, on);
	netdev_update_features(netdev);
	ipoib_peers_reconsider(priv);
	ipoib_auto_review(priv);
	netdev_unlock_ops(netdev);
}

void ipoib_netdev_set_umcast(struct ipoib_dev *priv, bool umcast)
{
	WRITE_ONCE(priv->umcast, umcast);
	ipoib_mcast_sync(priv);
}

static int ipoib_add_channels(struct ipoib_dev *priv, unsigned int count)
{
	bool running = netif_running(priv->netdev);
	unsigned int old = priv->nr_channels;
	int err;

	ipoib_poll_add(priv, old, count);
	if (running) {
		err = ipoib_channels_start(priv, old, count);
		if (err)
			goto del_napi;
	}
	err = priv->provider ? 0 : netif_set_real_num_queues(priv->netdev, count, count);
	if (err)
		goto stop_channels;
	ipoib_cm_set_channels(priv, count);
	return 0;

stop_channels:
	if (running)
		ipoib_channels_stop(priv, old, count);
del_napi:
	ipoib_poll_del(priv, old, count);
	return err;
}

static int ipoib_remove_channels(struct ipoib_dev *priv, unsigned int count)
{
	unsigned int old = priv->nr_channels;
	int err;

	err = priv->provider ? 0 : netif_set_real_num_tx_queues(priv->netdev, count);
	if (err)
		return err;
	ipoib_cm_set_channels(priv, count);
	if (netif_running(priv->netdev))
		ipoib_channels_stop(priv, count, old);
	ipoib_poll_del(priv, count, old);

	/* The RX queues go last: until it has stopped, a channel records its queue in skbs. */
	return priv->provider ? 0 : netif_set_real_num_rx_queues(priv->netdev, count);
}

/*
 * Changes the number of channels, without disturbing those that stay. The number of
 * netdev queues changes with it, unless a provider owns the queues. In that case the
 * caller must make sure that the provider has at least @count RX queues.
 */
int ipoib_netdev_set_channels(struct ipoib_dev *priv, unsigned int count)
{
	if (count > priv->nr_channels)
		return ipoib_add_channels(priv, count);
	if (count < priv->nr_channels)
		return ipoib_remove_channels(priv, count);
	return 0;
}

/*
 * Sets the ring sizes of connections to @send and @recv, if the HCA accepts them. Existing
 * connections are ended, so that their replacements get the new sizes. The UD QP keeps its
 * sizes, because a new QP would have another QPN and so another link address.
 */
int ipoib_netdev_set_rings(struct ipoib_dev *priv, unsigned int send, unsigned int recv)
{
	int err;

	if (send == priv->send_ring && recv == priv->recv_ring)
		return 0;

	err = ipoib_rc_try_sizes(priv, send, recv);
	if (err)
		return err;

	WRITE_ONCE(priv->send_ring, send);
	WRITE_ONCE(priv->recv_ring, recv);
	ipoib_cm_end_all(priv, IPOIB_END_OUTDATED);
	return 0;
}

/*
 * Ends all connections with the peer that has @gid and @qpn, and lets it reconnect without a
 * back-off. A @qpn of 0 matches any QPN. Returns whether a peer or a live connection matched.
 */
bool ipoib_netdev_reset_peer(struct ipoib_dev *priv, const union ib_gid *gid, u32 qpn)
{
	bool found_conn = ipoib_cm_reset_peer(priv, gid, qpn);
	bool found_peer = ipoib_peers_reset(priv, gid, qpn);

	return found_conn || found_peer;
}

/* The parts are created in this order and destroyed in reverse, so each may use earlier ones. */
static const struct {
	int (*create)(struct ipoib_dev *priv);
	void (*destroy)(struct ipoib_dev *priv);
} ipoib_parts[] = {
	{ ipoib_too_big_create,		ipoib_too_big_destroy },
	{ ipoib_hca_use_create,		ipoib_hca_use_destroy },
	{ ipoib_channels_create,	ipoib_channels_destroy },
	{ ipoib_poll_create,		ipoib_poll_destroy },
	{ ipoib_txqs_create,		ipoib_txqs_destroy },
	{ ipoib_datagram_create,	ipoib_datagram_destroy },
	{ ipoib_cm_create,		ipoib_cm_destroy },
	{ ipoib_peers_create,		ipoib_peer_table_destroy },
	{ ipoib_mcast_create,		ipoib_mcast_destroy },
};

static void ipoib_destroy_parts(struct ipoib_dev *priv, unsigned int count)
{
	while (count--)
		ipoib_parts[count].destroy(priv);
}

/*
 * Frees the parts of an interface that must outlive ipoib_uninit(), because the link's work
 * item or a reader of statistics may still use them.
 */
static void ipoib_destructor(struct net_device *netdev)
{
	struct ipoib_dev *priv = ipoib_priv(netdev);

	ipoib_link_destroy(priv);
	ipoib_provider_detach(priv);
	ipoib_flow_table_destroy(priv);
	ipoib_stats_destroy(priv);
}

static int ipoib_init(struct net_device *netdev)
{
	struct ipoib_dev *priv = ipoib_priv(netdev);
	unsigned int i;
	int err;

	/*
	 * A parent and a child each take the other's instance lock while they hold their own.
	 * They always do so under RTNL, and these lock classes tell lockdep that this is safe.
	 */
	netdev_lockdep_set_classes(netdev);

	err = ipoib_stats_create(priv);
	if (err)
		return err;

	err = ipoib_flow_table_create(priv);
	if (!err)
		err = ipoib_link_create(priv);
	for (i = 0; !err && i < ARRAY_SIZE(ipoib_parts); i++) {
		err = ipoib_parts[i].create(priv);
		if (err)
			ipoib_destroy_parts(priv, i);
	}
	if (err) {
		ipoib_destructor(netdev);
		return err;
	}

	/*
	 * Automatic connections carry no TCP or UDP checksum and rely on the fabric's CRCs,
	 * which protect data only from one adapter to the other. The same holds for a checksum
	 * that the HCA computes, but one that the CPU computes also covers the way to the
	 * adapter. So the default is on only if the HCA does the datagrams' checksums, and no
	 * protection is lost.
	 */
	priv->auto_connect = READ_ONCE(ipoib_params.auto_connect) &&
			     (priv->datagram->offloads & NETIF_F_IP_CSUM);
	ipoib_link_set_address(priv);
	return 0;
}

static void ipoib_uninit(struct net_device *netdev)
{
	struct ipoib_dev *priv = ipoib_priv(netdev);

	list_del_rcu(&priv->sibling);
	WRITE_ONCE(priv->parent, NULL);
	ipoib_link_unwatch(priv);
	ipoib_destroy_parts(priv, ARRAY_SIZE(ipoib_parts));
}

COMPAT_SELECT_QUEUE(ipoib_select_queue)

static const struct net_device_ops ipoib_netdev_ops = {
	.ndo_init		= ipoib_init,
	.ndo_uninit		= ipoib_uninit,
	.ndo_open		= ipoib_open,
	.ndo_stop		= ipoib_stop,
	.ndo_start_xmit		= ipoib_start_xmit,
	.ndo_features_check	= ipoib_features_check,
	.ndo_select_queue	= compat_select_queue(ipoib_select_queue),
	.ndo_change_mtu		= ipoib_change_mtu,
	.ndo_set_mac_address	= ipoib_set_mac_address,
	.ndo_fix_features	= ipoib_fix_features,
	.ndo_set_features	= ipoib_set_features,
	.ndo_set_rx_mode_async	= compat_rx_mode(ipoib_set_rx_mode),
	.ndo_get_iflink		= ipoib_get_iflink,
	.ndo_get_stats64	= ipoib_get_stats64,
	.ndo_set_vf_link_state	= ipoib_set_vf_link_state,
	.ndo_get_vf_config	= ipoib_get_vf_config,
	.ndo_get_vf_stats	= ipoib_get_vf_stats,
	.ndo_get_vf_guid	= ipoib_get_vf_guid,
	.ndo_set_vf_guid	= ipoib_set_vf_guid,
};

/*
 * Whether @netdev is an interface of this driver. netdev->type would not tell, because a bond
 * of our interfaces is ARPHRD_INFINIBAND too.
 */
bool ipoib_netdev_is_ours(const struct net_device *netdev)
{
	return netdev->netdev_ops->ndo_start_xmit == ipoib_start_xmit;
}

bool ipoib_netdev_is_parent(const struct net_device *netdev)
{
	return ipoib_netdev_is_ours(netdev) && ipoib_is_parent(ipoib_priv(netdev));
}

static unsigned int ipoib_max_channels(void)
{
	return min_t(unsigned int, num_possible_cpus(), IPOIB_MAX_CHANNELS);
}

/*
 * Raises the private size and the queue counts with which rtnetlink allocates interfaces of
 * the kind @ops, so that they are large enough for @port's provider.
 */
void ipoib_netdev_make_room(const struct ipoib_port *port, struct rtnl_link_ops *ops)
{
	ASSERT_RTNL();

	ipoib_room.priv_size = max(ipoib_room.priv_size, port->offer.priv_size);
	ipoib_room.txqs = max(ipoib_room.txqs, port->offer.txqs);
	ipoib_room.rxqs = max(ipoib_room.rxqs, port->offer.rxqs);
	ops->priv_size = IPOIB_PRIV_SIZE(ipoib_room.priv_size);
}

unsigned int ipoib_netdev_max_txqs(void)
{
	return max(ipoib_room.txqs, ipoib_max_channels());
}

unsigned int ipoib_netdev_max_rxqs(void)
{
	return max(ipoib_room.rxqs, ipoib_max_channels());
}

void ipoib_netdev_setup(struct net_device *netdev)
{
	struct rdma_netdev *rn = netdev_priv(netdev);
	struct ipoib_dev *priv = (void *)rn + IPOIB_PRIV_SIZE(ipoib_room.priv_size) - sizeof(*priv);

	ASSERT_RTNL();

	rn->clnt_priv = priv;
	priv->netdev = netdev;
	priv->hash_seed = get_random_u64();
	INIT_LIST_HEAD(&priv->sibling);
	ratelimit_default_init(&priv->log_limit);
	ratelimit_set_flags(&priv->log_limit, RATELIMIT_MSG_ON_RELEASE);

	netdev->netdev_ops = &ipoib_netdev_ops;
	netdev->header_ops = &ipoib_header_ops;
	netdev->priv_destructor = ipoib_destructor;
	netdev->needs_free_netdev = true;
	/*
	 * As a provider, mlx5 would have the core take the instance lock around our operations.
	 * We ask for that on every interface, so that locking is the same without a provider.
	 */
	compat_request_ops_lock(netdev);

	netdev->type = ARPHRD_INFINIBAND;
	netdev->addr_len = INFINIBAND_ALEN;
	netdev->hard_header_len = sizeof(struct ipoib_link_header);
	netdev->flags = IFF_BROADCAST | IFF_MULTICAST;
	netdev->priv_flags |= IFF_DISABLE_NETPOLL;
	netdev->tx_queue_len = 2 * ipoib_params.send_queue_size;
	netdev->min_mtu = IPV4_MIN_MTU;
	netdev->max_mtu = IPOIB_CM_MAX_MTU;

	ipoib_features_setup(netdev);
	/* We need a packet's route to answer it with an ICMP "too big". */
	netif_keep_dst(netdev);
}

static int ipoib_read_port(struct ipoib_dev *priv)
{
	struct ipoib_port *port = priv->port;
	struct ib_port_attr attr;
	int err, mtu;

	err = ib_query_port(port->hca, port->num, &attr);
	if (err)
		return err;
	err = ipoib_link_port_gid(port, &priv->gid);
	if (err)
		return err;

	mtu = rdma_mtu_from_attr(port->hca, port->num, &attr);
	if (mtu <= 0)
		return -EINVAL;
	/* A UD receive buffer must not need more SGEs than the HCA has. */
	while (mtu > IPOIB_GRH_LEN &&
	       ipoib_buffer_sges(IPOIB_GRH_LEN + mtu) > port->hca->attrs.max_recv_sge)
		mtu /= 2;
	priv->port_mtu = mtu - sizeof(struct ipoib_header);
	return 0;
}

/*
 * Sets the GUID in a child's GID: the one in the link address that it was created with, or
 * @parent's if that is 0. A GUID other than the port's is marked as an alias.
 */
static void ipoib_choose_guid(struct ipoib_dev *priv, const struct ipoib_dev *parent)
{
	__be64 guid = ipoib_addr_guid(priv->netdev->dev_addr);

	if (!guid)
		guid = parent->gid.global.interface_id;
	priv->alias_guid = guid != priv->gid.global.interface_id;
	priv->gid.global.interface_id = guid;
}

static void ipoib_choose_channels(struct ipoib_dev *priv)
{
	struct net_device *netdev = priv->netdev;
	unsigned int count;

	priv->max_channels = min3(netdev->num_tx_queues, netdev->num_rx_queues,
				  ipoib_max_channels());
	priv->max_txqs = priv->provider ? netdev->num_tx_queues : priv->max_channels;
	/* A channel needs an RX queue, and a provider's child cannot get more RX queues. */
	if (priv->provider && priv->port->parent)
		priv->max_channels = min(priv->max_channels, netdev->real_num_rx_queues);

	count = clamp(ipoib_hca_near_cpus(priv->port->hca), IPOIB_LEAST_DEFAULT_CHANNELS,
		      IPOIB_USUAL_CHANNELS);
	count = min3(count, priv->max_channels, num_online_cpus());
	count = min(count, netdev->real_num_rx_queues);
	priv->nr_channels = min_t(unsigned int, count, priv->port->hca->num_comp_vectors);
}

/* Registers an interface whose provider, if it has one, is attached. */
static int ipoib_netdev_add(struct ipoib_dev *priv)
{
	struct net_device *netdev = priv->netdev;
	struct ipoib_port *port = priv->port;
	int err;

	ipoib_choose_channels(priv);
	ipoib_allowance_init(priv);
	if (!priv->provider) {
		err = netif_set_real_num_queues(netdev, priv->nr_channels, priv->nr_channels);
		if (err)
			return err;
	}

	if (port->parent) {
		priv->parent = port->parent->netdev;
		ipoib_choose_guid(priv, port->parent);
	} else {
		port->parent = priv;
	}
	netif_carrier_off(netdev);

	err = register_netdevice(netdev);
	if (err && ipoib_is_parent(priv))
		port->parent = NULL;
	return err;
}

/**
 * ipoib_netdev_register() - give an allocated interface its port, and register it
 * @netdev: the interface, which the caller frees if this fails
 * @port: the port; its first interface becomes the parent, and all others children
 * @config: the settings to start with
 * @extack: for a warning or the cause of -EPERM, or NULL
 *
 * Return: 0 or an errno.
 */
int ipoib_netdev_register(struct net_device *netdev, struct ipoib_port *port,
			  const struct ipoib_config *config, struct netlink_ext_ack *extack)
{
	struct ipoib_dev *priv = ipoib_priv(netdev);
	int err;

	ASSERT_RTNL();

	priv->port = port;
	priv->pkey = config->pkey | IPOIB_PKEY_FULL;
	priv->sysfs_key = config->sysfs_key;
	priv->connected = config->connected;
	priv->umcast = config->umcast;
	ipoib_rc_probe_hca(priv);
	err = ipoib_read_port(priv);
	if (err)
		return err;
	ipoib_mtu_init(priv, config->mtu, extack);

	err = ipoib_allowance_admit(priv, extack);
	if (err)
		return err;

	ipoib_provider_attach(priv);
	err = ipoib_netdev_add(priv);
	if (err) {
		/*
		 * After a late failure, the core calls the destructor itself. RHEL 8 forgets
		 * to, if it is a notifier that has refused the interface.
		 */
		if (netdev->reg_state == NETREG_UNINITIALIZED)
			ipoib_provider_detach(priv);
		else if (netdev->reg_state == NETREG_UNREGISTERED && priv->link)
			ipoib_destructor(netdev);
		return err;
	}

	ipoib_provider_explain(priv);
	netdev_lock_ops(netdev);
	netdev_update_features(netdev);
	netdev_unlock_ops(netdev);
	if (!ipoib_is_parent(priv))
		list_add_tail_rcu(&priv->sibling, &port->children);
	ipoib_link_watch(priv);
	return 0;
}

/* Allocates an interface as rtnetlink would for the kind @ops, and registers it. */
int ipoib_netdev_create(struct ipoib_port *port, struct net *net, const struct rtnl_link_ops *ops,
			const char *name, const struct ipoib_config *config)
{
	struct net_device *netdev;
	int err;

	netdev = alloc_netdev_mqs(ops->priv_size, name, NET_NAME_UNKNOWN, ops->setup,
				  max(port->offer.txqs, ipoib_max_channels()),
				  max(port->offer.rxqs, ipoib_max_channels()));
	if (!netdev)
		return -ENOMEM;
	netdev->rtnl_link_ops = ops;
	dev_net_set(netdev, net);

	if (!port->parent) {
		SET_NETDEV_DEV(netdev, port->hca->dev.parent);
		netdev->dev_port = port->num - 1;
		netdev->dev_id = port->num - 1;
	}

	err = ipoib_netdev_register(netdev, port, config, NULL);
	if (err)
		free_netdev(netdev);
	return err;
}

void ipoib_netdev_unregister_all(struct ipoib_port *port)
{
	struct ipoib_dev *child;
	LIST_HEAD(going);

	ASSERT_RTNL();

	list_for_each_entry(child, &port->children, sibling)
		unregister_netdevice_queue(child->netdev, &going);
	unregister_netdevice_queue(port->parent->netdev, &going);
	unregister_netdevice_many(&going);
}
