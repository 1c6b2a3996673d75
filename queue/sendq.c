// SPDX-License-Identifier: GPL-2.0
/*
 * Packets are staged in the slots of a ring, and a doorbell posts all staged slots
 * to the HCA as one chain.
 *
 * The HCA sends a ring in order, so whatever is in it delays every later packet.
 * A byte queue limit therefore keeps the ring just deep enough for the link, and
 * other packets wait in the backlog, where flows take turns. Small packets are
 * copied, cost the link little, and are left out of that limit.
 *
 * Completions are costly, so only some sends are signalled, that is, ask for one.
 * Sends complete in order, so a completion retires its own slot and every earlier
 * one. A send is signalled in four cases:
 *
 * - It is the last before a doorbell, and it or an unsignalled send before it holds
 *   an skb. No further packet may come, and the skb must not stay charged to its
 *   socket. A small packet does not count, because it is copied into its slot and
 *   freed at once.
 * - A quarter of the window or of the byte limit has been staged since the last
 *   signalled send, so the ring is refilled before it runs empty.
 * - It takes the last slot that we could allocate. So a full ring always has a
 *   completion to come, which frees slots and restarts the backlog.
 * - It is the last before a doorbell, and the progress timer is not running. That
 *   gives the timer a completion to wait for, so a dead peer is noticed even if it
 *   is sent only small packets.
 */

#include <net/gro.h>

#include "common/limit.h"
#include "common/stats.h"
#include "queue/qp.h"

#define IPOIB_SIGNALS_PER_WINDOW	4
#define IPOIB_SHALLOW_RING_BYTES	SZ_128K
/* Below this the byte limit does not apply. See ipoib_sendq_probe() for the reason. */
#define IPOIB_MIN_RING_BYTES		SZ_32K
#define IPOIB_MIN_SIGNAL_BYTES		SZ_64K
/* A large ring signals as often as a default one, so light traffic ties up few slots. */
#define IPOIB_MAX_SIGNAL_INTERVAL	((u32)IPOIB_MIN_SEND_RING / IPOIB_SIGNALS_PER_WINDOW)

static struct ipoib_qp *ipoib_sendq_qp(struct ipoib_sendq *sq)
{
	return container_of(sq, struct ipoib_qp, sq);
}

static struct ipoib_dev *ipoib_sendq_priv(struct ipoib_sendq *sq)
{
	return ipoib_sendq_qp(sq)->ch->priv;
}

static struct ipoib_ring_memory *ipoib_sendq_memory(struct ipoib_sendq *sq)
{
	return &ipoib_sendq_qp(sq)->ch->ring_memory;
}

static void ipoib_sendq_signal_last(struct ipoib_sendq *sq)
{
	ipoib_sendq_slot(sq, sq->head - 1)->ud.wr.send_flags |= IB_SEND_SIGNALED;
	sq->signalled = sq->head;
	sq->unsignalled_bytes = 0;
}

/* Puts a loaded slot at the head of the ring, and at the end of the chain. */
static void ipoib_sendq_append(struct ipoib_sendq *sq, struct ipoib_send_slot *slot)
{
	u32 index = sq->head++ & (sq->size - 1);

	sq->ring[index] = slot;
	slot->ud.wr.wr_id = sq->tag | FIELD_PREP(IPOIB_WR_SLOT, index);
	*sq->chain_end = &slot->ud.wr;
	sq->chain_end = &slot->ud.wr.next;
}

/* Empties a slot and frees it. Returns the bytes to pass to ipoib_sendq_uncharge(). */
static __always_inline u32 ipoib_sendq_retire(struct ipoib_sendq *sq, struct ipoib_send_slot *slot,
					      int budget)
{
	u32 bytes = slot->skb ? slot->truesize : 0;

	ipoib_slot_release(sq->hca, slot, budget);
	ipoib_slot_put(&sq->pool, slot);
	return bytes;
}

static void ipoib_sendq_charge(struct ipoib_sendq *sq, u32 bytes)
{
	sq->ring_bytes += bytes;
	sq->unsignalled_bytes += bytes;
	dql_queued(&sq->dql, bytes);
	atomic_add(bytes, &ipoib_sendq_memory(sq)->bytes);
}

static void ipoib_sendq_uncharge(struct ipoib_sendq *sq, u32 bytes)
{
	if (!bytes)
		return;
	sq->ring_bytes -= bytes;
	dql_completed(&sq->dql, bytes);
	atomic_sub(bytes, &ipoib_sendq_memory(sq)->bytes);
}

static noinline bool ipoib_sendq_add_slots(struct ipoib_sendq *sq)
{
	return sq->pool.count < sq->window &&
	       !ipoib_slot_pool_grow(&sq->pool, ipoib_sendq_priv(sq)->port,
				     GFP_ATOMIC | __GFP_NOWARN);
}

static int ipoib_sendq_load(struct ipoib_sendq *sq, struct ipoib_send_slot *slot,
			    struct sk_buff *skb, struct ipoib_dest dest)
{
	struct ipoib_qp *qp = ipoib_sendq_qp(sq);
	int err;

	if (dest.ah)
		err = ipoib_slot_load_ud(sq->hca, slot, skb, dest, sq->qkey);
	else
		err = ipoib_slot_load_rc(sq->hca, slot, skb, qp->extended);
	if (unlikely(err))
		return err;

	ipoib_count_tx(qp->traffic, skb->len + sizeof(struct ipoib_header));
	sq->bytes += skb->len;
	return 0;
}

/* Puts @skb in the ring, which must have a free slot. */
static void ipoib_sendq_stage(struct ipoib_sendq *sq, struct sk_buff *skb, struct ipoib_dest dest)
	__must_hold(&sq->lock)
{
	struct ipoib_send_slot *slot = ipoib_slot_get(&sq->pool);
	bool signal;

	slot->ud.wr.send_flags = 0;
	if (unlikely(ipoib_sendq_load(sq, slot, skb, dest))) {
		ipoib_slot_put(&sq->pool, slot);
		ipoib_drop(ipoib_sendq_priv(sq), skb, IPOIB_TX_DMA_FAILED);
		return;
	}
	ipoib_sendq_append(sq, slot);
	signal = sq->head - sq->signalled >= sq->signal_interval;

	if (slot->skb) {
		ipoib_sendq_charge(sq, slot->truesize);
		signal |= sq->unsignalled_bytes >= IPOIB_MIN_SIGNAL_BYTES &&
			  sq->unsignalled_bytes >= sq->dql.limit / IPOIB_SIGNALS_PER_WINDOW;
	} else {
		/* Bottom halves are off, so a copied skb may go to NAPI's per-CPU cache. */
		napi_consume_skb(skb, NAPI_POLL_WEIGHT);
	}

	if (unlikely(!sq->pool.free) && !ipoib_sendq_add_slots(sq))
		signal = true;
	if (signal)
		ipoib_sendq_signal_last(sq);
}

static void ipoib_sendq_stage_fence(struct ipoib_sendq *sq)
	__must_hold(&sq->lock)
{
	struct ipoib_send_slot *slot = ipoib_slot_get(&sq->pool);

	slot->ud.wr.send_flags = 0;
	slot->ud.wr.num_sge = 0;
	ipoib_sendq_append(sq, slot);
	ipoib_sendq_signal_last(sq);
	sq->fence_wanted = false;
}

static void ipoib_sendq_fail(struct ipoib_sendq *sq)
	__must_hold(&sq->lock)
{
	struct ipoib_qp *qp = ipoib_sendq_qp(sq);

	if (sq->state == IPOIB_SENDQ_RUNNING)
		sq->state = IPOIB_SENDQ_PAUSED;
	qp->ops->event(qp, IPOIB_QP_FAILED);
}

static void ipoib_sendq_clear_chain(struct ipoib_sendq *sq)
{
	sq->posted = sq->head;
	sq->chain = NULL;
	sq->chain_end = &sq->chain;
}

/* Works out @signalled and @unsignalled_bytes again, after sends were taken back. */
static void ipoib_sendq_find_last_signal(struct ipoib_sendq *sq)
{
	struct ipoib_send_slot *slot;

	sq->unsignalled_bytes = 0;
	for (sq->signalled = sq->head; sq->signalled != sq->tail; sq->signalled--) {
		slot = ipoib_sendq_slot(sq, sq->signalled - 1);
		if (slot->ud.wr.send_flags & IB_SEND_SIGNALED)
			break;
		if (slot->skb)
			sq->unsignalled_bytes += slot->truesize;
	}
}

/*
 * Handles a failed ib_post_send(). The requests before @bad were posted, and keep
 * their slots. @bad is dropped.
 *
 * An HCA may refuse one datagram and be well otherwise, as hfi1 does if it exceeds
 * the MTU of its virtual lane. Then the requests after @bad are staged again. Any
 * other error means that the QP is broken, and they are dropped too.
 */
static noinline void ipoib_sendq_post_failed(struct ipoib_sendq *sq, const struct ib_send_wr *bad,
					     int err)
	__must_hold(&sq->lock)
{
	bool only_one = err == -EINVAL && ipoib_sendq_qp(sq)->ibqp->qp_type == IB_QPT_UD;
	u32 i, refused = sq->posted, end = sq->head;
	struct ipoib_send_slot *slot;

	while (refused != end - 1 && &ipoib_sendq_slot(sq, refused)->ud.wr != bad)
		refused++;
	sq->head = refused;
	ipoib_sendq_clear_chain(sq);

	for (i = refused; i != end; i++) {
		slot = ipoib_sendq_slot(sq, i);
		if (only_one && i != refused) {
			ipoib_sendq_append(sq, slot);
		} else {
			ipoib_sendq_uncharge(sq, ipoib_sendq_retire(sq, slot, 0));
			ipoib_count(ipoib_sendq_priv(sq), IPOIB_TX_POST_FAILED);
		}
	}
	ipoib_sendq_find_last_signal(sq);

	if (!only_one)
		ipoib_sendq_fail(sq);
	else if (!sq->chain && sq->unsignalled_bytes)
		/* The refused send was to signal for these. They must not block their sockets. */
		ipoib_sendq_orphan(sq);
}

static void ipoib_sendq_doorbell(struct ipoib_sendq *sq)
	__must_hold(&sq->lock)
{
	struct ipoib_qp *qp = ipoib_sendq_qp(sq);
	const struct ib_send_wr *bad;
	int err;

	lockdep_assert_held(&sq->lock);

	while (sq->chain) {
		/* The top of this file explains which sends are signalled. */
		if (sq->unsignalled_bytes || !sq->progress.running)
			ipoib_sendq_signal_last(sq);
		if (unlikely(!sq->progress.running))
			ipoib_progress_start(sq);

		*sq->chain_end = NULL;
		bad = sq->chain;	/* not every provider sets it */
		err = ib_post_send(qp->ibqp, sq->chain, &bad);
		if (likely(!err)) {
			ipoib_sendq_clear_chain(sq);
			WRITE_ONCE(qp->last_used, jiffies);
			return;
		}
		ipoib_sendq_post_failed(sq, bad, err);
	}
}

static bool ipoib_sendq_has_slot(const struct ipoib_sendq *sq)
{
	return sq->state == IPOIB_SENDQ_RUNNING && sq->pool.free &&
	       sq->head - sq->tail < sq->window;
}

/* Whether the ring has skbs in it, and a completion will come for them. */
static bool ipoib_sendq_draining(const struct ipoib_sendq *sq)
{
	return sq->ring_bytes && (sq->chain || ipoib_sendq_busy(sq));
}

/*
 * Whether the ring may take another large packet. Rings grow only within the first
 * half of their channel's memory. The rest is for each ring's first few packets, so
 * that a few peers that hang with full rings cannot stop the others.
 */
static bool ipoib_sendq_has_bytes(struct ipoib_sendq *sq, bool its_turn)
{
	struct ipoib_ring_memory *memory = ipoib_sendq_memory(sq);
	struct ipoib_dev *priv = ipoib_sendq_priv(sq);

	if (ipoib_sendq_draining(sq)) {
		if (dql_avail(&sq->dql) < 0 && sq->ring_bytes >= IPOIB_MIN_RING_BYTES)
			return false;
		if (sq->ring_bytes >= IPOIB_SHALLOW_RING_BYTES)
			return ipoib_ring_memory_below(priv, memory, 2);
		/* A turn is for one packet. */
		its_turn = false;
	}
	return (its_turn || !ipoib_ring_memory_has_waiters(memory)) &&
	       ipoib_ring_memory_below(priv, memory, 1);
}

/* No completion will restart the backlog, so the queue waits for other rings to drain. */
static void ipoib_sendq_starve(struct ipoib_sendq *sq)
{
	ipoib_limit_reached(ipoib_sendq_priv(sq), IPOIB_LIMIT_SEND_MEMORY);
	ipoib_ring_memory_wait(ipoib_sendq_memory(sq), &sq->starved);
	/* The memory may have come back, and NAPI have finished, since we looked. */
	ipoib_channel_poll_soon(ipoib_sendq_qp(sq)->ch);
}

/* Moves one packet from the backlog to the ring. Returns false if there was none. */
static bool ipoib_sendq_stage_next(struct ipoib_sendq *sq)
	__must_hold(&sq->lock)
{
	struct ipoib_dest dest;
	struct sk_buff *skb;

	skb = ipoib_backlog_take(&sq->backlog, &dest);
	if (!skb)
		return false;
	ipoib_sendq_stage(sq, skb, dest);
	ipoib_ah_put(dest.ah);
	return true;
}

static void ipoib_sendq_stage_backlog(struct ipoib_sendq *sq, bool its_turn)
	__must_hold(&sq->lock)
{
	while (ipoib_sendq_has_slot(sq)) {
		if (unlikely(sq->fence_wanted) && ipoib_backlog_passed_mark(&sq->backlog)) {
			ipoib_sendq_stage_fence(sq);
			continue;
		}
		if (ipoib_backlog_empty(&sq->backlog))
			return;
		if (!ipoib_sendq_has_bytes(sq, its_turn)) {
			if (!ipoib_sendq_draining(sq))
				ipoib_sendq_starve(sq);
			return;
		}
		if (!ipoib_sendq_stage_next(sq) && WARN_ON_ONCE(!ipoib_backlog_empty(&sq->backlog)))
			return;
	}
}

/* Posts as much of the backlog as fits. Unless that is all, a completion or a turn will follow. */
static void ipoib_sendq_post_backlog(struct ipoib_sendq *sq, bool its_turn)
	__must_hold(&sq->lock)
{
	struct ipoib_qp *qp = ipoib_sendq_qp(sq);
	bool posted;

	/* It takes another round only if the HCA has refused the send that was to signal. */
	do {
		ipoib_sendq_stage_backlog(sq, its_turn);
		posted = sq->chain;
		ipoib_sendq_doorbell(sq);
	} while (unlikely(posted && !ipoib_sendq_busy(sq)));

	if (ipoib_backlog_empty(&sq->backlog) && !sq->fence_wanted) {
		WRITE_ONCE(sq->backlogged, false);
		qp->ops->event(qp, IPOIB_QP_CAUGHT_UP);
	}
}

/*
 * Sends one more packet on a stalled connection, whatever the byte limit says.
 *
 * If the fabric has lost a message, the next one makes the peer ask for it at once.
 * If the byte limit holds the next one back, the HCA must wait out its ACK time-out.
 */
void ipoib_sendq_probe(struct ipoib_sendq *sq)
	__must_hold(&sq->lock)
{
	if (sq->backlogged && ipoib_sendq_has_slot(sq) &&
	    ipoib_ring_memory_below(ipoib_sendq_priv(sq), ipoib_sendq_memory(sq), 2) &&
	    ipoib_sendq_stage_next(sq))
		ipoib_sendq_doorbell(sq);
}

/* Gives ring memory that has come back to the queues that wait for it. */
static void ipoib_sendq_resume_starved(struct ipoib_channel *ch)
{
	struct list_head *waiter;
	struct ipoib_sendq *sq;

	while (ipoib_ring_memory_below(ch->priv, &ch->ring_memory, 1) &&
	       (waiter = ipoib_ring_memory_next(&ch->ring_memory))) {
		sq = container_of(waiter, struct ipoib_sendq, starved);
		spin_lock(&sq->lock);
		if (sq->backlogged)
			ipoib_sendq_post_backlog(sq, true);
		spin_unlock(&sq->lock);
	}
}

/*
 * Called at the end of a poll. The byte limit grows when it sees that a ring has run
 * empty. It would never see that if we refilled the ring after each completion, so
 * it is told of all that a poll has found at once.
 */
void ipoib_sendqs_refill(struct ipoib_channel *ch)
{
	struct ipoib_sendq *sq;

	while ((sq = ch->ring_memory.completed)) {
		ch->ring_memory.completed = sq->next_completed;
		WRITE_ONCE(ch->ring_memory.completed_at, jiffies);
		spin_lock(&sq->lock);
		ipoib_sendq_uncharge(sq, sq->completed_bytes);
		sq->completed_bytes = 0;
		if (sq->backlogged)
			ipoib_sendq_post_backlog(sq, false);
		spin_unlock(&sq->lock);
	}
	if (unlikely(ipoib_ring_memory_has_waiters(&ch->ring_memory)))
		ipoib_sendq_resume_starved(ch);
}

/* Whether @skb can go into the ring without overtaking anything, or exceeding a limit. */
static bool ipoib_sendq_may_stage(struct ipoib_sendq *sq, const struct sk_buff *skb)
{
	return !sq->backlogged && ipoib_sendq_has_slot(sq) &&
	       (skb->len <= IPOIB_SLOT_COPY_MAX || ipoib_sendq_has_bytes(sq, false));
}

/* Adds the packets of @list to the backlog. Returns false if they were dropped. */
static bool ipoib_sendq_defer(struct ipoib_sendq *sq, struct sk_buff *list, struct ipoib_dest dest)
	__must_hold(&sq->lock)
{
	bool first = !sq->backlogged;
	bool queued;

	if (sq->head - sq->tail >= sq->window)
		sq->progress.ring_was_full = true;

	queued = ipoib_backlog_add(&sq->backlog, list, dest, sq->progress.stalls);
	if (queued && first) {
		WRITE_ONCE(sq->backlogged, true);
		/* This sees to it that something will restart the backlog. */
		ipoib_sendq_post_backlog(sq, false);
	}
	return queued;
}

/* Fits @skb to the destination, and stages or defers the pieces. */
static noinline bool ipoib_sendq_xmit_slow(struct ipoib_sendq *sq, struct sk_buff *skb,
					   struct ipoib_dest dest)
	__must_hold(&sq->lock)
{
	struct sk_buff *list = skb;

	/* The pieces inherit this hash. Fragments have no ports to compute their own from. */
	ipoib_backlog_set_hash(skb);
	if (!ipoib_fits(skb, &sq->caps))
		list = ipoib_fit(ipoib_sendq_priv(sq), skb, &sq->caps);

	/* See ipoib_sendq_orphan(). */
	if (unlikely(sq->progress.stalls))
		for (skb = list; skb; skb = skb->next)
			skb_orphan(skb);

	/* The byte limits treat the pieces as the one packet that they were. */
	if (list && ipoib_sendq_may_stage(sq, list)) {
		do {
			skb = list;
			list = skb->next;
			skb_mark_not_on_list(skb);
			ipoib_sendq_stage(sq, skb, dest);
		} while (list && ipoib_sendq_has_slot(sq));
	}
	return !list || ipoib_sendq_defer(sq, list, dest);
}

/**
 * ipoib_sendq_xmit() - send a packet, or add it to the backlog
 * @sq: the send queue
 * @skb: the packet
 * @dest: the destination of a datagram
 * @more: leave the doorbell to a further call, or to ipoib_sendq_flush()
 *
 * Context: Bottom halves must be off.
 * Return: @sq, having consumed @skb; ERR_PTR(-ENOBUFS) if @skb was dropped for want
 * of room; or NULL if the queue is closed, and then @skb is still the caller's.
 */
struct ipoib_sendq *ipoib_sendq_xmit(struct ipoib_sendq *sq, struct sk_buff *skb,
				     struct ipoib_dest dest, bool more)
{
	bool queued = true;

	spin_lock(&sq->lock);
	if (unlikely(sq->state == IPOIB_SENDQ_CLOSED)) {
		spin_unlock(&sq->lock);
		return NULL;
	}

	if (likely(ipoib_fits(skb, &sq->caps) && ipoib_sendq_may_stage(sq, skb) &&
		   !sq->progress.stalls))
		ipoib_sendq_stage(sq, skb, dest);
	else
		queued = ipoib_sendq_xmit_slow(sq, skb, dest);

	if (!more || unlikely(!queued))
		ipoib_sendq_doorbell(sq);
	spin_unlock(&sq->lock);
	return likely(queued) ? sq : ERR_PTR(-ENOBUFS);
}

/* Posts the sends that ipoib_sendq_xmit() has deferred. Bottom halves must be off. */
void ipoib_sendq_flush(struct ipoib_sendq *sq)
{
	spin_lock(&sq->lock);
	ipoib_sendq_doorbell(sq);
	spin_unlock(&sq->lock);
}

/*
 * Sends a fence, or the answer to one: an empty message behind all that is queued.
 * It is unrelated to IB_SEND_FENCE. A failure is not reported, because the side
 * that waits for the answer has a time-out.
 */
void ipoib_sendq_fence(struct ipoib_sendq *sq)
{
	spin_lock_bh(&sq->lock);
	/* An accepted connection gets its first slots here. */
	if (sq->state != IPOIB_SENDQ_CLOSED && (sq->pool.count || ipoib_sendq_add_slots(sq))) {
		ipoib_backlog_mark(&sq->backlog);
		sq->fence_wanted = true;
		WRITE_ONCE(sq->backlogged, true);
		ipoib_sendq_post_backlog(sq, false);
	}
	spin_unlock_bh(&sq->lock);
}

/*
 * Called from NAPI when a fence arrives. The answer lets the peer move flows to
 * another connection, which another CPU may poll. So every packet that came before
 * the fence must have reached the stack before the answer leaves.
 *
 * GRO may still hold some of them, and napi_gro_flush() only moves those to a list
 * that the core passes to the stack after this poll returns. So we do not answer
 * here. We mark the queue and schedule another poll, which sends the answer from
 * ipoib_channel_serve_marked().
 */
void ipoib_sendq_answer_fence(struct ipoib_sendq *sq)
{
	struct ipoib_channel *ch = ipoib_sendq_qp(sq)->ch;

	napi_gro_flush(&ch->napi, false);
	ipoib_channel_mark(ch, &ch->sendqs, sq, sq->tag);
	napi_schedule(&ch->napi);
}

static void ipoib_sendq_send_failed(struct ipoib_sendq *sq, enum ib_wc_status status)
	__must_hold(&sq->lock)
{
	struct ipoib_dev *priv = ipoib_sendq_priv(sq);

	ipoib_count(priv, IPOIB_TX_FAILED);
	if (status == IB_WC_RETRY_EXC_ERR)
		ipoib_count(priv, IPOIB_RC_RETRY_EXCEEDED);
	else if (status == IB_WC_RNR_RETRY_EXC_ERR)
		ipoib_count(priv, IPOIB_RC_RNR_EXCEEDED);

	if (status != IB_WC_WR_FLUSH_ERR)
		WRITE_ONCE(ipoib_sendq_qp(sq)->status, status);
	complete_all(&sq->failed);
	ipoib_sendq_fail(sq);
}

/* Handles a send completion in NAPI: frees its slots. ipoib_sendqs_refill() must follow. */
void ipoib_sendq_complete(struct ipoib_sendq *sq, const struct ib_wc *wc)
{
	u32 count, bytes = 0;

	if (unlikely(wc->wr_id & IPOIB_WR_MARKER)) {
		complete_all(&sq->drained);
		return;
	}

	spin_lock(&sq->lock);
	count = ipoib_ring_retired(sq->tail, sq->posted, sq->size,
				   FIELD_GET(IPOIB_WR_SLOT, wc->wr_id));
	if (unlikely(!count))
		goto unlock;

	while (count--)
		bytes += ipoib_sendq_retire(sq, ipoib_sendq_slot(sq, sq->tail++), NAPI_POLL_WEIGHT);
	sq->progress.stalls = 0;

	if (bytes && !sq->completed_bytes) {
		sq->next_completed = ipoib_sendq_memory(sq)->completed;
		ipoib_sendq_memory(sq)->completed = sq;
	}
	sq->completed_bytes += bytes;

	if (unlikely(wc->status != IB_WC_SUCCESS))
		ipoib_sendq_send_failed(sq, wc->status);
	else if (sq->backlogged && !sq->completed_bytes)
		ipoib_sendq_post_backlog(sq, false);
unlock:
	spin_unlock(&sq->lock);
}

/*
 * Sets the queue's caps, window and Q_Key. A closed queue starts to accept
 * packets, but posts none until ipoib_sendq_run(). An open queue keeps its state.
 */
void ipoib_sendq_open(struct ipoib_sendq *sq, const struct ipoib_tx_caps *caps, u32 window,
		      u32 qkey)
{
	spin_lock_bh(&sq->lock);
	sq->caps = *caps;
	sq->window = min(window, sq->size);
	sq->signal_interval = min(sq->window / IPOIB_SIGNALS_PER_WINDOW, IPOIB_MAX_SIGNAL_INTERVAL);
	sq->qkey = qkey;
	if (sq->state == IPOIB_SENDQ_CLOSED)
		sq->state = IPOIB_SENDQ_PAUSED;
	spin_unlock_bh(&sq->lock);
}

void ipoib_sendq_run(struct ipoib_sendq *sq)
{
	spin_lock_bh(&sq->lock);
	if (sq->state == IPOIB_SENDQ_PAUSED) {
		sq->state = IPOIB_SENDQ_RUNNING;
		if (sq->backlogged)
			ipoib_sendq_post_backlog(sq, false);
	}
	spin_unlock_bh(&sq->lock);
}

/*
 * Posts what is staged, and refuses all further packets. The backlog is moved to
 * @unsent, or dropped if that is NULL.
 */
void ipoib_sendq_close(struct ipoib_sendq *sq, struct sk_buff_head *unsent)
{
	spin_lock_bh(&sq->lock);
	ipoib_sendq_doorbell(sq);
	sq->state = IPOIB_SENDQ_CLOSED;
	/* The backlog can be empty, because others dropped from it, and still own flows. */
	if (sq->ring)
		ipoib_backlog_flush(&sq->backlog, unsent);
	ipoib_ring_memory_cancel(ipoib_sendq_memory(sq), &sq->starved);
	WRITE_ONCE(sq->backlogged, false);
	sq->fence_wanted = false;
	spin_unlock_bh(&sq->lock);
}

/*
 * Posts the drain marker, a signalled send that the HCA flushes after all earlier
 * ones. The queue must be closed and its QP in the error state. sq->drained
 * completes when NAPI sees the marker. If no send is outstanding it completes at
 * once, unless @always asks for a marker anyway.
 */
int ipoib_sendq_post_marker(struct ipoib_sendq *sq, bool always)
{
	struct ib_ud_wr marker = {
		.wr.wr_id = sq->tag | IPOIB_WR_MARKER,
		.wr.opcode = IB_WR_SEND,
		.wr.send_flags = IB_SEND_SIGNALED,
	};
	struct ipoib_ah *ah = NULL;
	int err = 0;

	spin_lock_bh(&sq->lock);
	if (always || sq->head != sq->tail) {
		/* A UD send needs an address handle even to be flushed, so borrow the last. */
		if (sq->head != sq->tail)
			ah = ipoib_sendq_slot(sq, sq->head - 1)->ah;
		if (ah) {
			sq->marker_ah = ipoib_ah_get(ah);
			marker.ah = ah->ibah;
		}
		err = ib_post_send(ipoib_sendq_qp(sq)->ibqp, &marker.wr, NULL);
	} else {
		complete_all(&sq->drained);
	}
	spin_unlock_bh(&sq->lock);
	return err;
}

/* Frees the ring and its packets. Neither the HCA nor NAPI may still be using it. */
void ipoib_sendq_free(struct ipoib_sendq *sq)
{
	u32 bytes = 0;

	if (!sq->ring)
		return;

	timer_delete_sync(&sq->progress.timer);
	ipoib_ah_put(sq->marker_ah);
	sq->marker_ah = NULL;
	while (sq->tail != sq->head)
		bytes += ipoib_sendq_retire(sq, ipoib_sendq_slot(sq, sq->tail++), 0);
	ipoib_sendq_uncharge(sq, bytes);
	ipoib_slot_pool_shrink(&sq->pool, sq->hca, 0);
	kvfree(sq->ring);
	sq->ring = NULL;

	if (ipoib_ring_memory_has_waiters(ipoib_sendq_memory(sq)))
		ipoib_channel_poll_now(ipoib_sendq_qp(sq)->ch);
}

/* Removes the queue from the channel's table. NAPI may use it for one more grace period. */
void ipoib_sendq_unlist(struct ipoib_sendq *sq)
{
	if (sq->ring)
		xa_erase_bh(&ipoib_sendq_qp(sq)->ch->sendqs, ipoib_wr_index(sq->tag));
}

/*
 * Allocates a ring of @size positions, a power of two, and adds the queue to the
 * channel's table. With @for_packets it gets its first slots now, so that it can
 * send even when atomic allocations fail.
 */
int ipoib_sendq_alloc(struct ipoib_sendq *sq, u32 size, bool for_packets)
{
	struct ipoib_channel *ch = ipoib_sendq_qp(sq)->ch;
	struct ipoib_port *port = ch->priv->port;
	int err = 0;

	sq->ring = kvmalloc_array(size, sizeof(*sq->ring), GFP_KERNEL);
	if (!sq->ring)
		return -ENOMEM;

	spin_lock_bh(&sq->lock);
	sq->hca = port->hca;
	sq->size = size;
	sq->signalled = sq->head;
	sq->tail = sq->head;
	sq->unsignalled_bytes = 0;
	sq->progress.running = false;
	sq->progress.stalls = 0;
	dql_init(&sq->dql, HZ);
	spin_unlock_bh(&sq->lock);
	reinit_completion(&sq->drained);

	if (for_packets)
		err = ipoib_slot_pool_grow(&sq->pool, port, GFP_KERNEL);
	if (!err)
		err = ipoib_channel_add_queue(ch, &ch->sendqs, sq, &sq->tag);
	if (err)
		ipoib_sendq_free(sq);
	return err;
}

void ipoib_sendq_init(struct ipoib_sendq *sq)
{
	spin_lock_init(&sq->lock);
	sq->head = IPOIB_RING_START;
	sq->signalled = IPOIB_RING_START;
	sq->tail = IPOIB_RING_START;
	ipoib_sendq_clear_chain(sq);
	ipoib_backlog_init(&sq->backlog, ipoib_sendq_qp(sq)->ch);
	INIT_LIST_HEAD(&sq->starved);
	ipoib_progress_init(sq);
	init_completion(&sq->failed);
	init_completion(&sq->drained);
}
