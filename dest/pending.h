/* SPDX-License-Identifier: GPL-2.0 */
/* Packets that wait, in order, for a path, a connection or a group. */
#ifndef IPOIB_PENDING_H
#define IPOIB_PENDING_H

#include "common/stats.h"

/**
 * struct ipoib_pending - the packets that wait for one peer or group
 * @packets: the queue, oldest first
 * @bytes: the sum of their truesize
 * @charge: the part of @bytes which is charged to max_send_buffer
 * @since: when the oldest was queued, in jiffies
 * @stalled: the oldest has waited for IPOIB_STALL_TIME
 *
 * The lock of the peer, or of the multicast table, protects this struct.
 */
struct ipoib_pending {
	struct sk_buff_head packets;
	unsigned int bytes;
	unsigned int charge;
	unsigned long since;
	bool stalled;
};

void ipoib_pending_init(struct ipoib_pending *pending);
bool ipoib_pending_add(struct ipoib_dev *priv, struct ipoib_pending *pending, struct sk_buff *skb);
void ipoib_pending_take(struct ipoib_dev *priv, struct ipoib_pending *pending,
			struct sk_buff_head *list);
void ipoib_pending_drop(struct ipoib_dev *priv, struct ipoib_pending *pending,
			enum ipoib_counter why);
bool ipoib_pending_age(struct ipoib_dev *priv, struct ipoib_pending *pending);

static inline bool ipoib_pending_empty(const struct ipoib_pending *pending)
{
	return skb_queue_empty(&pending->packets);
}

#endif
