// SPDX-License-Identifier: GPL-2.0
/*
 * Packets are staged in the slots of a ring, and a doorbell posts all staged slots
 * to the HCA as one chain.
 *
 * Completions are costly, so only some sends are signalled, that is, ask for one.
 * Sends complete in order, so a completion retires its own slot and every earlier
 * one. A send is signalled in three cases:
 *
 * - It is the last before a doorbell, and it or an unsignalled send before it holds
 *   an skb. No further packet may come, and the skb must not stay charged to its
 *   socket. A small packet does not count, because it is copied into its slot and
 *   freed at once.
 * - A quarter of the window has been staged since the last signalled send. So a
 *   full ring always has a completion to come, which frees slots and restarts the
 *   backlog.
 * - It is the last before a doorbell, and the progress timer is not running. That
 *   gives the timer a completion to wait for, so a dead peer is noticed even if it
 *   is sent only small packets.
 */

#include <net/gro.h>

#include "common/stats.h"
#include "queue/qp.h"

#define IPOIB_PROGRESS_TICK	IPOIB_ORPHAN_DELAY
#define IPOIB_STALLED_TICKS	10
/* This outlasts our transport retries, and many of a Linux peer's 655 ms RNR waits. */
#define IPOIB_HUNG_TICKS	80

#define IPOIB_SIGNALS_PER_WINDOW	4

/* A fence may join a backlog that is too full for packets, but not without limit. */
#define IPOIB_MAX_FENCE_BACKLOG	(2 * IPOIB_MAX_BACKLOG)

static struct ipoib_qp *ipoib_sendq_qp(struct ipoib_sendq *sq)
{
	return container_of(sq, struct ipoib_qp, sq);
}

static struct ipoib_dev *ipoib_sendq_priv(struct ipoib_sendq *sq)
{
	return ipoib_sendq_qp(sq)->ch->priv;
}

static struct ipoib_send_slot *ipoib_sendq_slot(struct ipoib_sendq *sq, u32 counter)
{
	return &sq->slots[counter & (sq->size - 1)];
}

static void ipoib_sendq_signal_last(struct ipoib_sendq *sq)
{
	ipoib_sendq_slot(sq, sq->head - 1)->ud.wr.send_flags |= IB_SEND_SIGNALED;
	sq->signalled = sq->head;
	sq->must_signal = false;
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

/* Puts @skb in the next slot, which must be free. An empty skb is a fence. */
static void ipoib_sendq_stage(struct ipoib_sendq *sq, struct sk_buff *skb, struct ipoib_dest dest)
	__must_hold(&sq->lock)
{
	struct ipoib_send_slot *slot = ipoib_sendq_slot(sq, sq->head);

	slot->ud.wr.send_flags = 0;
	if (unlikely(!skb->len)) {
		slot->ud.wr.num_sge = 0;
	} else if (unlikely(ipoib_sendq_load(sq, slot, skb, dest))) {
		ipoib_drop(ipoib_sendq_priv(sq), skb, IPOIB_TX_DMA_FAILED);
		return;
	}

	/* Bottom halves are off, so a copied skb may go to NAPI's per-CPU cache. */
	if (slot->skb)
		sq->must_signal = true;
	else
		napi_consume_skb(skb, NAPI_POLL_WEIGHT);

	/* Some HCAs free their queue entries only when a later completion is polled. */
	sq->head++;
	if (sq->head - sq->signalled >= sq->window / IPOIB_SIGNALS_PER_WINDOW)
		ipoib_sendq_signal_last(sq);
}

static void ipoib_sendq_fail(struct ipoib_sendq *sq, enum ipoib_qp_event event)
	__must_hold(&sq->lock)
{
	struct ipoib_qp *qp = ipoib_sendq_qp(sq);

	if (sq->state == IPOIB_SENDQ_RUNNING)
		sq->state = IPOIB_SENDQ_PAUSED;
	qp->ops->event(qp, event);
}

/*
 * Undoes a failed ib_post_send(). The requests before @bad were posted, so they
 * keep their slots. @bad and those after it are dropped.
 */
static void ipoib_sendq_post_failed(struct ipoib_sendq *sq, const struct ib_send_wr *bad)
	__must_hold(&sq->lock)
{
	struct ipoib_send_slot *slot;

	do {
		slot = ipoib_sendq_slot(sq, --sq->head);
		ipoib_slot_release(sq->hca, slot, 0);
		ipoib_count(ipoib_sendq_priv(sq), IPOIB_TX_POST_FAILED);
	} while (&slot->ud.wr != bad && sq->head != sq->posted);

	/* The signalled send may be among those dropped, so expect no completion. */
	sq->signalled = sq->tail;
	ipoib_sendq_fail(sq, IPOIB_QP_FAILED);
}

static void ipoib_sendq_doorbell(struct ipoib_sendq *sq)
	__must_hold(&sq->lock)
{
	struct ipoib_qp *qp = ipoib_sendq_qp(sq);
	struct ib_send_wr *first, *last, *next;
	const struct ib_send_wr *bad;

	lockdep_assert_held(&sq->lock);

	if (sq->posted == sq->head)
		return;

	/* The top of this file explains which sends are signalled. */
	if (sq->must_signal || !sq->watched)
		ipoib_sendq_signal_last(sq);
	if (unlikely(!sq->watched)) {
		sq->watched = true;
		sq->watched_tail = sq->tail;
		mod_timer(&sq->progress, jiffies + IPOIB_PROGRESS_TICK);
	}

	/* The work requests are linked in a circle, which is cut just for this call. */
	first = &ipoib_sendq_slot(sq, sq->posted)->ud.wr;
	last = &ipoib_sendq_slot(sq, sq->head - 1)->ud.wr;
	next = last->next;
	last->next = NULL;
	bad = first;	/* not every provider sets it */
	if (unlikely(ib_post_send(qp->ibqp, first, &bad)))
		ipoib_sendq_post_failed(sq, bad);
	last->next = next;
	sq->posted = sq->head;
	WRITE_ONCE(qp->last_used, jiffies);
}

static bool ipoib_sendq_has_room(const struct ipoib_sendq *sq)
{
	return sq->state == IPOIB_SENDQ_RUNNING && sq->head - sq->tail < sq->window;
}

static void ipoib_sendq_add(struct ipoib_sendq *sq, struct sk_buff *skb, struct ipoib_dest dest)
	__must_hold(&sq->lock)
{
	/* See ipoib_sendq_orphan(). */
	if (unlikely(sq->stalls))
		skb_orphan(skb);

	/* This cannot overtake the backlog, which is posted as soon as there is room. */
	if (likely(ipoib_sendq_has_room(sq)))
		ipoib_sendq_stage(sq, skb, dest);
	else
		ipoib_backlog_add(&sq->backlog, skb, dest);
}

static void ipoib_sendq_post_backlog(struct ipoib_sendq *sq)
	__must_hold(&sq->lock)
{
	struct ipoib_qp *qp = ipoib_sendq_qp(sq);
	struct ipoib_dest dest;
	struct sk_buff *skb;

	if (ipoib_backlog_empty(&sq->backlog))
		return;

	while (ipoib_sendq_has_room(sq) && (skb = ipoib_backlog_take(&sq->backlog, &dest))) {
		ipoib_sendq_stage(sq, skb, dest);
		ipoib_ah_put(dest.ah);
	}
	ipoib_sendq_doorbell(sq);
	if (ipoib_backlog_empty(&sq->backlog))
		qp->ops->event(qp, IPOIB_QP_CAUGHT_UP);
}

/**
 * ipoib_sendq_xmit() - send a packet, or add it to the backlog
 * @sq: the send queue
 * @skb: the packet
 * @dest: the destination of a datagram
 * @more: leave the doorbell to a further call, or to ipoib_sendq_flush()
 *
 * Context: Bottom halves must be off.
 * Return: @sq, having consumed @skb; or NULL if the queue is closed.
 */
struct ipoib_sendq *ipoib_sendq_xmit(struct ipoib_sendq *sq, struct sk_buff *skb,
				     struct ipoib_dest dest, bool more)
{
	struct sk_buff *list, *next;

	spin_lock(&sq->lock);
	if (unlikely(sq->state == IPOIB_SENDQ_CLOSED)) {
		spin_unlock(&sq->lock);
		return NULL;
	}

	if (unlikely(sq->backlog.bytes >= IPOIB_MAX_BACKLOG)) {
		ipoib_drop(ipoib_sendq_priv(sq), skb, IPOIB_TX_BACKLOG_FULL);
	} else if (likely(ipoib_fits(skb, &sq->limits))) {
		ipoib_sendq_add(sq, skb, dest);
	} else {
		list = ipoib_fit(ipoib_sendq_priv(sq), skb, &sq->limits);
		skb_list_walk_safe(list, skb, next) {
			skb_mark_not_on_list(skb);
			ipoib_sendq_add(sq, skb, dest);
		}
	}

	if (!more || !ipoib_sendq_has_room(sq))
		ipoib_sendq_doorbell(sq);
	spin_unlock(&sq->lock);
	return sq;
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
	struct sk_buff *skb = alloc_skb(0, GFP_ATOMIC);

	if (!skb)
		return;

	spin_lock_bh(&sq->lock);
	if (sq->state == IPOIB_SENDQ_CLOSED || sq->backlog.bytes >= IPOIB_MAX_FENCE_BACKLOG) {
		kfree_skb(skb);
	} else {
		ipoib_sendq_add(sq, skb, (struct ipoib_dest){});
		ipoib_sendq_doorbell(sq);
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
	ipoib_channel_mark(&ch->sendqs, sq, sq->tag, true);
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
	ipoib_sendq_fail(sq, IPOIB_QP_FAILED);
}

/* Handles a send completion in NAPI: frees the slots that it retires, and refills them. */
void ipoib_sendq_complete(struct ipoib_sendq *sq, const struct ib_wc *wc)
{
	u32 count;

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
		ipoib_slot_release(sq->hca, ipoib_sendq_slot(sq, sq->tail++), NAPI_POLL_WEIGHT);
	sq->stalls = 0;

	if (likely(wc->status == IB_WC_SUCCESS))
		ipoib_sendq_post_backlog(sq);
	else
		ipoib_sendq_send_failed(sq, wc->status);
unlock:
	spin_unlock(&sq->lock);
}

/* Returns whether a signalled send has yet to complete. The lock need not be held. */
bool ipoib_sendq_busy(struct ipoib_sendq *sq)
{
	return ipoib_ring_after(READ_ONCE(sq->signalled), READ_ONCE(sq->tail));
}

/*
 * Stops charging the queued packets to their sockets. One socket may send to many
 * peers, and a stalled peer must not use up its send buffer and so block the rest.
 */
static void ipoib_sendq_orphan(struct ipoib_sendq *sq)
	__must_hold(&sq->lock)
{
	struct sk_buff *skb;
	u32 i;

	for (i = sq->tail; i != sq->head; i++) {
		skb = ipoib_sendq_slot(sq, i)->skb;
		if (skb)
			skb_orphan(skb);
	}
	ipoib_backlog_orphan(&sq->backlog);
}

/*
 * Treats @sq as stalled if @other is. @sq is paused until a fence on @other is
 * answered, and a paused queue has no progress timer that would orphan its packets.
 */
void ipoib_sendq_share_stall(struct ipoib_sendq *sq, const struct ipoib_sendq *other)
{
	spin_lock_bh(&sq->lock);
	if (!sq->stalls && READ_ONCE(other->stalls)) {
		sq->stalls = 1;
		ipoib_sendq_orphan(sq);
	}
	spin_unlock_bh(&sq->lock);
}

static void ipoib_sendq_stalled(struct ipoib_sendq *sq)
	__must_hold(&sq->lock)
{
	struct ipoib_qp *qp = ipoib_sendq_qp(sq);

	/* The completion may be in the CQ already, and only its interrupt lost. */
	ipoib_channel_poll_now(qp->ch);

	if (++sq->stalls == 1) {
		ipoib_count(ipoib_sendq_priv(sq), IPOIB_TX_STALLS);
		ipoib_sendq_orphan(sq);
	} else if (sq->stalls >= IPOIB_HUNG_TICKS) {
		ipoib_sendq_fail(sq, IPOIB_QP_HUNG);
	} else if (sq->stalls % IPOIB_STALLED_TICKS == 0) {
		qp->ops->event(qp, IPOIB_QP_STALLED);
	}
}

/*
 * The progress timer. A doorbell starts it, and it stops itself at a tick that
 * finds no completion outstanding, so a busy queue does not touch it for each
 * packet.
 *
 * A tick that finds the tail where the previous one left it is a stall. The first
 * stall orphans the queued packets. Every IPOIB_STALLED_TICKS the owner is told, so
 * that it can check the path, and at IPOIB_HUNG_TICKS the queue gives up. Any
 * completion resets the count.
 */
static void ipoib_sendq_check_progress(struct timer_list *timer)
{
	struct ipoib_sendq *sq = timer_container_of(sq, timer, progress);

	spin_lock(&sq->lock);
	sq->watched = sq->state == IPOIB_SENDQ_RUNNING && ipoib_sendq_busy(sq);
	if (sq->watched) {
		if (sq->watched_tail == sq->tail)
			ipoib_sendq_stalled(sq);
		sq->watched_tail = sq->tail;
		mod_timer(timer, jiffies + IPOIB_PROGRESS_TICK);
	}
	spin_unlock(&sq->lock);
}

/*
 * Sets the queue's limits, window and Q_Key. A closed queue starts to accept
 * packets, but posts none until ipoib_sendq_run(). An open queue keeps its state.
 */
void ipoib_sendq_open(struct ipoib_sendq *sq, const struct ipoib_limits *limits, u32 window,
		      u32 qkey)
{
	spin_lock_bh(&sq->lock);
	sq->limits = *limits;
	sq->window = min(window, sq->size);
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
		ipoib_sendq_post_backlog(sq);
	}
	spin_unlock_bh(&sq->lock);
}

/*
 * Posts what is staged, and refuses all further packets. The backlog is moved to
 * @unsent, or dropped if that is NULL.
 */
void ipoib_sendq_close(struct ipoib_sendq *sq, struct sk_buff_head *unsent)
{
	struct ipoib_dest dest;
	struct sk_buff *skb;

	spin_lock_bh(&sq->lock);
	ipoib_sendq_doorbell(sq);
	sq->state = IPOIB_SENDQ_CLOSED;
	while ((skb = ipoib_backlog_take(&sq->backlog, &dest))) {
		ipoib_ah_put(dest.ah);
		if (!skb->len)
			consume_skb(skb);
		else if (unsent)
			__skb_queue_tail(unsent, skb);
		else
			ipoib_drop(ipoib_sendq_priv(sq), skb, IPOIB_TX_LINK_DOWN);
	}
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
	struct ipoib_ah *ah;
	int err = 0;

	spin_lock_bh(&sq->lock);
	if (always || sq->head != sq->tail) {
		/* A UD send needs an address handle even to be flushed, so borrow the last. */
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
	if (!sq->slots)
		return;

	timer_delete_sync(&sq->progress);
	ipoib_ah_put(sq->marker_ah);
	sq->marker_ah = NULL;
	ipoib_slots_free(sq->hca, sq->slots, sq->size);
	sq->slots = NULL;
}

/* Removes the queue from the channel's table. NAPI may use it for one more grace period. */
void ipoib_sendq_unlist(struct ipoib_sendq *sq)
{
	if (sq->slots)
		xa_erase_bh(&ipoib_sendq_qp(sq)->ch->sendqs, ipoib_wr_index(sq->tag));
}

/*
 * Allocates a ring of @size slots, a power of two, and adds the queue to the
 * channel's table. Unless @for_packets is set, the queue can send only fences.
 */
int ipoib_sendq_alloc(struct ipoib_sendq *sq, u32 size, bool for_packets)
{
	struct ipoib_channel *ch = ipoib_sendq_qp(sq)->ch;
	struct ipoib_port *port = ch->priv->port;
	int err;
	u32 i;

	sq->slots = ipoib_slots_alloc(port, size, for_packets);
	if (!sq->slots)
		return -ENOMEM;

	spin_lock_bh(&sq->lock);
	sq->hca = port->hca;
	sq->size = size;
	sq->signalled = sq->head;
	sq->tail = sq->head;
	sq->must_signal = false;
	sq->watched = false;
	sq->stalls = 0;
	spin_unlock_bh(&sq->lock);
	reinit_completion(&sq->drained);

	err = ipoib_channel_add_queue(ch, &ch->sendqs, sq, &sq->tag);
	if (err) {
		ipoib_sendq_free(sq);
		return err;
	}

	for (i = 0; i < size; i++)
		sq->slots[i].ud.wr.wr_id = sq->tag | FIELD_PREP(IPOIB_WR_SLOT, i);
	return 0;
}

void ipoib_sendq_init(struct ipoib_sendq *sq)
{
	spin_lock_init(&sq->lock);
	sq->head = IPOIB_RING_START;
	sq->posted = IPOIB_RING_START;
	sq->signalled = IPOIB_RING_START;
	sq->tail = IPOIB_RING_START;
	ipoib_backlog_init(&sq->backlog);
	timer_setup(&sq->progress, ipoib_sendq_check_progress, 0);
	init_completion(&sq->failed);
	init_completion(&sq->drained);
}
