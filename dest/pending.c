// SPDX-License-Identifier: GPL-2.0
/* Bounds held packets, for each destination and for the interface. */

#include "dest/pending.h"
#include "queue/sendq.h"

#define IPOIB_MAX_PENDING	SZ_64M

/* What all destinations of an interface have pending */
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

/* Consumes @skb. Returns whether it is the first to wait. */
bool ipoib_pending_add(struct ipoib_dev *priv, struct ipoib_pending *pending, struct sk_buff *skb)
{
	bool first = ipoib_pending_empty(pending);

	/* Others cannot keep a destination from ever being asked for. */
	if (!first && (pending->bytes >= IPOIB_MAX_BACKLOG ||
		       atomic_read(&priv->pending->bytes) >= IPOIB_MAX_PENDING)) {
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

/* Appends all packets to @list. */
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
 * Gives sockets their memory back once packets have waited long, as one socket
 * may talk to many. Returns true if that is still to come.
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
