// SPDX-License-Identifier: GPL-2.0
/* Limits the memory of pending packets, for each destination and for the whole interface. */

#include "dest/pending.h"
#include "queue/sendq.h"

#define IPOIB_MAX_PENDING	SZ_64M

/* The sum over all peers and groups of an interface. */
struct ipoib_pending_total {
	atomic_t bytes;
};

int ipoib_pending_total_create(struct ipoib_dev *priv)
{
	priv->pending = kzalloc(sizeof(*priv->pending), GFP_KERNEL);
	return priv->pending ? 0 : -ENOMEM;
}

void ipoib_pending_total_destroy(struct ipoib_dev *priv)
{
	kfree(priv->pending);
}

void ipoib_pending_init(struct ipoib_pending *pending)
{
	__skb_queue_head_init(&pending->packets);
}

/* Queues @skb, or drops it at a limit. Returns true if the queue was empty before. */
bool ipoib_pending_add(struct ipoib_dev *priv, struct ipoib_pending *pending, struct sk_buff *skb)
{
	bool full = pending->bytes >= IPOIB_MAX_BACKLOG ||
		    atomic_read(&priv->pending->bytes) >= IPOIB_MAX_PENDING;
	bool first = ipoib_pending_empty(pending);

	/*
	 * The first packet is always queued, because it starts the path query or
	 * the join. Otherwise a few dead destinations could use up the interface's
	 * limit and keep all others from being resolved.
	 */
	if (full && !first) {
		ipoib_drop(priv, skb, IPOIB_TX_BACKLOG_FULL);
		return false;
	}

	if (first) {
		pending->since = jiffies;
		pending->orphaned = false;
	} else if (pending->orphaned) {
		skb_orphan(skb);
	}
	pending->bytes += skb->truesize;
	atomic_add(skb->truesize, &priv->pending->bytes);
	__skb_queue_tail(&pending->packets, skb);
	return first;
}

/* Moves all pending packets to the end of @list. */
void ipoib_pending_take(struct ipoib_dev *priv, struct ipoib_pending *pending,
			struct sk_buff_head *list)
{
	skb_queue_splice_tail_init(&pending->packets, list);
	atomic_sub(pending->bytes, &priv->pending->bytes);
	pending->bytes = 0;
}

void ipoib_pending_drop(struct ipoib_dev *priv, struct ipoib_pending *pending,
			enum ipoib_counter why)
{
	struct sk_buff_head list;
	struct sk_buff *skb;

	__skb_queue_head_init(&list);
	ipoib_pending_take(priv, pending, &list);
	while ((skb = __skb_dequeue(&list)))
		ipoib_drop(priv, skb, why);
}

/*
 * Orphans the packets once they have waited for IPOIB_ORPHAN_DELAY, so that one
 * dead destination cannot block a socket that also sends to others. Returns true
 * if it is too early for that, and the caller must call again later.
 */
bool ipoib_pending_age(struct ipoib_pending *pending)
{
	struct sk_buff *skb;

	if (ipoib_pending_empty(pending) || pending->orphaned)
		return false;
	if (time_before(jiffies, pending->since + IPOIB_ORPHAN_DELAY))
		return true;

	skb_queue_walk(&pending->packets, skb)
		skb_orphan(skb);
	pending->orphaned = true;
	return false;
}
