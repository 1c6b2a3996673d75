// SPDX-License-Identifier: GPL-2.0
/* Limits the memory of pending packets, for each destination and for the whole interface. */

#include "common/limit.h"
#include "dest/pending.h"
#include "queue/backlog.h"
#include "queue/send_memory.h"
#include "queue/send_progress.h"

#define IPOIB_SMALL_TRUESIZE	SZ_4K

void ipoib_pending_init(struct ipoib_pending *pending)
{
	__skb_queue_head_init(&pending->packets);
}

/*
 * How much of the interface's budget @skb must leave free. A destination's first
 * packet starts its path query or join, so dead destinations must not keep it out.
 * The last of the budget is for small first packets, such as an ARP reply or a SYN.
 */
static long ipoib_pending_reserve(const struct ipoib_budget *budget, const struct sk_buff *skb,
				  bool first)
{
	if (!first)
		return budget->limit / 2;
	return skb->truesize > IPOIB_SMALL_TRUESIZE ? budget->limit / 4 : 0;
}

static bool ipoib_pending_charge(struct ipoib_dev *priv, const struct sk_buff *skb, bool first)
{
	struct ipoib_budget *budget = &priv->send_memory->pending;

	if (ipoib_budget_charge(budget, skb->truesize, ipoib_pending_reserve(budget, skb, first)))
		return true;
	ipoib_limit_reached(priv, IPOIB_LIMIT_SEND_MEMORY);
	return false;
}

/*
 * Queues @skb, or drops it at a limit. Returns true if the queue was empty before,
 * even if @skb was dropped: the caller should resolve the destination in any case.
 */
bool ipoib_pending_add(struct ipoib_dev *priv, struct ipoib_pending *pending, struct sk_buff *skb)
{
	bool first = ipoib_pending_empty(pending);

	if (pending->bytes >= IPOIB_MAX_SILENT_BYTES || !ipoib_pending_charge(priv, skb, first)) {
		ipoib_drop(priv, skb, IPOIB_TX_BACKLOG_FULL);
		return first;
	}

	/* The hash comes from the socket, which an orphaned packet no longer has. */
	ipoib_backlog_set_hash(skb);
	if (first) {
		pending->since = jiffies;
		pending->orphaned = false;
	} else if (pending->orphaned) {
		skb_orphan(skb);
	}
	pending->bytes += skb->truesize;
	__skb_queue_tail(&pending->packets, skb);
	return first;
}

/* Moves all pending packets to the end of @list. */
void ipoib_pending_take(struct ipoib_dev *priv, struct ipoib_pending *pending,
			struct sk_buff_head *list)
{
	skb_queue_splice_tail_init(&pending->packets, list);
	ipoib_budget_refund(&priv->send_memory->pending, pending->bytes);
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
