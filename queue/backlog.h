/* SPDX-License-Identifier: GPL-2.0 */
/* The packets of a send queue that wait for room in its ring. That queue's lock protects them. */
#ifndef IPOIB_BACKLOG_H
#define IPOIB_BACKLOG_H

#include <net/codel.h>

#include "packet/fit.h"
#include "queue/ah.h"
#include "queue/send_memory.h"

/* The waiting packets that share a hash. A flow exists only while it has packets. */
struct ipoib_flow {
	struct rb_node node;
	struct list_head link;		/* in one of the backlog's two lists */
	struct sk_buff_head packets;
	u32 hash;
	u32 bytes;			/* their truesize */
	int deficit;			/* what the flow may still send in this round */
	struct codel_vars codel;
};

struct ipoib_backlog {
	struct ipoib_dev *priv;
	const struct ipoib_tx_caps *caps;	/* of the send queue */
	struct rb_root flows;		/* by hash */
	struct list_head new_flows;	/* in their first round */
	struct list_head old_flows;
	u32 new_lead;			/* how many bytes the new flows are ahead of the old */
	u32 packets;
	u32 bytes;			/* their truesize */
	u32 epoch;			/* counts the calls of ipoib_backlog_mark() */
	u32 before_mark;		/* the packets that are older than the last mark */
	struct ipoib_flow first;	/* so that one flow needs no allocation */
};

/* A packet, with what the caller now holds for it: a reference to @dest.ah, and the @charge. */
struct ipoib_outgoing {
	struct sk_buff *skb;
	struct ipoib_dest dest;
	u32 charge;
};

void ipoib_backlog_init(struct ipoib_backlog *backlog, struct ipoib_dev *priv,
			const struct ipoib_tx_caps *caps);
void ipoib_backlog_add(struct ipoib_backlog *backlog, struct sk_buff *list, struct ipoib_dest dest,
		       bool stalled, bool running);
bool ipoib_backlog_take(struct ipoib_backlog *backlog, struct ipoib_outgoing *out);
void ipoib_backlog_flush(struct ipoib_backlog *backlog, struct sk_buff_head *unsent);
void ipoib_backlog_orphan(struct ipoib_backlog *backlog);

/*
 * Sets the hash by which the backlog tells flows apart. TCP picks a new skb hash at each
 * retransmission time-out. Its later packets would then form a new flow, and overtake those
 * that still wait. So for TCP we use the socket's sk_hash, which does not change.
 */
static inline void ipoib_backlog_set_hash(struct sk_buff *skb)
{
	if (ipoib_has_tcp_socket(skb) && skb->sk->sk_hash)
		skb_set_hash(skb, skb->sk->sk_hash, PKT_HASH_TYPE_L4);
	else
		skb_get_hash(skb);
}

/*
 * A fence must follow all packets that are queued now. They are spread over many flows,
 * with no common tail to put the fence behind, so this counts them in @backlog->before_mark
 * instead. The fence may be sent when that count has fallen to zero.
 */
static inline void ipoib_backlog_mark(struct ipoib_backlog *backlog)
{
	backlog->epoch++;
	backlog->before_mark = backlog->packets;
}

#endif
