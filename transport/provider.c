// SPDX-License-Identifier: GPL-2.0
/*
 * Verbs give a kernel consumer no receive-side scaling. For that, an HCA's driver, the
 * provider, offers to carry an interface's datagrams on queues of its own. If we take
 * the offer, it fills the net device as if that were its own: the private area, the
 * operations, the features and the number of queues. We keep what it has installed,
 * put ours back, and call the provider's operations from ours.
 *
 * mlx5 is the provider that this is written for. hfi1 makes the offer too, but with
 * another contract, which no header states: it wraps our operations, and looks up a
 * UD QP that we must have made in a special way. So Omni-Path uses verbs.
 */

#include <linux/net_tstamp.h>
#include <linux/rtnetlink.h>
#include <rdma/ib_cache.h>

#include "queue/channel.h"
#include "queue/txq.h"
#include "transport/provider.h"

static const char *const ipoib_no_offer_texts[] = {
	[IPOIB_WHY_VERBS_OFFER_FAILED]	 = "the adapter's driver failed to set them up",
	[IPOIB_WHY_VERBS_TOO_FEW_QUEUES] = "the interface has fewer queues than its parent",
	[IPOIB_WHY_VERBS_QKEY]		 = "they need a broadcast group with Q_Key 0xb1b",
};

void ipoib_provider_decline(struct ipoib_dev *priv, enum ipoib_why_verbs why)
{
	priv->no_offer = true;
	priv->why_verbs = why;
}

/*
 * Logs why @priv uses verbs in place of enhanced datagrams. It logs nothing if the HCA does
 * not offer them, or if the admin has turned them off.
 */
void ipoib_provider_explain(struct ipoib_dev *priv)
{
	if (priv->no_offer && priv->why_verbs < ARRAY_SIZE(ipoib_no_offer_texts) &&
	    ipoib_no_offer_texts[priv->why_verbs])
		netdev_warn(priv->netdev, "no enhanced datagrams: %s\n",
			    ipoib_no_offer_texts[priv->why_verbs]);
}

/*
 * Asks the HCA's driver whether it offers enhanced datagrams. If we may use them, stores the
 * private size and queue counts that they need in @port->offer. Otherwise, stores the reason
 * in @port->why_verbs.
 */
void ipoib_provider_read_offer(struct ipoib_port *port)
{
	struct rdma_netdev_alloc_params offer;
	struct ib_device *hca = port->hca;
	int err = -EOPNOTSUPP;

	if (hca->ops.rdma_netdev_get_params && !rdma_core_cap_opa_port(hca, port->num))
		err = hca->ops.rdma_netdev_get_params(hca, port->num, RDMA_NETDEV_IPOIB, &offer);

	if (err == -EOPNOTSUPP)
		port->why_verbs = IPOIB_WHY_VERBS_NOT_OFFERED;
	else if (!ipoib_params.enhanced)
		port->why_verbs = IPOIB_WHY_VERBS_DISABLED;
	else if (err)
		port->why_verbs = IPOIB_WHY_VERBS_OFFER_FAILED;
	else
		port->offer = (struct ipoib_room){ offer.sizeof_priv, offer.txqs, offer.rxqs };
}

/*
 * Waits until every interface of @port has been detached from the provider. A net device's
 * destructor does that, in whichever task unregistered the device. So a child that an admin
 * has just deleted may still need the HCA, which must not be removed before then.
 */
void ipoib_provider_wait_detached(struct ipoib_port *port)
{
	wait_var_event(port, !atomic_read(&port->providers));
}

/*
 * Prepares for a call in which the provider may replace its rings.
 *
 * To change a setting, mlx5 stops the TX queues, replaces their rings and starts them again.
 * In Linux 5.10 and 5.15 it stops them without taking their locks, so the stack may break off
 * a batch whose doorbell we have put off. priv->no_batches prevents that.
 *
 * In 5.10 mlx5 also enables a channel's NAPI while the channel has no rings. A poll would then
 * crash, so the watchdog, which schedules polls, is paused.
 */
static void ipoib_provider_begin_change(struct ipoib_dev *priv)
{
	ipoib_watchdog_pause(&priv->provider->watchdog);
	WRITE_ONCE(priv->no_batches, true);
	ipoib_wait_for_senders(priv);
}

/*
 * Undoes ipoib_provider_begin_change(), and schedules the qdiscs if the provider's queues are
 * open. mlx5 does not do so when it restarts the TX queues. Packets queued during the change
 * would then wait for the next packet, and TCP sends none while its retransmission is still in
 * the host.
 */
static void ipoib_provider_end_change(struct ipoib_dev *priv)
{
	struct net_device *netdev = priv->netdev;
	unsigned int queue;

	WRITE_ONCE(priv->no_batches, false);
	if (!priv->provider->open)
		return;
	for (queue = 0; queue < netdev->real_num_tx_queues; queue++)
		netif_schedule_queue(netdev_get_tx_queue(netdev, queue));
	ipoib_watchdog_resume(&priv->provider->watchdog);
}

static int ipoib_provider_ethtool_begin(struct net_device *netdev)
{
	struct ipoib_dev *priv = ipoib_priv(netdev);
	const struct ethtool_ops *ops = priv->provider->ethtool_ops;
	int err = ops->begin ? ops->begin(netdev) : 0;

	if (err >= 0)
		ipoib_provider_begin_change(priv);
	return err;
}

static void ipoib_provider_ethtool_complete(struct net_device *netdev)
{
	struct ipoib_dev *priv = ipoib_priv(netdev);

	if (priv->provider->ethtool_ops->complete)
		priv->provider->ethtool_ops->complete(netdev);
	ipoib_provider_end_change(priv);
}

static void ipoib_provider_note_timestamps(struct ipoib_dev *priv, int rx_filter, int tx_type)
{
	WRITE_ONCE(priv->rx_timestamps, rx_filter != HWTSTAMP_FILTER_NONE);
	WRITE_ONCE(priv->tx_timestamps, tx_type != HWTSTAMP_TX_OFF);
}

/*
 * Older kernels configure hardware timestamps with this ioctl. Turning them on can make mlx5
 * replace its rings, so the call needs the precautions of ipoib_provider_begin_change().
 */
static int ipoib_provider_ioctl(struct net_device *netdev, struct ifreq *request, int cmd)
{
	struct ipoib_dev *priv = ipoib_priv(netdev);
	struct hwtstamp_config config;
	int err;

	ipoib_provider_begin_change(priv);
	err = priv->provider->netdev_ops->ndo_eth_ioctl(netdev, request, cmd);
	ipoib_provider_end_change(priv);
	if (err || cmd != SIOCSHWTSTAMP)
		return err;

	if (copy_from_user(&config, request->ifr_data, sizeof(config)))
		return -EFAULT;
	ipoib_provider_note_timestamps(priv, config.rx_filter, config.tx_type);
	return 0;
}

#ifdef HAVE_NDO_HWTSTAMP
/* Does for newer kernels what ipoib_provider_ioctl() does for older ones. */
static int ipoib_provider_set_hwtstamp(struct net_device *netdev,
				       struct kernel_hwtstamp_config *config,
				       struct netlink_ext_ack *extack)
{
	struct ipoib_dev *priv = ipoib_priv(netdev);
	int err;

	ipoib_provider_begin_change(priv);
	err = priv->provider->netdev_ops->ndo_hwtstamp_set(netdev, config, extack);
	ipoib_provider_end_change(priv);
	if (!err)
		ipoib_provider_note_timestamps(priv, config->rx_filter, config->tx_type);
	return err;
}
#endif

/*
 * Fills provider->merged_netdev_ops with our operations, plus the provider's operations for
 * hardware timestamps, which we lack.
 */
static void ipoib_provider_merge_netdev_ops(struct ipoib_provider *provider)
{
	struct net_device_ops *merged = &provider->merged_netdev_ops;

	*merged = *provider->own_netdev_ops;
	if (provider->netdev_ops->ndo_eth_ioctl)
		merged->ndo_eth_ioctl = ipoib_provider_ioctl;
#ifdef HAVE_NDO_HWTSTAMP
	merged->ndo_hwtstamp_get = provider->netdev_ops->ndo_hwtstamp_get;
	if (provider->netdev_ops->ndo_hwtstamp_set)
		merged->ndo_hwtstamp_set = ipoib_provider_set_hwtstamp;
#endif
}

/*
 * Fills provider->merged_ethtool_ops with the provider's operations, but uses those of @own
 * where our queues are concerned too. These call the provider's in turn, for its queues.
 */
static void ipoib_provider_merge_ethtool_ops(struct ipoib_provider *provider,
					     const struct ethtool_ops *own)
{
	struct ethtool_ops *merged = &provider->merged_ethtool_ops;

	*merged = *provider->ethtool_ops;
	merged->supported_coalesce_params |= own->supported_coalesce_params;
	compat_add_op_needs_rtnl(merged, own);
	merged->begin = ipoib_provider_ethtool_begin;
	merged->complete = ipoib_provider_ethtool_complete;
	merged->get_drvinfo = own->get_drvinfo;
	merged->get_link_ext_state = own->get_link_ext_state;
	merged->get_coalesce = own->get_coalesce;
	merged->set_coalesce = own->set_coalesce;
	merged->get_ringparam = own->get_ringparam;
	merged->set_ringparam = own->set_ringparam;
	merged->get_channels = own->get_channels;
	merged->set_channels = own->set_channels;
	merged->get_sset_count = own->get_sset_count;
	merged->get_strings = own->get_strings;
	merged->get_ethtool_stats = own->get_ethtool_stats;
	if (merged->set_rxnfc)
		merged->set_rxnfc = own->set_rxnfc;
	if (!merged->get_link_ksettings)
		merged->get_link_ksettings = own->get_link_ksettings;
}

/*
 * Lets the provider initialize the net device, and saves in @provider the operations, offloads
 * and MTU that it installs. Then restores our own values of those fields, even after an error.
 */
static int ipoib_provider_move_in(struct ipoib_dev *priv, struct ipoib_provider *provider)
{
	struct net_device *netdev = priv->netdev;
	const struct ethtool_ops *ethtool_ops = netdev->ethtool_ops;
	void (*destructor)(struct net_device *netdev) = netdev->priv_destructor;
	unsigned int min_mtu = netdev->min_mtu, max_mtu = netdev->max_mtu, mtu = netdev->mtu;
	netdev_features_t hw_features = netdev->hw_features;
	unsigned int rxqs = netdev->num_rx_queues;
	int err;

	provider->own_netdev_ops = netdev->netdev_ops;
	netdev->hw_features = 0;
	/* An older mlx5 reads num_rx_queues as the most channels that its adapter can have. */
	netdev->num_rx_queues = min(rxqs, priv->port->offer.rxqs);

	err = rdma_init_netdev(priv->port->hca, priv->port->num, RDMA_NETDEV_IPOIB, netdev->name,
			       netdev->name_assign_type, NULL, netdev);

	provider->netdev_ops = netdev->netdev_ops;
	provider->ethtool_ops = netdev->ethtool_ops;
	provider->destructor = netdev->priv_destructor;
	provider->offloads = netdev->hw_features;
	provider->rx_mtu = netdev->mtu;

	netdev->netdev_ops = provider->own_netdev_ops;
	netdev->ethtool_ops = ethtool_ops;
	netdev->priv_destructor = destructor;
	netdev->hw_features = hw_features;
	netdev->num_rx_queues = rxqs;
	netdev->min_mtu = min_mtu;
	netdev->max_mtu = max_mtu;
	netdev->mtu = mtu;
	return err;
}

static int ipoib_provider_take_offer(struct ipoib_dev *priv)
{
	struct ipoib_provider *provider = kzalloc(sizeof(*provider), GFP_KERNEL);
	struct net_device *netdev = priv->netdev;
	int err;

	if (!provider)
		return -ENOMEM;
	err = ipoib_provider_move_in(priv, provider);
	if (err) {
		kfree(provider);
		return err;
	}

	ipoib_provider_merge_netdev_ops(provider);
	ipoib_provider_merge_ethtool_ops(provider, netdev->ethtool_ops);
	netdev->netdev_ops = &provider->merged_netdev_ops;
	netdev->ethtool_ops = &provider->merged_ethtool_ops;
	netdev->hw_features |= provider->offloads;
	netdev->features |= provider->offloads;

	ipoib_watchdog_init(&provider->watchdog, priv);
	priv->provider = provider;
	atomic_inc(&priv->port->providers);
	return 0;
}

/*
 * Sets up priv->provider for an interface that is about to be registered, or records in
 * priv->why_verbs why it gets no enhanced datagrams. A child can have a provider only if its
 * parent has one, since it shares the parent's queues.
 */
void ipoib_provider_attach(struct ipoib_dev *priv)
{
	const struct ipoib_port *port = priv->port;
	const struct net_device *netdev = priv->netdev;

	ASSERT_RTNL();

	if (!port->offer.priv_size)
		ipoib_provider_decline(priv, port->why_verbs);
	else if (port->parent && !port->parent->provider)
		ipoib_provider_decline(priv, port->parent->why_verbs);
	else if (port->parent && min(netdev->num_tx_queues, netdev->num_rx_queues) <
				 port->parent->netdev->real_num_rx_queues)
		ipoib_provider_decline(priv, IPOIB_WHY_VERBS_TOO_FEW_QUEUES);
	else if (ipoib_provider_take_offer(priv))
		ipoib_provider_decline(priv, IPOIB_WHY_VERBS_OFFER_FAILED);
}

/*
 * Calls the provider's destructor and frees priv->provider, if @priv has a provider. This may
 * end ipoib_provider_wait_detached(), so priv->port must not be used afterwards.
 */
void ipoib_provider_detach(struct ipoib_dev *priv)
{
	struct ipoib_provider *provider = priv->provider;
	struct ipoib_port *port = priv->port;

	if (!provider)
		return;

	provider->destructor(priv->netdev);
	priv->netdev->netdev_ops = provider->own_netdev_ops;
	priv->netdev->ethtool_ops = NULL;
	priv->provider = NULL;
	kfree(provider);

	if (atomic_dec_and_test(&port->providers))
		wake_up_var(port);
}

/*
 * Gives our channels adaptive moderation if the provider uses it, so that a peer that
 * moves from datagrams to a connection does not cost an interrupt for each packet.
 */
static void ipoib_provider_follow_moderation(struct ipoib_dev *priv)
{
	struct kernel_ethtool_coalesce kernel = {};
	struct ethtool_coalesce coalesce = {};

	/* A child has no get_coalesce(), and receives on its parent's queues. */
	if (!ipoib_is_parent(priv))
		ipoib_moderation_set(priv, priv->port->parent->moderation);
	else if (priv->provider->ethtool_ops->get_coalesce &&
		 !priv->provider->ethtool_ops->get_coalesce(priv->netdev, &coalesce, &kernel, NULL))
		ipoib_moderation_set(priv, (struct ipoib_moderation) {
			.adaptive = coalesce.use_adaptive_rx_coalesce,
		});
}

/* Calls the provider's ->ndo_init() from ours. It writes its QPN into the link address. */
int ipoib_provider_init(struct ipoib_dev *priv)
{
	struct net_device *netdev = priv->netdev;
	struct net *net = dev_net(netdev);
	int err;

	/*
	 * mlx5 finds a child's parent by its index in the child's namespace, where that
	 * index may be any other device's. Nobody can see the child yet, so it may pose
	 * as being in its parent's namespace.
	 */
	if (priv->parent)
		dev_net_set(netdev, dev_net(priv->parent));
	err = priv->provider->netdev_ops->ndo_init(netdev);
	dev_net_set(netdev, net);
	if (!err)
		ipoib_provider_follow_moderation(priv);
	return err;
}

void ipoib_provider_uninit(struct ipoib_dev *priv)
{
	priv->provider->netdev_ops->ndo_uninit(priv->netdev);
}

static int ipoib_provider_open_at(struct ipoib_dev *priv, u16 pkey_index)
{
	struct rdma_netdev *rn = netdev_priv(priv->netdev);

	rn->set_id(priv->netdev, pkey_index);
	return priv->provider->netdev_ops->ndo_open(priv->netdev);
}

/*
 * The first time a child interface is opened, mlx5 lets packets in before it has allocated
 * their counters, and crashes if one arrives. So we first open and close the child with an
 * empty P_Key table entry, which admits no packet. The counters stay allocated for the
 * real open. If the table has no empty entry, we skip this step.
 */
static int ipoib_provider_rehearse(struct ipoib_dev *priv)
{
	struct ipoib_port *port = priv->port;
	u16 index, pkey;
	int err;

	for (index = 0; !ib_get_cached_pkey(port->hca, port->num, index, &pkey); index++) {
		if (pkey & ~IPOIB_PKEY_FULL)
			continue;
		err = ipoib_provider_open_at(priv, index);
		if (!err)
			priv->provider->netdev_ops->ndo_stop(priv->netdev);
		return err;
	}
	return 0;
}

/* Creates the provider's queues, and starts the TX queues. */
int ipoib_provider_open(struct ipoib_dev *priv, u16 pkey_index)
{
	struct ipoib_provider *provider = priv->provider;
	int err;

	netdev_assert_locked_ops(priv->netdev);

	err = provider->was_open || ipoib_is_parent(priv) ? 0 : ipoib_provider_rehearse(priv);
	if (!err)
		err = ipoib_provider_open_at(priv, pkey_index);
	if (err)
		return err;

	provider->pkey = priv->pkey;
	provider->open = true;
	provider->was_open = true;
	ipoib_watchdog_reset(&provider->watchdog);
	ipoib_provider_end_change(priv);
	return 0;
}

/* Destroys the provider's queues, if open. That stops the TX queues and turns the carrier off. */
void ipoib_provider_close(struct ipoib_dev *priv)
{
	netdev_assert_locked_ops(priv->netdev);

	if (!priv->provider->open)
		return;
	ipoib_provider_begin_change(priv);
	priv->provider->netdev_ops->ndo_stop(priv->netdev);
	priv->provider->open = false;
	ipoib_provider_end_change(priv);
}

/*
 * Has the provider size its receive buffers for @mtu, by calling its ->ndo_change_mtu(). That
 * call also overwrites netdev->mtu, which we restore.
 */
int ipoib_provider_set_rx_mtu(struct ipoib_dev *priv, unsigned int mtu)
{
	struct net_device *netdev = priv->netdev;
	struct rdma_netdev *rn = netdev_priv(netdev);
	unsigned int own_mtu = netdev->mtu;
	int err;

	netdev_assert_locked_ops(netdev);

	if (mtu == priv->provider->rx_mtu)
		return 0;
	ipoib_provider_begin_change(priv);
	err = priv->provider->netdev_ops->ndo_change_mtu(netdev, mtu);
	WRITE_ONCE(netdev->mtu, own_mtu);
	ipoib_provider_end_change(priv);
	if (err)
		return err;

	priv->provider->rx_mtu = mtu;
	rn->mtu = mtu;
	return 0;
}

/* Returns the provider's ethtool operations. Without a provider, all are NULL. */
const struct ethtool_ops *ipoib_provider_ethtool(const struct ipoib_dev *priv)
{
	static const struct ethtool_ops none;

	return priv->provider ? priv->provider->ethtool_ops : &none;
}

/*
 * Reads the sizes of the provider's rings into @ring. Returns false if there is no provider, or
 * if it reports no rings for this interface.
 */
bool ipoib_provider_get_rings(struct ipoib_dev *priv, struct ethtool_ringparam *ring)
{
	struct kernel_ethtool_ringparam kernel = {};

	if (!ipoib_provider_ethtool(priv)->get_ringparam)
		return false;
	memset(ring, 0, sizeof(*ring));
	priv->provider->ethtool_ops->get_ringparam(priv->netdev, ring, &kernel, NULL);
	return true;
}

/* Fills @stats with the provider's counters, or with zeros if @priv has no provider. */
void ipoib_provider_stats(struct ipoib_dev *priv, struct rtnl_link_stats64 *stats)
{
	memset(stats, 0, sizeof(*stats));
	if (priv->provider)
		priv->provider->netdev_ops->ndo_get_stats64(priv->netdev, stats);
}
