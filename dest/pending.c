// SPDX-License-Identifier: GPL-2.0
/* Pending packets are charged to their socket or to max_send_buffer, as in a backlog. */

#include "dest/pending.h"
#include "queue/backlog.h"

void ipoib_pending_init(struct ipoib_pending *pending)
{
	__skb_queue_head_init(&pending->packets);
}

/*
 * Queues @skb, or drops it if ipoib_send_charge() finds no room for it. Returns true if
 * @pending was empty before, even if @skb was dropped: the caller should resolve the
 * destination in any case.
 */
bool ipoib_pending_add(struct ipoib_dev *priv, struct ipoib_pending *pending, struct sk_buff *skb)
{
	bool first = ipoib_pending_empty(pending);
	int charge;

	if (first) {
		pending->since = jiffies;
		pending->stalled = false;
	}

	/* Set the backlog's flow hash now: it may need the socket, which orphaning takes away. */
	ipoib_backlog_set_hash(skb);
	charge = ipoib_send_charge(priv, skb, pending->stalled ? pending->bytes : pending->charge,
				   pending->stalled);
	if (charge < 0)
		return first;

	pending->charge += charge;
	pending->bytes += skb->truesize;
	__skb_queue_tail(&pending->packets, skb);
	return first;
}

/* Moves all pending packets to the end of @list. */
void ipoib_pending_take(struct ipoib_dev *priv, struct ipoib_pending *pending,
			struct sk_buff_head *list)
{
	skb_queue_splice_tail_init(&pending->packets, list);
	ipoib_send_refund(priv, pending->charge);
	pending->charge = 0;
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
 * Orphans the packets, except those of local TCP, once they have waited for
 * IPOIB_STALL_TIME, so that one dead destination cannot block a socket that also sends to
 * others. Returns true if it is too early for that, and the caller must call again later.
 */
bool ipoib_pending_age(struct ipoib_dev *priv, struct ipoib_pending *pending)
{
	struct sk_buff *skb, *next;

	if (ipoib_pending_empty(pending) || pending->stalled)
		return false;
	if (time_before(jiffies, pending->since + IPOIB_STALL_TIME))
		return true;

	skb_queue_walk_safe(&pending->packets, skb, next) {
		if (ipoib_is_local_tcp(skb))
			continue;
		pending->charge += ipoib_send_orphan(priv, skb);
		/*
		 * If the send budget had too little room to orphan the packet, drop it. Otherwise
		 * it would block its socket until the SA answers, which may take minutes.
		 */
		if (ipoib_socket_pays(skb)) {
			__skb_unlink(skb, &pending->packets);
			pending->bytes -= skb->truesize;
			ipoib_drop(priv, skb, IPOIB_TX_BACKLOG_FULL);
		}
	}
	pending->stalled = true;
	return false;
}
