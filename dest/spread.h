/* SPDX-License-Identifier: GPL-2.0 */
/* Spreads flows over TX queues and lanes. */
#ifndef IPOIB_SPREAD_H
#define IPOIB_SPREAD_H

#include "ipoib.h"

int ipoib_flow_table_create(struct ipoib_dev *priv);
void ipoib_flow_table_destroy(struct ipoib_dev *priv);
u16 ipoib_select_queue(struct net_device *netdev, struct sk_buff *skb, struct net_device *sb_dev);
unsigned int ipoib_provider_lane_of(struct ipoib_dev *priv, struct sk_buff *skb,
				    unsigned int count);

/*
 * Returns the lane that @skb should use. The number of channels may have been lowered while
 * @skb waited, so its TX queue can be out of range.
 */
static inline unsigned int ipoib_lane_of(struct ipoib_dev *priv, struct sk_buff *skb)
{
	unsigned int queue = skb_get_queue_mapping(skb), count = READ_ONCE(priv->nr_channels);

	if (priv->provider)
		return ipoib_provider_lane_of(priv, skb, count);
	return likely(queue < count) ? queue : queue % count;
}

#endif
