/* SPDX-License-Identifier: GPL-2.0 */
/* Counters. They are per CPU, so counting shares no cache line. */
#ifndef IPOIB_STATS_H
#define IPOIB_STATS_H

#include "ipoib.h"

/* The order matters: ipoib_stats_add_to() adds up ranges of these. */
enum ipoib_counter {
	/* These add up to tx_dropped... */
	IPOIB_TX_MALFORMED,
	IPOIB_TX_BAD_ETHERTYPE,
	IPOIB_TX_LINK_DOWN,
	IPOIB_TX_NO_PATH,
	IPOIB_TX_NO_GROUP,
	IPOIB_TX_BACKLOG_FULL,
	IPOIB_TX_TABLE_FULL,
	IPOIB_TX_NO_MEMORY,
	/* ...and from here on to tx_errors as well. */
	IPOIB_TX_TOO_BIG,
	IPOIB_TX_DMA_FAILED,
	IPOIB_TX_POST_FAILED,
	IPOIB_TX_FAILED,

	/* These add up to rx_dropped... */
	IPOIB_RX_NO_MEMORY,
	/* ...and from here on to rx_errors as well. */
	IPOIB_RX_MALFORMED,
	IPOIB_RX_BAD_HEADER,
	IPOIB_RX_FAILED,

	IPOIB_RX_MULTICAST,
	IPOIB_RX_OWN_MULTICAST,
	IPOIB_RX_REFILL_FAILED,
	IPOIB_RX_SEGMENTED,
	IPOIB_TX_SEGMENTED,
	IPOIB_TX_FRAGMENTED,
	IPOIB_TX_STALLS,
	IPOIB_RC_CONNECTS,
	IPOIB_RC_ACCEPTS,
	IPOIB_RC_REJECTED,
	IPOIB_RC_REFUSED,
	IPOIB_RC_BAD_PRIVATE_DATA,
	IPOIB_RC_FAILED,
	IPOIB_RC_RETRY_EXCEEDED,
	IPOIB_RC_RNR_EXCEEDED,
	IPOIB_RC_PACED,
	IPOIB_RC_FALLBACKS,
	IPOIB_RC_EVICTED,
	IPOIB_RC_REAPED,
	IPOIB_UD_RESTARTS,
	IPOIB_DRAIN_TIMEOUTS,
	IPOIB_RC_PROMOTIONS,
	IPOIB_RC_DEMOTIONS,
	IPOIB_NR_COUNTERS
};

/* One CPU's counters for an interface. */
struct ipoib_stats {
	struct pcpu_sw_netstats ud;
	unsigned long counters[IPOIB_NR_COUNTERS];
	struct pcpu_sw_netstats rc[];	/* for each channel */
};

extern const char *const ipoib_counter_names[IPOIB_NR_COUNTERS];

/* ipoib_count_tx() and ipoib_count_rx() must be called with bottom halves off. */
static inline void ipoib_count_tx(struct pcpu_sw_netstats __percpu *traffic, u32 bytes)
{
	struct pcpu_sw_netstats *stats = this_cpu_ptr(traffic);

	u64_stats_update_begin(&stats->syncp);
	u64_stats_inc(&stats->tx_packets);
	u64_stats_add(&stats->tx_bytes, bytes);
	u64_stats_update_end(&stats->syncp);
}

static inline void ipoib_count_rx(struct pcpu_sw_netstats __percpu *traffic, u32 bytes)
{
	struct pcpu_sw_netstats *stats = this_cpu_ptr(traffic);

	u64_stats_update_begin(&stats->syncp);
	u64_stats_inc(&stats->rx_packets);
	u64_stats_add(&stats->rx_bytes, bytes);
	u64_stats_update_end(&stats->syncp);
}

/* Returns the counter for a packet that is dropped because adding its peer or group failed. */
static inline enum ipoib_counter ipoib_drop_reason(long err)
{
	if (err == -ENETDOWN)
		return IPOIB_TX_LINK_DOWN;
	return err == -ENOSPC ? IPOIB_TX_TABLE_FULL : IPOIB_TX_NO_MEMORY;
}

int ipoib_stats_create(struct ipoib_dev *priv);
void ipoib_stats_destroy(struct ipoib_dev *priv);

void ipoib_count(struct ipoib_dev *priv, enum ipoib_counter counter);
void ipoib_drop(struct ipoib_dev *priv, struct sk_buff *skb, enum ipoib_counter why);
void ipoib_drop_list(struct ipoib_dev *priv, struct sk_buff *list, enum ipoib_counter why);

u64 ipoib_stats_counter(struct ipoib_dev *priv, enum ipoib_counter counter);
void ipoib_stats_add_channels(struct ipoib_dev *priv, unsigned int first, unsigned int end,
			      struct rtnl_link_stats64 *sum);
void ipoib_stats_add_to(struct ipoib_dev *priv, struct rtnl_link_stats64 *stats);

#endif
