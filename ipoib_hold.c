// SPDX-License-Identifier: GPL-2.0
/* Bounds held packets, for each destination and for the interface. */

#include "ipoib_hold.h"
#include "ipoib_sendq.h"

#define IPOIB_MAX_HELD	SZ_64M

void ipoib_hold_init(struct ipoib_hold *hold)
{
	__skb_queue_head_init(&hold->packets);
}

/* Consumes @skb. Returns whether it is the first to wait. */
bool ipoib_hold_add(struct ipoib_dev *priv, struct ipoib_hold *hold, struct sk_buff *skb)
{
	bool first = ipoib_hold_empty(hold);

	/* Others cannot keep a destination from ever being asked for. */
	if (!first && (hold->bytes >= IPOIB_MAX_BACKLOG ||
		       atomic_read(&priv->held_bytes) >= IPOIB_MAX_HELD)) {
		ipoib_drop(priv, skb, IPOIB_TX_BACKLOG_FULL);
		return false;
	}

	if (first) {
		hold->since = jiffies;
		hold->orphaned = false;
	} else if (hold->orphaned) {
		skb_orphan(skb);
	}
	hold->bytes += skb->truesize;
	atomic_add(skb->truesize, &priv->held_bytes);
	__skb_queue_tail(&hold->packets, skb);
	return first;
}

/* Appends all packets to @list. */
void ipoib_hold_take(struct ipoib_dev *priv, struct ipoib_hold *hold, struct sk_buff_head *list)
{
	skb_queue_splice_tail_init(&hold->packets, list);
	atomic_sub(hold->bytes, &priv->held_bytes);
	hold->bytes = 0;
}

void ipoib_hold_drop(struct ipoib_dev *priv, struct ipoib_hold *hold, enum ipoib_counter why)
{
	struct sk_buff_head list;
	struct sk_buff *skb;

	__skb_queue_head_init(&list);
	ipoib_hold_take(priv, hold, &list);
	while ((skb = __skb_dequeue(&list)))
		ipoib_drop(priv, skb, why);
}

/*
 * Gives sockets their memory back once packets have waited long, as one socket
 * may talk to many. Returns true if that is still to come.
 */
bool ipoib_hold_age(struct ipoib_hold *hold)
{
	struct sk_buff *skb;

	if (ipoib_hold_empty(hold) || hold->orphaned)
		return false;
	if (time_before(jiffies, hold->since + IPOIB_ORPHAN_DELAY))
		return true;

	skb_queue_walk(&hold->packets, skb)
		skb_orphan(skb);
	hold->orphaned = true;
	return false;
}
