/* SPDX-License-Identifier: GPL-2.0 */
/* Packets that wait, in order, for a path, a connection or a group. */
#ifndef IPOIB_PENDING_H
#define IPOIB_PENDING_H

#include "common/stats.h"

/**
 * struct ipoib_pending - the packets that wait for one peer or group
 * @packets: the queue, oldest first
 * @bytes: the sum of their truesize
 * @since: when the oldest was queued, in jiffies
 * @orphaned: they have waited so long that their sockets are no longer charged
 *
 * The lock of the peer, or of the multicast table, protects it.
 */
struct ipoib_pending {
	struct sk_buff_head packets;
	unsigned int bytes;
	unsigned long since;
	bool orphaned;
};

void ipoib_pending_init(struct ipoib_pending *pending);
bool ipoib_pending_add(struct ipoib_dev *priv, struct ipoib_pending *pending, struct sk_buff *skb);
void ipoib_pending_take(struct ipoib_dev *priv, struct ipoib_pending *pending,
			struct sk_buff_head *list);
void ipoib_pending_drop(struct ipoib_dev *priv, struct ipoib_pending *pending,
			enum ipoib_counter why);
bool ipoib_pending_age(struct ipoib_pending *pending);

static inline bool ipoib_pending_empty(const struct ipoib_pending *pending)
{
	return skb_queue_empty(&pending->packets);
}

#endif
