// SPDX-License-Identifier: GPL-2.0
/* Names the counters and adds them up. */

#include "common/stats.h"

const char *const ipoib_counter_names[IPOIB_NR_COUNTERS] = {
	[IPOIB_TX_MALFORMED]		= "tx_malformed",
	[IPOIB_TX_BAD_ETHERTYPE]	= "tx_bad_ethertype",
	[IPOIB_TX_LINK_DOWN]		= "tx_link_down",
	[IPOIB_TX_NO_PATH]		= "tx_no_path",
	[IPOIB_TX_NO_GROUP]		= "tx_no_group",
	[IPOIB_TX_BACKLOG_FULL]		= "tx_backlog_full",
	[IPOIB_TX_TABLE_FULL]		= "tx_table_full",
	[IPOIB_TX_NO_MEMORY]		= "tx_no_memory",
	[IPOIB_TX_TOO_BIG]		= "tx_too_big",
	[IPOIB_TX_DMA_FAILED]		= "tx_dma_failed",
	[IPOIB_TX_POST_FAILED]		= "tx_post_failed",
	[IPOIB_TX_FAILED]		= "tx_failed",
	[IPOIB_RX_NO_MEMORY]		= "rx_no_memory",
	[IPOIB_RX_MALFORMED]		= "rx_malformed",
	[IPOIB_RX_BAD_HEADER]		= "rx_bad_header",
	[IPOIB_RX_FAILED]		= "rx_failed",
	[IPOIB_RX_MULTICAST]		= "multicast",
	[IPOIB_RX_OWN_MULTICAST]	= "rx_own_multicast",
	[IPOIB_RX_REFILL_FAILED]	= "rx_refill_failed",
	[IPOIB_RX_SEGMENTED]		= "rx_segmented",
	[IPOIB_TX_SEGMENTED]		= "tx_segmented",
	[IPOIB_TX_FRAGMENTED]		= "tx_fragmented",
	[IPOIB_TX_STALLS]		= "tx_stalls",
	[IPOIB_RC_CONNECTS]		= "rc_connects",
	[IPOIB_RC_ACCEPTS]		= "rc_accepts",
	[IPOIB_RC_REJECTED]		= "rc_rejected",
	[IPOIB_RC_REFUSED]		= "rc_refused",
	[IPOIB_RC_BAD_PRIVATE_DATA]	= "rc_bad_private_data",
	[IPOIB_RC_FAILED]		= "rc_failed",
	[IPOIB_RC_RETRY_EXCEEDED]	= "rc_retry_exceeded",
	[IPOIB_RC_RNR_EXCEEDED]		= "rc_rnr_exceeded",
	[IPOIB_RC_PACED]		= "rc_paced",
	[IPOIB_RC_FALLBACKS]		= "rc_fallbacks",
	[IPOIB_RC_EVICTED]		= "rc_evicted",
	[IPOIB_RC_REAPED]		= "rc_reaped",
	[IPOIB_UD_RESTARTS]		= "ud_restarts",
	[IPOIB_DRAIN_TIMEOUTS]		= "drain_timeouts",
	[IPOIB_RC_PROMOTIONS]		= "rc_promotions",
	[IPOIB_RC_DEMOTIONS]		= "rc_demotions",
};

int ipoib_stats_create(struct ipoib_dev *priv)
{
	size_t size = sizeof(struct ipoib_stats) +
		      priv->max_channels * sizeof(struct pcpu_sw_netstats);
	unsigned int cpu, i;

	priv->stats = __alloc_percpu(size, __alignof__(struct ipoib_stats));
	if (!priv->stats)
		return -ENOMEM;

	for_each_possible_cpu(cpu) {
		struct ipoib_stats *stats = per_cpu_ptr(priv->stats, cpu);

		u64_stats_init(&stats->ud.syncp);
		for (i = 0; i < priv->max_channels; i++)
			u64_stats_init(&stats->rc[i].syncp);
	}
	return 0;
}

void ipoib_stats_destroy(struct ipoib_dev *priv)
{
	free_percpu(priv->stats);
}

/* Adds one to @counter. It may be called in any context. */
void ipoib_count(struct ipoib_dev *priv, enum ipoib_counter counter)
{
	this_cpu_inc(priv->stats->counters[counter]);
}

void ipoib_drop(struct ipoib_dev *priv, struct sk_buff *skb, enum ipoib_counter why)
{
	ipoib_count(priv, why);
	dev_kfree_skb_any(skb);
}

void ipoib_drop_list(struct ipoib_dev *priv, struct sk_buff *list, enum ipoib_counter why)
{
	struct sk_buff *skb, *next;

	skb_list_walk_safe(list, skb, next) {
		skb_mark_not_on_list(skb);
		ipoib_drop(priv, skb, why);
	}
}

u64 ipoib_stats_counter(struct ipoib_dev *priv, enum ipoib_counter counter)
{
	unsigned int cpu;
	u64 sum = 0;

	for_each_possible_cpu(cpu)
		sum += READ_ONCE(per_cpu_ptr(priv->stats, cpu)->counters[counter]);
	return sum;
}

static u64 ipoib_stats_sum(struct ipoib_dev *priv, enum ipoib_counter first,
			   enum ipoib_counter last)
{
	u64 sum = 0;

	for (; first <= last; first++)
		sum += ipoib_stats_counter(priv, first);
	return sum;
}

/* Adds the traffic of channels @first to @end - 1 to @sum. UD counts as part of channel 0. */
void ipoib_stats_add_channels(struct ipoib_dev *priv, unsigned int first, unsigned int end,
			      struct rtnl_link_stats64 *sum)
{
	if (!first)
		dev_fetch_sw_netstats(sum, &priv->stats->ud);
	for (; first < end; first++)
		dev_fetch_sw_netstats(sum, &priv->stats->rc[first]);
}

/*
 * Adds the driver's counters for @priv to @stats. They leave out the traffic of enhanced
 * datagrams, which the provider carries.
 */
void ipoib_stats_add_to(struct ipoib_dev *priv, struct rtnl_link_stats64 *stats)
{
	ipoib_stats_add_channels(priv, 0, priv->max_channels, stats);
	stats->tx_dropped += ipoib_stats_sum(priv, IPOIB_TX_MALFORMED, IPOIB_TX_FAILED);
	stats->tx_errors += ipoib_stats_sum(priv, IPOIB_TX_TOO_BIG, IPOIB_TX_FAILED);
	stats->rx_dropped += ipoib_stats_sum(priv, IPOIB_RX_NO_MEMORY, IPOIB_RX_FAILED);
	stats->rx_errors += ipoib_stats_sum(priv, IPOIB_RX_MALFORMED, IPOIB_RX_FAILED);
	stats->multicast += ipoib_stats_counter(priv, IPOIB_RX_MULTICAST);
}
