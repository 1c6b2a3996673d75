// SPDX-License-Identifier: GPL-2.0
/*
 * A slow peer must not stop a TX queue that all peers share, so packets wait in the driver,
 * and the driver has to do fq_codel's job: flows are served in rounds, and a new one goes
 * first. Unlike fq_codel, we look a flow up by all 32 bits of its hash and not in a fixed
 * number of buckets. So a sparse flow does not share a queue with a bulk flow, even when
 * there are many bulk flows.
 *
 * A socket's buffer holds a local sender back. The sender of a packet without a
 * socket slows down only at a loss or an ECN mark, so CoDel manages such packets.
 */

#include "common/stats.h"
#include "queue/backlog.h"

/* This defines static functions, and relies on the headers above. */
#include <net/codel_impl.h>

/* A round gives each flow enough for the peer's GRO to find segments that it can merge. */
#define IPOIB_QUANTUM		SZ_16K
#define IPOIB_SMALL_FLOW	SZ_4K

struct ipoib_backlog_cb {
	struct ipoib_dest dest;
	u32 charge;
	u32 epoch;
	bool managed;
	codel_time_t enqueued_at;	/* if @managed */
};

/* What CoDel's callbacks work on */
struct ipoib_codel_context {
	struct ipoib_backlog *backlog;
	struct ipoib_flow *flow;
};

static struct ipoib_backlog_cb *ipoib_backlog_cb(const struct sk_buff *skb)
{
	BUILD_BUG_ON(sizeof(struct ipoib_backlog_cb) > sizeof(skb->cb));
	return (struct ipoib_backlog_cb *)skb->cb;
}

/* Returns the flow with @hash, which may be new and empty, or NULL if there is no memory. */
static struct ipoib_flow *ipoib_flow_get(struct ipoib_backlog *backlog, u32 hash)
{
	struct rb_node *parent = NULL, **place = &backlog->flows.rb_node;
	struct ipoib_flow *flow;

	while (*place) {
		parent = *place;
		flow = rb_entry(parent, struct ipoib_flow, node);
		if (flow->hash == hash)
			return flow;
		place = hash < flow->hash ? &parent->rb_left : &parent->rb_right;
	}

	flow = &backlog->first;
	if (!skb_queue_empty(&flow->packets))
		flow = kmalloc(sizeof(*flow), GFP_ATOMIC | __GFP_NOWARN);
	if (!flow)
		return NULL;

	flow->hash = hash;
	flow->bytes = 0;
	flow->deficit = IPOIB_QUANTUM;
	__skb_queue_head_init(&flow->packets);
	codel_vars_init(&flow->codel);
	list_add_tail(&flow->link, &backlog->new_flows);
	rb_link_node(&flow->node, parent, place);
	rb_insert_color(&flow->node, &backlog->flows);
	return flow;
}

/* Removes @flow from @backlog and frees it, if it has no packets left. */
static void ipoib_flow_put(struct ipoib_backlog *backlog, struct ipoib_flow *flow)
{
	if (!skb_queue_empty(&flow->packets))
		return;
	list_del(&flow->link);
	rb_erase(&flow->node, &backlog->flows);
	if (flow != &backlog->first)
		kfree(flow);
}

/* Accounts for a packet that has joined @flow. */
static void ipoib_flow_count(struct ipoib_backlog *backlog, struct ipoib_flow *flow,
			     struct sk_buff *skb, const struct ipoib_backlog_cb *cb)
{
	*ipoib_backlog_cb(skb) = *cb;
	if (cb->dest.ah)
		ipoib_ah_get(cb->dest.ah);
	flow->bytes += skb->truesize;
	backlog->packets++;
	backlog->before_mark += cb->epoch != backlog->epoch;
	WRITE_ONCE(backlog->bytes, backlog->bytes + skb->truesize);
}

static void ipoib_flow_enqueue(struct ipoib_backlog *backlog, struct ipoib_flow *flow,
			       struct sk_buff *skb, struct ipoib_dest dest, bool stalled,
			       bool managed)
{
	struct ipoib_backlog_cb cb = { .dest = dest, .epoch = backlog->epoch, .managed = managed };
	int charge;

	charge = ipoib_send_charge(backlog->priv, skb, stalled ? backlog->bytes : flow->bytes,
				   stalled);
	if (charge < 0)
		return;

	cb.charge = charge;
	if (cb.managed)
		cb.enqueued_at = codel_get_time();
	__skb_queue_tail(&flow->packets, skb);
	ipoib_flow_count(backlog, flow, skb, &cb);
}

static struct sk_buff *ipoib_flow_dequeue(struct ipoib_backlog *backlog, struct ipoib_flow *flow)
{
	struct sk_buff *skb = __skb_dequeue(&flow->packets);

	if (!skb)
		return NULL;
	flow->bytes -= skb->truesize;
	backlog->packets--;
	backlog->before_mark -= ipoib_backlog_cb(skb)->epoch != backlog->epoch;
	WRITE_ONCE(backlog->bytes, backlog->bytes - skb->truesize);
	return skb;
}

/**
 * ipoib_backlog_add() - queue packets, as far as memory allows
 * @backlog: the backlog
 * @list: packets of one flow, which are consumed either way
 * @dest: their destination, if they are datagrams
 * @stalled: whether the peer has stopped taking packets
 * @running: whether the send queue has started. If not, the packets may come from an earlier
 *	connection that orphaned them, so having no socket does not show that they were routed.
 */
void ipoib_backlog_add(struct ipoib_backlog *backlog, struct sk_buff *list, struct ipoib_dest dest,
		       bool stalled, bool running)
{
	struct sk_buff *skb, *next;
	struct ipoib_flow *flow;
	bool is_new;

	ipoib_backlog_set_hash(list);
	flow = ipoib_flow_get(backlog, list->hash);
	if (!flow) {
		ipoib_drop_list(backlog->priv, list, IPOIB_TX_NO_MEMORY);
		return;
	}

	is_new = !flow->bytes;
	skb_list_walk_safe(list, skb, next) {
		skb_mark_not_on_list(skb);
		ipoib_flow_enqueue(backlog, flow, skb, dest, stalled,
				   !skb->sk && (running || skb->skb_iif));
	}
	/*
	 * Put a small new flow, such as a ping or a SYN, at the head of the list. The other
	 * new flows may each begin with a GSO packet of 64 KiB, and it should not wait for
	 * them.
	 */
	if (is_new && flow->bytes <= IPOIB_SMALL_FLOW)
		list_move(&flow->link, &backlog->new_flows);
	ipoib_flow_put(backlog, flow);
}

static struct sk_buff *ipoib_codel_next(struct codel_vars *vars, void *data)
{
	struct ipoib_codel_context *context = data;

	return ipoib_flow_dequeue(context->backlog, context->flow);
}

/*
 * CoDel's callback for a packet that it wants dropped. Losing one segment slows the sender
 * down as much as losing a whole GSO packet would. So a GSO packet is segmented, only its
 * last segment is dropped, and the others go back to the head of the flow.
 */
static void ipoib_codel_drop(struct sk_buff *skb, void *data)
{
	struct ipoib_codel_context *context = data;
	struct ipoib_backlog *backlog = context->backlog;
	struct ipoib_tx_caps bare = { backlog->caps->mtu, backlog->caps->max_frags };
	struct sk_buff *next, *last = (struct sk_buff *)&context->flow->packets;
	struct ipoib_backlog_cb cb = *ipoib_backlog_cb(skb);

	if (skb_is_gso(skb))
		skb = ipoib_fit(backlog->priv, skb, &bare);
	while (skb && (next = skb->next)) {
		__skb_queue_after(&context->flow->packets, last, skb);
		ipoib_flow_count(backlog, context->flow, skb, &cb);
		cb.charge = 0;
		last = skb;
		skb = next;
	}
	if (skb)
		ipoib_drop(backlog->priv, skb, IPOIB_TX_BACKLOG_FULL);
	ipoib_ah_put(cb.dest.ah);
	ipoib_send_refund(backlog->priv, cb.charge);
}

static u32 ipoib_codel_len(const struct sk_buff *skb)
{
	return skb->len;
}

/*
 * Tells CoDel when @skb was queued. A packet with a socket may share a flow with packets
 * that CoDel manages. For such a packet we return the present time, so that CoDel sees no
 * delay and does not drop it.
 */
static codel_time_t ipoib_codel_time(const struct sk_buff *skb)
{
	const struct ipoib_backlog_cb *cb = ipoib_backlog_cb(skb);

	return cb->managed ? cb->enqueued_at : codel_get_time();
}

/*
 * Dequeues the next packet of @flow through CoDel, which may drop packets or mark them with
 * ECN. @flow must not be empty. CoDel never drops a flow's last packet, so this never returns
 * NULL.
 */
static noinline struct sk_buff *ipoib_flow_dequeue_managed(struct ipoib_backlog *backlog,
							   struct ipoib_flow *flow)
{
	struct ipoib_codel_context context = { backlog, flow };
	struct codel_params params;
	struct codel_stats stats;

	codel_params_init(&params);
	codel_stats_init(&stats);
	params.ecn = true;
	params.mtu = 0;
	return codel_dequeue(&context, &flow->bytes, &params, &flow->codel, &stats,
			     ipoib_codel_len, ipoib_codel_time, ipoib_codel_drop, ipoib_codel_next);
}

/*
 * Returns the list of flows to serve next. New flows go first, but only until they are
 * IPOIB_QUANTUM bytes ahead of the old flows. So a flood of new flows gets no more than half of
 * the link.
 */
static struct list_head *ipoib_backlog_next_list(struct ipoib_backlog *backlog)
{
	if (list_empty(&backlog->old_flows))
		backlog->new_lead = 0;
	if (list_empty(&backlog->new_flows) || backlog->new_lead > IPOIB_QUANTUM)
		return &backlog->old_flows;
	return &backlog->new_flows;
}

/* Moves the next packet of @backlog to @out. Returns false if @backlog is empty. */
bool ipoib_backlog_take(struct ipoib_backlog *backlog, struct ipoib_outgoing *out)
{
	struct ipoib_flow *flow;
	struct list_head *list;
	struct sk_buff *skb;

	if (!backlog->packets)
		return false;

	for (;;) {
		list = ipoib_backlog_next_list(backlog);
		flow = list_first_entry(list, struct ipoib_flow, link);
		if (flow->deficit > 0)
			break;
		flow->deficit += IPOIB_QUANTUM;
		list_move_tail(&flow->link, &backlog->old_flows);
	}

	if (ipoib_backlog_cb(__skb_peek(&flow->packets))->managed)
		skb = ipoib_flow_dequeue_managed(backlog, flow);
	else
		skb = ipoib_flow_dequeue(backlog, flow);
	flow->deficit -= skb->len;
	ipoib_flow_put(backlog, flow);

	if (list == &backlog->new_flows)
		backlog->new_lead += skb->len;
	else
		backlog->new_lead -= min(backlog->new_lead, skb->len);

	out->skb = skb;
	out->dest = ipoib_backlog_cb(skb)->dest;
	out->charge = ipoib_backlog_cb(skb)->charge;
	return true;
}

/* Moves all packets to @unsent, or drops them if that is NULL. Each flow keeps its order. */
void ipoib_backlog_flush(struct ipoib_backlog *backlog, struct sk_buff_head *unsent)
{
	struct ipoib_flow *flow;
	struct sk_buff *skb;

	while ((flow = rb_entry_safe(backlog->flows.rb_node, struct ipoib_flow, node))) {
		while ((skb = ipoib_flow_dequeue(backlog, flow))) {
			ipoib_ah_put(ipoib_backlog_cb(skb)->dest.ah);
			ipoib_send_refund(backlog->priv, ipoib_backlog_cb(skb)->charge);
			if (unsent)
				__skb_queue_tail(unsent, skb);
			else
				ipoib_drop(backlog->priv, skb, IPOIB_TX_LINK_DOWN);
		}
		ipoib_flow_put(backlog, flow);
	}
}

/*
 * Orphans the waiting packets, so that they do not keep their sockets from sending to other
 * peers. A TCP socket has no other peer, so its packets stay charged to it and hold it
 * back.
 */
void ipoib_backlog_orphan(struct ipoib_backlog *backlog)
{
	struct ipoib_dev *priv = backlog->priv;
	struct ipoib_flow *flow, *next;
	struct sk_buff *skb;

	rbtree_postorder_for_each_entry_safe(flow, next, &backlog->flows, node) {
		skb_queue_walk(&flow->packets, skb) {
			if (!ipoib_is_local_tcp(skb))
				ipoib_backlog_cb(skb)->charge += ipoib_send_orphan(priv, skb);
		}
	}
}

void ipoib_backlog_init(struct ipoib_backlog *backlog, struct ipoib_dev *priv,
			const struct ipoib_tx_caps *caps)
{
	backlog->caps = caps;
	backlog->priv = priv;
	backlog->flows = RB_ROOT;
	INIT_LIST_HEAD(&backlog->new_flows);
	INIT_LIST_HEAD(&backlog->old_flows);
	__skb_queue_head_init(&backlog->first.packets);
}
