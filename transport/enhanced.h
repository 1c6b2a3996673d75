/* SPDX-License-Identifier: GPL-2.0 */
/* Enhanced datagrams, which the provider sends and receives on queues of its own. */
#ifndef IPOIB_ENHANCED_H
#define IPOIB_ENHANCED_H

#include "queue/txq.h"

int ipoib_enhanced_create(struct ipoib_dev *priv);
void ipoib_enhanced_destroy(struct ipoib_dev *priv);
void ipoib_enhanced_up(struct ipoib_dev *priv);
void ipoib_enhanced_down(struct ipoib_dev *priv);
int ipoib_enhanced_change_mtu(struct ipoib_dev *priv, unsigned int mtu);

void ipoib_enhanced_xmit(struct ipoib_dev *priv, struct sk_buff *skb, struct ipoib_dest dest,
			 bool more);
void ipoib_enhanced_queue(struct ipoib_dev *priv, struct sk_buff *skb, struct ipoib_dest dest);
void ipoib_enhanced_flush(struct ipoib_dev *priv, unsigned int queue);

/* Whether ipoib_enhanced_flush() must end the batch. */
static inline bool ipoib_enhanced_waiting(const struct ipoib_txq *txq)
{
	return txq->last || !skb_queue_empty_lockless(&txq->held);
}

#endif
