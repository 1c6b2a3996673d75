// SPDX-License-Identifier: GPL-2.0
/*
 * A slow peer must not stop a TX queue that all peers share, so packets wait in
 * the driver, and the driver has to do a qdisc's job. mac80211 has the same
 * problem with its stations, and we use its fair queues and CoDel.
 *
 * Each channel has one fair queue, and each of its send queues is a tin there.
 * Within a tin the flows take turns, and a sparse flow goes first.
 *
 * All channels share one memory limit, because the load may be on just one: all
 * datagrams are, and so is all traffic to a plain peer. At that limit the longest
 * flow loses its oldest packets, with two exceptions:
 *
 * - Local TCP is refused instead. It then keeps the packet and tries again, so
 *   nothing has to be retransmitted. The stack hides the refusal from TCP, though,
 *   if it has segmented the packet itself, as it does at MTUs above 32 KiB.
 * - Packets for a stalled peer are refused early, and push nobody out.
 */

#include "common/limit.h"
#include "common/stats.h"
#include "queue/backlog.h"
#include "queue/channel.h"

/* These two define static functions, and rely on the headers above. */
#include <net/codel_impl.h>
#include "compat/fq_impl.h"

#define IPOIB_FQ_FLOWS		1024
#define IPOIB_FQ_WAYS		8
#define IPOIB_FQ_DEFAULT_FLOW	0
/* A turn is long enough for the peer's GRO to find segments that it can merge. */
#define IPOIB_FQ_QUANTUM	SZ_16K
#define IPOIB_FQ_SMALL_FLOW	SZ_4K
/* A channel takes memory from the interface's budget in steps of this size. */
#define IPOIB_FQ_CREDIT_STEP	SZ_128K

/**
 * struct ipoib_fq - the fair queue of a channel
 * @fq: the flows and their lock
 * @priv: the interface
 * @credit: how much of the interface's budget this channel holds
 * @nobody: owns IPOIB_FQ_DEFAULT_FLOW, so that this index selects a tin's default flow
 * @codel_params: CoDel's settings
 * @codel_stats: CoDel's statistics, which it needs and we do not read
 * @codel: CoDel's state for each flow
 * @hashes: the hash of each flow that has a tin
 */
struct ipoib_fq {
	struct fq fq;
	struct ipoib_dev *priv;
	long credit;
	struct fq_tin nobody;
	struct codel_params codel_params;
	struct codel_stats codel_stats;
	struct codel_vars codel[IPOIB_FQ_FLOWS];
	u32 hashes[IPOIB_FQ_FLOWS];
};

struct ipoib_backlog_cb {
	struct ipoib_dest dest;
	u32 epoch;
	bool forwarded;
	codel_time_t enqueued_at;	/* if @forwarded */
};

static struct ipoib_backlog_cb *ipoib_backlog_cb(const struct sk_buff *skb)
{
	BUILD_BUG_ON(sizeof(struct ipoib_backlog_cb) > sizeof(skb->cb));
	return (struct ipoib_backlog_cb *)skb->cb;
}

static struct ipoib_backlog *ipoib_backlog_of(struct fq_tin *tin)
{
	return container_of(tin, struct ipoib_backlog, tin);
}

/* Makes sure that the channel's credit covers @bytes more, and leaves @reserve to others. */
static bool ipoib_fq_cover(struct ipoib_fq *queue, u32 bytes, long reserve)
	__must_hold(&queue->fq.lock)
{
	long missing = (long)queue->fq.memory_usage + bytes - queue->credit;

	if (missing <= 0)
		return true;
	missing = round_up(missing, IPOIB_FQ_CREDIT_STEP);
	if (!ipoib_budget_charge(&queue->priv->send_memory->backlog, missing, reserve))
		return false;
	queue->credit += missing;
	return true;
}

/* Returns unused credit to the interface, but for @keep bytes. */
static void ipoib_fq_trim_credit(struct ipoib_fq *queue, long keep)
	__must_hold(&queue->fq.lock)
{
	long spare = queue->credit - queue->fq.memory_usage;

	if (spare <= 2 * keep)
		return;
	ipoib_budget_refund(&queue->priv->send_memory->backlog, spare - keep);
	queue->credit -= spare - keep;
}

static void ipoib_backlog_uncount(struct ipoib_backlog *backlog, const struct sk_buff *skb)
{
	WRITE_ONCE(backlog->bytes, backlog->bytes - skb->truesize);
	if (ipoib_backlog_cb(skb)->epoch != backlog->epoch)
		WRITE_ONCE(backlog->before_mark, backlog->before_mark - 1);
}

static void ipoib_backlog_drop(struct ipoib_backlog *backlog, struct sk_buff *skb,
			       enum ipoib_counter why)
{
	ipoib_ah_put(ipoib_backlog_cb(skb)->dest.ah);
	ipoib_drop(backlog->ch->priv, skb, why);
}

static void ipoib_fq_free_skb(struct fq *fq, struct fq_tin *tin, struct fq_flow *flow,
			      struct sk_buff *skb)
{
	ipoib_backlog_uncount(ipoib_backlog_of(tin), skb);
	ipoib_backlog_drop(ipoib_backlog_of(tin), skb, IPOIB_TX_BACKLOG_FULL);
}

/* The longest flow found so far that may lose packets. */
struct ipoib_victim {
	struct fq_flow *flow;
	u32 bytes;
};

static void ipoib_consider_victim(struct fq_flow *flow, void *context)
{
	struct ipoib_victim *victim = context;

	if (flow->backlog > victim->bytes && !ipoib_is_local_tcp(skb_peek(&flow->queue)))
		*victim = (struct ipoib_victim){ flow, flow->backlog };
}

/* Returns the longest flow that may lose packets, if that is longer than @floor. */
static struct ipoib_victim ipoib_fq_find_victim(struct ipoib_fq *queue, u32 floor)
	__must_hold(&queue->fq.lock)
{
	struct ipoib_victim victim = { .bytes = floor };

	compat_fq_visit_flows(&queue->fq, ipoib_consider_victim, &victim);
	return victim;
}

/*
 * Drops from the interface's longest flow that is not local TCP, if that is longer than
 * @floor. Returns whether it dropped anything. We hold one channel's lock at a time, so
 * the flow may be gone when we return to its channel, and we search that again.
 */
static bool ipoib_make_room(struct ipoib_dev *priv, u32 floor)
{
	struct ipoib_victim victim = { .bytes = floor };
	struct ipoib_fq *queue, *fullest = NULL;
	unsigned int i;

	for (i = 0; i < priv->max_channels; i++) {
		/* Pairs with ipoib_fq_create(). */
		queue = smp_load_acquire(&priv->channels[i].fq);
		if (!queue)
			continue;
		spin_lock(&queue->fq.lock);
		victim = ipoib_fq_find_victim(queue, victim.bytes);
		spin_unlock(&queue->fq.lock);
		if (victim.flow)
			fullest = queue;
	}
	if (!fullest)
		return false;

	spin_lock(&fullest->fq.lock);
	victim = ipoib_fq_find_victim(fullest, floor);
	if (victim.flow)
		fq_flow_drop(&fullest->fq, victim.flow, ipoib_fq_free_skb);
	ipoib_fq_trim_credit(fullest, 0);
	spin_unlock(&fullest->fq.lock);
	return victim.flow;
}

/*
 * Finds the queue for the flow of @skb. With a plain hash, one sparse flow in sixteen
 * would share a queue with one of 64 bulk flows. So a flow may take any free queue
 * of a small set, and the queue remembers its hash.
 *
 * If the whole set is taken, the flow goes to its tin's default flow. It must stay
 * there until that is empty, or its later packets would overtake.
 */
static u32 ipoib_backlog_flow_index(struct ipoib_backlog *backlog, struct ipoib_fq *queue,
				    struct sk_buff *skb)
{
	u32 i, first = fq_flow_idx(&queue->fq, skb), unused = IPOIB_FQ_DEFAULT_FLOW;
	u64 bit = BIT_ULL(first % BITS_PER_TYPE(backlog->collided));

	for (i = 0; i < IPOIB_FQ_WAYS; i++) {
		const struct fq_tin *owner = queue->fq.flows[first ^ i].tin;

		if (owner == &backlog->tin && queue->hashes[first ^ i] == skb->hash)
			return first ^ i;
		if (!owner && unused == IPOIB_FQ_DEFAULT_FLOW)
			unused = first ^ i;
	}

	if (!compat_fq_default_flow(&backlog->tin)->backlog)
		backlog->collided = 0;
	if (unused == IPOIB_FQ_DEFAULT_FLOW || (backlog->collided & bit)) {
		backlog->collided |= bit;
		return IPOIB_FQ_DEFAULT_FLOW;
	}
	queue->hashes[unused] = skb->hash;
	return unused;
}

static void ipoib_backlog_enqueue(struct ipoib_backlog *backlog, struct sk_buff *list,
				  struct ipoib_dest dest)
{
	struct ipoib_backlog_cb cb = { .dest = dest, .epoch = backlog->epoch };
	struct ipoib_fq *queue = backlog->ch->fq;
	u32 index = ipoib_backlog_flow_index(backlog, queue, list);
	struct fq_flow *flow = &queue->fq.flows[index];
	bool was_empty = !flow->backlog && index != IPOIB_FQ_DEFAULT_FLOW;
	struct sk_buff *skb, *next;

	cb.forwarded = list->skb_iif && !list->sk;
	if (cb.forwarded)
		cb.enqueued_at = codel_get_time();

	/* In older kernels, fq_tin_enqueue() takes only the first packet of a list. */
	skb_list_walk_safe(list, skb, next) {
		skb_mark_not_on_list(skb);
		if (dest.ah)
			ipoib_ah_get(dest.ah);
		*ipoib_backlog_cb(skb) = cb;
		WRITE_ONCE(backlog->bytes, backlog->bytes + skb->truesize);
		fq_tin_enqueue(&queue->fq, &backlog->tin, index, skb, ipoib_fq_free_skb);
	}

	/*
	 * With 64 KiB packets a round takes long, and the library would make a flow wait
	 * for it unless the flow had been idle for all of the last one. So a small packet
	 * of an empty flow goes first. The flow still gets only its quantum in each round.
	 */
	if (was_empty && flow->backlog <= IPOIB_FQ_SMALL_FLOW && flow->deficit > 0)
		list_move(&flow->flowchain, &backlog->tin.new_flows);
}

/* How much of the budget a packet must leave free for more deserving ones. */
static long ipoib_backlog_reserve(struct ipoib_dev *priv, const struct sk_buff *skb, bool stalled)
{
	long limit = priv->send_memory->backlog.limit;

	if (stalled)
		return limit - limit / 4;
	/* Local TCP data cannot be pushed out, so it must not fill the budget. An ACK may. */
	if (ipoib_is_local_tcp(skb) && skb_is_nonlinear(skb))
		return limit / 16;
	return 0;
}

static bool ipoib_backlog_try_add(struct ipoib_backlog *backlog, struct sk_buff *list,
				  struct ipoib_dest dest, bool stalled)
{
	struct ipoib_fq *queue = backlog->ch->fq;
	struct sk_buff *skb;
	u32 bytes = 0;
	long reserve;
	bool fits;

	for (skb = list; skb; skb = skb->next)
		bytes += skb->truesize;
	reserve = ipoib_backlog_reserve(queue->priv, list, stalled);

	spin_lock(&queue->fq.lock);
	fits = ipoib_fq_cover(queue, bytes, reserve);
	if (fits)
		ipoib_backlog_enqueue(backlog, list, dest);
	spin_unlock(&queue->fq.lock);
	return fits;
}

/**
 * ipoib_backlog_add() - queue packets, or drop them all
 * @backlog: the backlog
 * @list: packets of one flow, which are consumed either way
 * @dest: their destination, if they are datagrams
 * @stalled: whether the peer has stopped taking packets
 *
 * Return: whether they were queued.
 */
bool ipoib_backlog_add(struct ipoib_backlog *backlog, struct sk_buff *list, struct ipoib_dest dest,
		       bool stalled)
{
	struct ipoib_dev *priv = backlog->ch->priv;
	/* TCP can wait, so it must not push out a ping or an ARP request. */
	u32 floor = ipoib_is_local_tcp(list) ? IPOIB_FQ_SMALL_FLOW : 0;

	if (!stalled || READ_ONCE(backlog->bytes) < IPOIB_MAX_SILENT_BYTES) {
		do {
			if (ipoib_backlog_try_add(backlog, list, dest, stalled))
				return true;
			ipoib_limit_reached(priv, IPOIB_LIMIT_SEND_MEMORY);
		} while (!stalled && ipoib_make_room(priv, floor));
	}

	ipoib_drop_list(priv, list, IPOIB_TX_BACKLOG_FULL);
	return false;
}

static struct sk_buff *ipoib_flow_dequeue(struct fq *fq, struct fq_tin *tin, struct fq_flow *flow)
{
	struct sk_buff *skb = fq_flow_dequeue(fq, flow);

	if (skb)
		ipoib_backlog_uncount(ipoib_backlog_of(tin), skb);
	return skb;
}

static struct sk_buff *ipoib_codel_next(struct codel_vars *vars, void *context)
{
	struct fq_flow *flow = context;

	return ipoib_flow_dequeue(&ipoib_backlog_of(flow->tin)->ch->fq->fq, flow->tin, flow);
}

static void ipoib_codel_drop(struct sk_buff *skb, void *context)
{
	struct fq_flow *flow = context;

	ipoib_backlog_drop(ipoib_backlog_of(flow->tin), skb, IPOIB_TX_BACKLOG_FULL);
}

static u32 ipoib_codel_len(const struct sk_buff *skb)
{
	return skb->len;
}

/* A local packet that shares a flow with forwarded ones looks new, so it is not dropped. */
static codel_time_t ipoib_codel_time(const struct sk_buff *skb)
{
	const struct ipoib_backlog_cb *cb = ipoib_backlog_cb(skb);

	return cb->forwarded ? cb->enqueued_at : codel_get_time();
}

/* A local sender is held back by its socket. A remote one slows down only at a loss or a mark. */
static struct sk_buff *ipoib_flow_dequeue_codel(struct fq *fq, struct fq_tin *tin,
						struct fq_flow *flow)
{
	struct ipoib_fq *queue = container_of(fq, struct ipoib_fq, fq);
	const struct sk_buff *first = skb_peek(&flow->queue);
	struct codel_vars *vars;

	if (likely(!first || !ipoib_backlog_cb(first)->forwarded))
		return ipoib_flow_dequeue(fq, tin, flow);

	if (flow == compat_fq_default_flow(tin))
		vars = &ipoib_backlog_of(tin)->codel;
	else
		vars = &queue->codel[flow - fq->flows];
	return codel_dequeue(flow, &flow->backlog, &queue->codel_params, vars, &queue->codel_stats,
			     ipoib_codel_len, ipoib_codel_time, ipoib_codel_drop, ipoib_codel_next);
}

/* Returns the packet whose turn it is, or NULL. The caller must put @dest->ah. */
struct sk_buff *ipoib_backlog_take(struct ipoib_backlog *backlog, struct ipoib_dest *dest)
{
	struct ipoib_fq *queue = backlog->ch->fq;
	struct sk_buff *skb;

	spin_lock(&queue->fq.lock);
	skb = fq_tin_dequeue(&queue->fq, &backlog->tin, ipoib_flow_dequeue_codel);
	/* Let other tins have the empty flows. */
	if (!backlog->bytes)
		fq_tin_reset(&queue->fq, &backlog->tin, ipoib_fq_free_skb);
	ipoib_fq_trim_credit(queue, queue->fq.backlog ? IPOIB_FQ_CREDIT_STEP : 0);
	spin_unlock(&queue->fq.lock);

	if (skb)
		*dest = ipoib_backlog_cb(skb)->dest;
	return skb;
}

/* Moves all packets to @unsent, or drops them if that is NULL. Each flow keeps its order. */
void ipoib_backlog_flush(struct ipoib_backlog *backlog, struct sk_buff_head *unsent)
{
	struct ipoib_fq *queue = backlog->ch->fq;
	struct sk_buff *skb;

	spin_lock(&queue->fq.lock);
	while ((skb = fq_tin_dequeue(&queue->fq, &backlog->tin, ipoib_flow_dequeue))) {
		if (unsent) {
			ipoib_ah_put(ipoib_backlog_cb(skb)->dest.ah);
			__skb_queue_tail(unsent, skb);
		} else {
			ipoib_backlog_drop(backlog, skb, IPOIB_TX_LINK_DOWN);
		}
	}
	ipoib_fq_trim_credit(queue, 0);
	spin_unlock(&queue->fq.lock);
}

static bool ipoib_orphan_and_keep(struct fq *fq, struct fq_tin *tin, struct fq_flow *flow,
				  struct sk_buff *skb, void *unused)
{
	skb_orphan(skb);
	return false;
}

/* Stops charging the packets to their sockets. */
void ipoib_backlog_orphan(struct ipoib_backlog *backlog)
{
	struct fq *fq = &backlog->ch->fq->fq;

	spin_lock(&fq->lock);
	fq_tin_filter(fq, &backlog->tin, ipoib_orphan_and_keep, NULL, ipoib_fq_free_skb);
	spin_unlock(&fq->lock);
}

/* Fair queues have no common tail, so a fence counts the packets that it must follow. */
void ipoib_backlog_mark(struct ipoib_backlog *backlog)
{
	struct fq *fq = &backlog->ch->fq->fq;

	spin_lock(&fq->lock);
	backlog->epoch++;
	WRITE_ONCE(backlog->before_mark, backlog->tin.backlog_packets);
	spin_unlock(&fq->lock);
}

void ipoib_backlog_init(struct ipoib_backlog *backlog, struct ipoib_channel *ch)
{
	backlog->ch = ch;
	fq_tin_init(&backlog->tin);
	codel_vars_init(&backlog->codel);
}

/* A channel gets its fair queue when it first starts, and keeps it: other channels look at it. */
int ipoib_fq_create(struct ipoib_channel *ch)
{
	struct ipoib_fq *queue;

	if (ch->fq)
		return 0;

	queue = kvzalloc_node(sizeof(*queue), GFP_KERNEL, ch->node);
	if (!queue)
		return -ENOMEM;
	if (fq_init(&queue->fq, IPOIB_FQ_FLOWS)) {
		kvfree(queue);
		return -ENOMEM;
	}

	queue->priv = ch->priv;
	queue->fq.quantum = IPOIB_FQ_QUANTUM;
	queue->fq.flows[IPOIB_FQ_DEFAULT_FLOW].tin = &queue->nobody;
	/* The limit is the interface's, and ipoib_backlog_add() applies it. */
	queue->fq.limit = U32_MAX;
	queue->fq.memory_limit = U32_MAX;
	codel_params_init(&queue->codel_params);
	codel_stats_init(&queue->codel_stats);
	queue->codel_params.ecn = true;

	/* Pairs with ipoib_make_room(). */
	smp_store_release(&ch->fq, queue);
	return 0;
}

void ipoib_fq_destroy(struct ipoib_channel *ch)
{
	if (!ch->fq)
		return;

	spin_lock_bh(&ch->fq->fq.lock);
	fq_reset(&ch->fq->fq, ipoib_fq_free_skb);
	spin_unlock_bh(&ch->fq->fq.lock);
	kvfree(ch->fq);
}
