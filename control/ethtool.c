// SPDX-License-Identifier: GPL-2.0
/* ethtool, and the queue statistics of netdev netlink. */

#include <linux/ethtool.h>
#include <net/netdev_queues.h>

#include "common/stats.h"
#include "control/control.h"
#include "dest/peer.h"
#include "ipoib_cm.h"
#include "netdev/allowance.h"
#include "netdev/link.h"
#include "netdev/netdev.h"
#include "queue/recvq.h"
#include "sa/path.h"
#include "transport/rc.h"

static void ipoib_get_drvinfo(struct net_device *netdev, struct ethtool_drvinfo *info)
{
	struct ipoib_dev *priv = netdev_priv(netdev);
	struct ib_device *hca = priv->port->hca;
	struct device *dev = hca->dev.parent ? hca->dev.parent : &hca->dev;

	strscpy(info->driver, KBUILD_MODNAME, sizeof(info->driver));
	strscpy(info->version, ipoib_version, sizeof(info->version));
	strscpy(info->bus_info, dev_name(dev), sizeof(info->bus_info));
	ib_get_device_fw_str(hca, info->fw_version);
}

#define IPOIB_NEGOTIATION(substate) {					\
	.link_ext_state = ETHTOOL_LINK_EXT_STATE_AUTONEG,		\
	.autoneg = ETHTOOL_LINK_EXT_SUBSTATE_AN_##substate,		\
}

/*
 * ethtool's extended link states were made for Ethernet. Each of our causes maps
 * to the closest one that no other cause uses, so that admins can tell them apart.
 */
static const struct ethtool_link_ext_state_info ipoib_ext_states[] = {
	[IPOIB_LINK_HCA_FAILED]	   = { .link_ext_state = ETHTOOL_LINK_EXT_STATE_MODULE },
	[IPOIB_LINK_NO_CABLE]	   = { .link_ext_state = ETHTOOL_LINK_EXT_STATE_NO_CABLE },
	[IPOIB_LINK_NO_SM]	   = IPOIB_NEGOTIATION(NO_PARTNER_DETECTED),
	[IPOIB_LINK_NO_GID]	   = IPOIB_NEGOTIATION(NO_PARTNER_DETECTED_FORCE_MODE),
	[IPOIB_LINK_SA_SILENT]	   = IPOIB_NEGOTIATION(ACK_NOT_RECEIVED),
	[IPOIB_LINK_NO_GROUP]	   = IPOIB_NEGOTIATION(NEXT_PAGE_EXCHANGE_FAILED),
	[IPOIB_LINK_MTU_MISMATCH]  = IPOIB_NEGOTIATION(NO_HCD),
	[IPOIB_LINK_NO_PKEY] = {
		.link_ext_state = ETHTOOL_LINK_EXT_STATE_LINK_LOGICAL_MISMATCH,
	},
	[IPOIB_LINK_RATE_MISMATCH] = {
		.link_ext_state = ETHTOOL_LINK_EXT_STATE_BAD_SIGNAL_INTEGRITY,
		.bad_signal_integrity = ETHTOOL_LINK_EXT_SUBSTATE_BSI_UNSUPPORTED_RATE,
	},
	[IPOIB_LINK_JOIN_REFUSED] = {
		.link_ext_state = ETHTOOL_LINK_EXT_STATE_LINK_TRAINING_FAILURE,
		.link_training = ETHTOOL_LINK_EXT_SUBSTATE_LT_REMOTE_FAULT,
	},
};

static int ipoib_get_link_ext_state(struct net_device *netdev,
				    struct ethtool_link_ext_state_info *info)
{
	struct ipoib_dev *priv = netdev_priv(netdev);

	if (!ipoib_link_cause(priv))
		return -ENODATA;
	*info = ipoib_ext_states[ipoib_link_state(priv)];
	return 0;
}

static int ipoib_get_link_ksettings(struct net_device *netdev, struct ethtool_link_ksettings *cmd)
{
	struct ipoib_dev *priv = netdev_priv(netdev);
	struct ib_port_attr attr;
	int err, speed;

	cmd->base.speed = SPEED_UNKNOWN;
	cmd->base.duplex = DUPLEX_UNKNOWN;
	if (!netif_carrier_ok(netdev))
		return 0;

	err = ib_query_port(priv->port->hca, priv->port->num, &attr);
	if (err)
		return err;
	speed = ipoib_link_speed(&attr);
	if (speed < 0)
		return speed;

	cmd->base.speed = speed;
	cmd->base.duplex = DUPLEX_FULL;
	cmd->base.autoneg = AUTONEG_ENABLE;
	cmd->base.port = PORT_OTHER;
	cmd->base.phy_address = 0xff;
	return 0;
}

static int ipoib_get_coalesce(struct net_device *netdev, struct ethtool_coalesce *coalesce,
			      struct kernel_ethtool_coalesce *kernel,
			      struct netlink_ext_ack *extack)
{
	struct ipoib_dev *priv = netdev_priv(netdev);

	coalesce->rx_coalesce_usecs = priv->moderation_usecs;
	coalesce->rx_max_coalesced_frames = priv->moderation_frames;
	return 0;
}

static int ipoib_set_coalesce(struct net_device *netdev, struct ethtool_coalesce *coalesce,
			      struct kernel_ethtool_coalesce *kernel,
			      struct netlink_ext_ack *extack)
{
	int err;

	if (coalesce->rx_coalesce_usecs > U16_MAX || coalesce->rx_max_coalesced_frames > U16_MAX) {
		NL_SET_ERR_MSG_MOD(extack, "rx-usecs and rx-frames go up to 65535");
		return -EINVAL;
	}

	err = ipoib_channels_moderate(netdev_priv(netdev), coalesce->rx_max_coalesced_frames,
				      coalesce->rx_coalesce_usecs);
	if (err)
		NL_SET_ERR_MSG_MOD(extack, "The adapter refused this moderation");
	return err;
}

static void ipoib_get_ringparam(struct net_device *netdev, struct ethtool_ringparam *ring,
				struct kernel_ethtool_ringparam *kernel,
				struct netlink_ext_ack *extack)
{
	struct ipoib_dev *priv = netdev_priv(netdev);

	ring->rx_max_pending = ipoib_rc_max_recv_ring(priv);
	ring->tx_max_pending = ipoib_rc_max_send_ring(priv);
	ring->rx_pending = priv->recv_ring;
	ring->tx_pending = priv->send_ring;
}

static int ipoib_set_ringparam(struct net_device *netdev, struct ethtool_ringparam *ring,
			       struct kernel_ethtool_ringparam *kernel,
			       struct netlink_ext_ack *extack)
{
	struct ipoib_dev *priv = netdev_priv(netdev);
	unsigned int old_send = priv->send_ring, old_recv = priv->recv_ring;
	unsigned int send, recv;
	int err;

	if (ring->rx_pending < IPOIB_MIN_RECV_RING ||
	    ring->tx_pending < min_t(u32, IPOIB_MIN_SEND_RING, ipoib_rc_max_send_ring(priv))) {
		NL_SET_ERR_MSG_MOD(extack, "The smallest rings are rx 2 and tx 128");
		return -EINVAL;
	}

	send = roundup_pow_of_two(ring->tx_pending);
	recv = roundup_pow_of_two(ring->rx_pending);
	if (!ipoib_allowance_permits(priv->allowed.send_ring, send) ||
	    !ipoib_allowance_permits(priv->allowed.recv_ring, recv)) {
		NL_SET_ERR_MSG_MOD(extack, "Only the host's admin can allow rings of this size");
		return -EPERM;
	}

	err = ipoib_netdev_set_rings(priv, send, recv);
	if (err) {
		NL_SET_ERR_MSG_MOD(extack, "The adapter could not make queues of this size");
		return err;
	}
	ipoib_allowance_update(&priv->allowed.send_ring, old_send, send);
	ipoib_allowance_update(&priv->allowed.recv_ring, old_recv, recv);
	return 0;
}

static void ipoib_get_channels(struct net_device *netdev, struct ethtool_channels *channels)
{
	struct ipoib_dev *priv = netdev_priv(netdev);

	channels->max_combined = priv->max_channels;
	channels->combined_count = priv->nr_channels;
}

/* ethtool gives this operation no extack, so the cause of an error goes to the log. */
static int ipoib_set_channels(struct net_device *netdev, struct ethtool_channels *channels)
{
	struct ipoib_dev *priv = netdev_priv(netdev);
	unsigned int count = channels->combined_count;
	unsigned int old = priv->nr_channels;
	int err;

	if (!ipoib_allowance_permits(priv->allowed.channels, count)) {
		ipoib_log(priv, "only the host's admin can allow more channels than %u\n",
			  priv->allowed.channels);
		return -EPERM;
	}

	err = ipoib_netdev_set_channels(priv, count);
	if (err) {
		ipoib_log(priv, "cannot set up %u channels: %pe\n", count, ERR_PTR(err));
		return err;
	}
	ipoib_allowance_update(&priv->allowed.channels, old, count);
	return 0;
}

/*
 * ethtool asks separately for the number of statistics, their names and their
 * values. ipoib_walk_stats() produces all three, so they cannot disagree.
 */
struct ipoib_stat_walk {
	unsigned int count;
	u8 *names;
	u64 *values;
};

static void ipoib_stat(struct ipoib_stat_walk *walk, const char *prefix, const char *name,
		       u64 value)
{
	if (walk->names)
		ethtool_sprintf(&walk->names, "%s%s", prefix, name);
	if (walk->values)
		walk->values[walk->count] = value;
	walk->count++;
}

static void ipoib_stat_traffic(struct ipoib_stat_walk *walk, const char *prefix,
			       struct ipoib_traffic traffic)
{
	ipoib_stat(walk, prefix, "rx_packets", traffic.rx_packets);
	ipoib_stat(walk, prefix, "tx_packets", traffic.tx_packets);
	ipoib_stat(walk, prefix, "rx_bytes", traffic.rx_bytes);
	ipoib_stat(walk, prefix, "tx_bytes", traffic.tx_bytes);
}

static void ipoib_walk_stats(struct net_device *netdev, struct ipoib_stat_walk *walk)
{
	struct ipoib_dev *priv = netdev_priv(netdev);
	struct ipoib_cm_counts counts = ipoib_cm_count(priv);
	struct rtnl_link_stats64 link = {};
	u64 queries, bulk_queries;
	char prefix[16];
	unsigned int i;

	ipoib_stats_get64(netdev, &link);
	ipoib_stat_traffic(walk, "", ipoib_stats_channels(priv, 0, priv->max_channels));
	ipoib_stat(walk, "", "tx_errors", link.tx_errors);
	ipoib_stat(walk, "", "rx_dropped", link.rx_dropped);
	ipoib_stat(walk, "", "tx_dropped", link.tx_dropped);
	ipoib_stat(walk, "", "multicast", link.multicast);

	ipoib_stat_traffic(walk, "rc_", ipoib_stats_rc(priv));
	ipoib_stat_traffic(walk, "ud_", ipoib_stats_ud(priv));
	for (i = 0; i < IPOIB_NR_COUNTERS; i++)
		if (i != IPOIB_RX_MULTICAST)
			ipoib_stat(walk, "", ipoib_counter_names[i], ipoib_stats_counter(priv, i));

	ipoib_paths_stats(priv->port, &queries, &bulk_queries);
	ipoib_stat(walk, "", "path_queries", queries);
	ipoib_stat(walk, "", "path_table_queries", bulk_queries);

	ipoib_stat(walk, "", "peers", ipoib_peers_count(priv));
	ipoib_stat(walk, "", "rc_opened", counts.opened);
	ipoib_stat(walk, "", "rc_accepted", counts.accepted);
	ipoib_stat(walk, "", "rc_extended", counts.extended);
	ipoib_stat(walk, "", "rx_posted_bytes", ipoib_recvq_posted_bytes(priv));

	for (i = 0; i < priv->nr_channels; i++) {
		snprintf(prefix, sizeof(prefix), "ch%u_", i);
		ipoib_stat_traffic(walk, prefix, ipoib_stats_channels(priv, i, i + 1));
	}
}

static int ipoib_get_sset_count(struct net_device *netdev, int set)
{
	struct ipoib_stat_walk walk = {};

	if (set != ETH_SS_STATS)
		return -EOPNOTSUPP;
	ipoib_walk_stats(netdev, &walk);
	return walk.count;
}

static void ipoib_get_strings(struct net_device *netdev, u32 set, u8 *names)
{
	struct ipoib_stat_walk walk = { .names = names };

	if (set == ETH_SS_STATS)
		ipoib_walk_stats(netdev, &walk);
}

static void ipoib_get_ethtool_stats(struct net_device *netdev, struct ethtool_stats *stats,
				    u64 *values)
{
	struct ipoib_stat_walk walk = { .values = values };

	ipoib_walk_stats(netdev, &walk);
}

static const struct ethtool_ops ipoib_ethtool_ops = {
	.supported_coalesce_params = ETHTOOL_COALESCE_RX_USECS | ETHTOOL_COALESCE_RX_MAX_FRAMES,
	.get_drvinfo		= ipoib_get_drvinfo,
	.get_link		= ethtool_op_get_link,
	.get_link_ext_state	= ipoib_get_link_ext_state,
	.get_link_ksettings	= ipoib_get_link_ksettings,
	.get_ts_info		= ethtool_op_get_ts_info,
	.get_coalesce		= ipoib_get_coalesce,
	.set_coalesce		= ipoib_set_coalesce,
	.get_ringparam		= ipoib_get_ringparam,
	.set_ringparam		= ipoib_set_ringparam,
	.get_channels		= ipoib_get_channels,
	.set_channels		= ipoib_set_channels,
	.get_sset_count		= ipoib_get_sset_count,
	.get_strings		= ipoib_get_strings,
	.get_ethtool_stats	= ipoib_get_ethtool_stats,
};

#ifdef HAVE_NETDEV_STAT_OPS
static void ipoib_get_rx_queue_stats(struct net_device *netdev, int queue,
				     struct netdev_queue_stats_rx *stats)
{
	struct ipoib_traffic traffic = ipoib_stats_channels(netdev_priv(netdev), queue, queue + 1);

	stats->packets = traffic.rx_packets;
	stats->bytes = traffic.rx_bytes;
}

static void ipoib_get_tx_queue_stats(struct net_device *netdev, int queue,
				     struct netdev_queue_stats_tx *stats)
{
	struct ipoib_traffic traffic = ipoib_stats_channels(netdev_priv(netdev), queue, queue + 1);

	stats->packets = traffic.tx_packets;
	stats->bytes = traffic.tx_bytes;
}

/* The base statistics are the traffic of channels that are no longer in use. */
static void ipoib_get_base_stats(struct net_device *netdev, struct netdev_queue_stats_rx *rx,
				 struct netdev_queue_stats_tx *tx)
{
	struct ipoib_dev *priv = netdev_priv(netdev);
	struct ipoib_traffic rest = ipoib_stats_channels(priv, priv->nr_channels,
							 priv->max_channels);

	rx->packets = rest.rx_packets;
	rx->bytes = rest.rx_bytes;
	tx->packets = rest.tx_packets;
	tx->bytes = rest.tx_bytes;
}

static const struct netdev_stat_ops ipoib_stat_ops = {
	.get_queue_stats_rx	= ipoib_get_rx_queue_stats,
	.get_queue_stats_tx	= ipoib_get_tx_queue_stats,
	.get_base_stats		= ipoib_get_base_stats,
};
#endif

void ipoib_ethtool_setup(struct net_device *netdev)
{
	netdev->ethtool_ops = &ipoib_ethtool_ops;
#ifdef HAVE_NETDEV_STAT_OPS
	netdev->stat_ops = &ipoib_stat_ops;
#endif
}
