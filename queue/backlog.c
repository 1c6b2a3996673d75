// SPDX-License-Identifier: GPL-2.0
/* A FIFO in which each datagram remembers its destination. */

#include "queue/backlog.h"

static struct ipoib_dest *ipoib_skb_dest(struct sk_buff *skb)
{
	BUILD_BUG_ON(sizeof(struct ipoib_dest) > sizeof(skb->cb));
	return (struct ipoib_dest *)skb->cb;
}

void ipoib_backlog_init(struct ipoib_backlog *backlog)
{
	__skb_queue_head_init(&backlog->packets);
}

/* Takes a reference to the address handle of @dest, if it has one. */
void ipoib_backlog_add(struct ipoib_backlog *backlog, struct sk_buff *skb, struct ipoib_dest dest)
{
	if (dest.ah)
		ipoib_ah_get(dest.ah);
	*ipoib_skb_dest(skb) = dest;
	backlog->bytes += skb->truesize;
	__skb_queue_tail(&backlog->packets, skb);
}

/* Returns the oldest packet, or NULL. The caller must put @dest->ah. */
struct sk_buff *ipoib_backlog_take(struct ipoib_backlog *backlog, struct ipoib_dest *dest)
{
	struct sk_buff *skb = __skb_dequeue(&backlog->packets);

	if (skb) {
		*dest = *ipoib_skb_dest(skb);
		backlog->bytes -= skb->truesize;
	}
	return skb;
}

/* Stops charging the packets to their sockets. */
void ipoib_backlog_orphan(struct ipoib_backlog *backlog)
{
	struct sk_buff *skb;

	skb_queue_walk(&backlog->packets, skb)
		skb_orphan(skb);
}
