// SPDX-License-Identifier: GPL-2.0
/* The statistics of ethtool and of netdev netlink, with those of a provider behind ours. */

#include <linux/ethtool.h>
#include <net/netdev_queues.h>

#include "common/stats.h"
#include "control/control.h"
#include "dest/peer.h"
#include "ipoib_cm.h"
#include "queue/recvq.h"
#include "sa/path.h"
#include "transport/provider.h"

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
			       const struct rtnl_link_stats64 *traffic)
{
	ipoib_stat(walk, prefix, "rx_packets", traffic->rx_packets);
	ipoib_stat(walk, prefix, "tx_packets", traffic->tx_packets);
	ipoib_stat(walk, prefix, "rx_bytes", traffic->rx_bytes);
	ipoib_stat(walk, prefix, "tx_bytes", traffic->tx_bytes);
}

static void ipoib_walk_stats(struct net_device *netdev, struct ipoib_stat_walk *walk)
{
	struct ipoib_dev *priv = ipoib_priv(netdev);
	struct ipoib_cm_counts counts = ipoib_cm_count(priv);
	struct rtnl_link_stats64 link, ud, part = {};
	u64 queries, bulk_queries;
	char prefix[16];
	unsigned int i;

	ipoib_provider_stats(priv, &link);
	ud = link;
	dev_fetch_sw_netstats(&ud, &priv->stats->ud);
	ipoib_stats_add_to(priv, &link);

	ipoib_stat_traffic(walk, "", &link);
	ipoib_stat(walk, "", "tx_errors", link.tx_errors);
	ipoib_stat(walk, "", "rx_dropped", link.rx_dropped);
	ipoib_stat(walk, "", "tx_dropped", link.tx_dropped);
	ipoib_stat(walk, "", "multicast", link.multicast);

	for (i = 0; i < priv->max_channels; i++)
		dev_fetch_sw_netstats(&part, &priv->stats->rc[i]);
	ipoib_stat_traffic(walk, "rc_", &part);
	ipoib_stat_traffic(walk, "ud_", &ud);
	for (i = 0; i < IPOIB_NR_COUNTERS; i++)
		if (i != IPOIB_RX_MULTICAST)
			ipoib_stat(walk, "", ipoib_counter_names[i], ipoib_stats_counter(priv, i));

	ipoib_paths_stats(priv->port, &queries, &bulk_queries);
	ipoib_stat(walk, "", "path_queries", queries);
	ipoib_stat(walk, "", "path_table_queries", bulk_queries);

	ipoib_stat(walk, "", "peers", ipoib_peers_count(priv));
	ipoib_stat(walk, "", "peers_fallback", walk->values ? ipoib_peers_count_fallback(priv) : 0);
	ipoib_stat(walk, "", "rc_opened", counts.opened);
	ipoib_stat(walk, "", "rc_accepted", counts.accepted);
	ipoib_stat(walk, "", "rc_extended", counts.extended);
	ipoib_stat(walk, "", "rx_posted_bytes", ipoib_recvq_posted_bytes(priv));

	for (i = 0; i < priv->nr_channels; i++) {
		snprintf(prefix, sizeof(prefix), "ch%u_", i);
		memset(&part, 0, sizeof(part));
		ipoib_stats_add_channels(priv, i, i + 1, &part);
		ipoib_stat_traffic(walk, prefix, &part);
	}
}

static int ipoib_provider_stat_count(struct ipoib_dev *priv)
{
	if (!ipoib_provider_ethtool(priv)->get_sset_count)
		return 0;
	return max(priv->provider->ethtool_ops->get_sset_count(priv->netdev, ETH_SS_STATS), 0);
}

int ipoib_get_sset_count(struct net_device *netdev, int set)
{
	struct ipoib_stat_walk walk = {};

	if (set != ETH_SS_STATS)
		return -EOPNOTSUPP;
	ipoib_walk_stats(netdev, &walk);
	return walk.count + ipoib_provider_stat_count(ipoib_priv(netdev));
}

/*
 * Prefixes @name, the name of a provider's statistic, with "enhanced_" if it equals one of the
 * @count names in @ours.
 */
static void ipoib_make_name_unique(u8 *name, const u8 *ours, unsigned int count)
{
	for (; count; count--, ours += ETH_GSTRING_LEN) {
		if (!strncmp(name, ours, ETH_GSTRING_LEN)) {
			ethtool_sprintf(&name, "enhanced_%s", ours);
			return;
		}
	}
}

void ipoib_get_strings(struct net_device *netdev, u32 set, u8 *names)
{
	struct ipoib_stat_walk walk = { .names = names };
	struct ipoib_dev *priv = ipoib_priv(netdev);
	int i, count = ipoib_provider_stat_count(priv);

	if (set != ETH_SS_STATS)
		return;
	ipoib_walk_stats(netdev, &walk);

	if (count)
		priv->provider->ethtool_ops->get_strings(netdev, set, walk.names);
	for (i = 0; i < count; i++)
		ipoib_make_name_unique(walk.names + i * ETH_GSTRING_LEN, names, walk.count);
}

void ipoib_get_ethtool_stats(struct net_device *netdev, struct ethtool_stats *stats, u64 *values)
{
	struct ipoib_stat_walk walk = { .values = values };
	struct ipoib_dev *priv = ipoib_priv(netdev);

	ipoib_walk_stats(netdev, &walk);
	if (ipoib_provider_stat_count(priv))
		priv->provider->ethtool_ops->get_ethtool_stats(netdev, stats, values + walk.count);
}

#ifdef HAVE_NETDEV_STAT_OPS
/*
 * Adds the traffic of channel number @queue to @sum. A provider may have more queues than we
 * have channels. Nothing is added for a @queue that has no channel.
 */
static void ipoib_add_queue_traffic(struct net_device *netdev, unsigned int queue,
				    struct rtnl_link_stats64 *sum)
{
	struct ipoib_dev *priv = ipoib_priv(netdev);

	ipoib_stats_add_channels(priv, queue, min(queue + 1, priv->nr_channels), sum);
}

static void ipoib_get_rx_queue_stats(struct net_device *netdev, int queue,
				     struct netdev_queue_stats_rx *stats)
{
	struct rtnl_link_stats64 traffic = {};

	ipoib_add_queue_traffic(netdev, queue, &traffic);
	stats->packets = traffic.rx_packets;
	stats->bytes = traffic.rx_bytes;
}

static void ipoib_get_tx_queue_stats(struct net_device *netdev, int queue,
				     struct netdev_queue_stats_tx *stats)
{
	struct rtnl_link_stats64 traffic = {};

	ipoib_add_queue_traffic(netdev, queue, &traffic);
	stats->packets = traffic.tx_packets;
	stats->bytes = traffic.tx_bytes;
}

/*
 * The base statistics are the traffic of channels that are no longer in use, and the
 * enhanced datagrams, for which the provider gives us only a sum.
 */
static void ipoib_get_base_stats(struct net_device *netdev, struct netdev_queue_stats_rx *rx,
				 struct netdev_queue_stats_tx *tx)
{
	struct ipoib_dev *priv = ipoib_priv(netdev);
	struct rtnl_link_stats64 rest;

	ipoib_provider_stats(priv, &rest);
	ipoib_stats_add_channels(priv, priv->nr_channels, priv->max_channels, &rest);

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

void ipoib_queue_stats_setup(struct net_device *netdev)
{
#ifdef HAVE_NETDEV_STAT_OPS
	netdev->stat_ops = &ipoib_stat_ops;
#endif
}
