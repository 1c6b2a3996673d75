// SPDX-License-Identifier: GPL-2.0
/*
 * The life of a send queue, and its timers.
 *
 * A doorbell starts the progress timer, which stops itself at a tick that finds no
 * completion outstanding. So a busy queue does not touch the timer for each packet. A
 * tick that finds the tail where the previous one left it is a stall, and any
 * completion resets the count of stalls.
 */

#include "common/stats.h"
#include "queue/qp.h"

/*
 * However large the ring is, at least one send in this many is signalled. Slots are freed
 * only by a completion, so this keeps light traffic from tying up many of them.
 */
#define IPOIB_MAX_SIGNAL_INTERVAL	((u32)IPOIB_MIN_SEND_RING / IPOIB_SIGNALS_PER_WINDOW)

/* The owner is told of a stall every second, so that it can check the path. */
#define IPOIB_STALLED_TICKS	10
/*
 * A queue gives up after this many stalls in a row, which is 8 seconds. That outlasts the
 * HCA's retries at our usual ACK time-out, and many of the 655 ms RNR waits that a peer
 * with the in-tree driver can cause.
 */
#define IPOIB_HUNG_TICKS	80
/*
 * ipoib_sendq_probe() is called for only this many stalls in a row. By then the ACK
 * time-out is nearly over, and the HCA will retransmit a lost message by itself.
 */
#define IPOIB_PROBE_TICKS	4
/*
 * If a window is too short for the round trip at this many ticks in a row, an automatic
 * connection ends, and any other uses its whole ring. The delay gives busy TX queues that share
 * the ring time to get lanes, and thus rings, of their own.
 */
#define IPOIB_FAR_TICKS		3

static void ipoib_sendq_stalled(struct ipoib_qp *qp)
	__must_hold(&qp->sq.lock)
{
	struct ipoib_progress *progress = &qp->sq.progress;

	/* The completion may be in the CQ already, and only its interrupt lost. */
	ipoib_channel_poll_now(qp->ch);

	if (++progress->stalls == 1) {
		ipoib_count(qp->ch->priv, IPOIB_TX_STALLS);
		ipoib_sendq_orphan(&qp->sq);
	}
	if (progress->stalls >= progress->max_stalls || progress->optional) {
		qp->sq.state = IPOIB_SENDQ_PAUSED;
		qp->ops->event(qp, IPOIB_QP_HUNG);
	} else if (progress->stalls % IPOIB_STALLED_TICKS == 0) {
		qp->ops->event(qp, IPOIB_QP_STALLED);
	}

	if (qp->ibqp->qp_type == IB_QPT_RC && progress->stalls <= IPOIB_PROBE_TICKS)
		ipoib_sendq_probe(&qp->sq);
}

/*
 * Returns whether @sq's ring is too short for a rate of @sends sends in @time jiffies. It is if
 * that rate would keep it at least three quarters full, even if each send completed in the
 * least time that we have measured. The ring then caps the rate, since it allows only
 * @sq->window sends in each round trip. Datagrams have no such cap.
 */
bool ipoib_sendq_is_too_short(const struct ipoib_sendq *sq, u32 sends, unsigned long time)
{
	u64 in_flight = div64_u64((u64)sends * sq->timing.least_ns, jiffies_to_nsecs(time));

	return in_flight >= sq->window - sq->window / 4;
}

static void ipoib_sendq_check_distance(struct ipoib_qp *qp)
	__must_hold(&qp->sq.lock)
{
	struct ipoib_progress *progress = &qp->sq.progress;
	unsigned long since_tick = jiffies - progress->timer.expires + IPOIB_STALL_TIME;

	if (!ipoib_sendq_is_too_short(&qp->sq, qp->sq.tail - progress->tail, since_tick))
		progress->far_ticks = 0;
	else if (++progress->far_ticks == IPOIB_FAR_TICKS && progress->optional)
		qp->ops->event(qp, IPOIB_QP_TOO_FAR);
	else if (progress->far_ticks == IPOIB_FAR_TICKS)
		qp->sq.window = qp->sq.size - 1;
}

static void ipoib_sendq_tick(struct timer_list *timer)
{
	struct ipoib_sendq *sq = timer_container_of(sq, timer, progress.timer);
	struct ipoib_progress *progress = &sq->progress;

	spin_lock(&sq->lock);
	progress->running = sq->state != IPOIB_SENDQ_CLOSED && ipoib_sendq_busy(sq);
	if (progress->running) {
		if (progress->tail == sq->tail)
			ipoib_sendq_stalled(ipoib_sendq_qp(sq));
		else
			ipoib_sendq_check_distance(ipoib_sendq_qp(sq));
		progress->tail = sq->tail;
		mod_timer(timer, jiffies + IPOIB_STALL_TIME);
	} else if (sq->state == IPOIB_SENDQ_RUNNING) {
		/* The burst is over. */
		ipoib_slot_pool_shrink(&sq->pool, sq->hca, IPOIB_MIN_SEND_RING);
	}

	if (progress->wary_ticks)
		progress->wary_ticks--;
	ipoib_pacing_tick(&sq->pacing);
	/*
	 * Wake the stopped TX queues at every tick, because the backlog that they wait for
	 * may never empty: the peer may have stalled, or other TX queues, which are not
	 * stopped, may keep filling it.
	 */
	ipoib_sendq_wake_txqs(sq);
	spin_unlock(&sq->lock);
}

static enum hrtimer_restart ipoib_sendq_next_burst(struct hrtimer *timer)
{
	struct ipoib_sendq *sq = container_of(timer, struct ipoib_sendq, pacing.timer);

	spin_lock(&sq->lock);
	if (sq->backlogged)
		ipoib_sendq_post_backlog(sq);
	spin_unlock(&sq->lock);
	return HRTIMER_NORESTART;
}

/*
 * Lets @sq go without a completion for @ms milliseconds, but no less than IPOIB_HUNG_TICKS
 * stalls, before it reports IPOIB_QP_HUNG. Call this before opening the queue.
 */
void ipoib_sendq_allow_silence(struct ipoib_sendq *sq, u64 ms)
{
	u32 ticks = div_u64(ms, jiffies_to_msecs(IPOIB_STALL_TIME));

	sq->progress.max_stalls = max_t(u32, ticks, IPOIB_HUNG_TICKS);
}

/*
 * Makes @sq a paced queue. Any of its packets may have to be sent again, so none is freed before
 * it has completed. Call this before opening the queue.
 */
void ipoib_sendq_pace(struct ipoib_sendq *sq, u32 gap_ns)
{
	sq->pacing.gap_ns = gap_ns;
	sq->pacing.end = sq->head;
	sq->copy_max = 0;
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
	/* One work request is kept for the drain marker. */
	sq->window = min(window, sq->size - 1);
	sq->signal_interval = min(sq->window / IPOIB_SIGNALS_PER_WINDOW, IPOIB_MAX_SIGNAL_INTERVAL);
	sq->qkey = qkey;
	if (sq->state == IPOIB_SENDQ_CLOSED)
		/* Pairs with ipoib_sendq_xmit(), which reads the caps without the lock. */
		smp_store_release(&sq->state, IPOIB_SENDQ_PAUSED);
	spin_unlock_bh(&sq->lock);
}

void ipoib_sendq_run(struct ipoib_sendq *sq)
{
	spin_lock_bh(&sq->lock);
	if (sq->state == IPOIB_SENDQ_PAUSED && !sq->closing) {
		sq->state = IPOIB_SENDQ_RUNNING;
		if (sq->backlogged)
			ipoib_sendq_post_backlog(sq);
	}
	spin_unlock_bh(&sq->lock);
}

/*
 * Marks @sq as stalled exactly while @other is, and orphans @sq's packets when a stall begins.
 * @sq is paused until a fence on @other is answered. It has no send outstanding, so its own
 * progress timer, which would otherwise orphan them, is not running.
 */
void ipoib_sendq_follow_stall(struct ipoib_sendq *sq, const struct ipoib_sendq *other)
{
	bool stalled = READ_ONCE(other->progress.stalls);

	spin_lock_bh(&sq->lock);
	if (stalled && !sq->progress.stalls)
		ipoib_sendq_orphan(sq);
	sq->progress.stalls = stalled;
	spin_unlock_bh(&sq->lock);
}

/*
 * Pauses @sq, so that no more packets enter its ring. Returns true if sends are still to be
 * posted or to complete. A stalled queue's sends count only with @even_stalled.
 */
bool ipoib_sendq_wind_down(struct ipoib_sendq *sq, bool even_stalled)
{
	bool busy;

	spin_lock_bh(&sq->lock);
	if (sq->state == IPOIB_SENDQ_RUNNING)
		sq->state = IPOIB_SENDQ_PAUSED;
	busy = ipoib_sendq_will_be_served(sq) && (even_stalled || !sq->progress.stalls);
	spin_unlock_bh(&sq->lock);
	return busy;
}

/* Moves the backlog of a paused queue to the end of @unsent. */
void ipoib_sendq_take_backlog(struct ipoib_sendq *sq, struct sk_buff_head *unsent)
{
	spin_lock_bh(&sq->lock);
	ipoib_backlog_flush(&sq->backlog, unsent);
	spin_unlock_bh(&sq->lock);
}

/*
 * Posts what is staged, and refuses all further packets. The returned packets and the
 * backlog are moved to @unsent, or dropped if that is NULL.
 */
void ipoib_sendq_close(struct ipoib_sendq *sq, struct sk_buff_head *unsent)
{
	struct sk_buff *skb;

	spin_lock_bh(&sq->lock);
	ipoib_sendq_wait_for_claims(sq);
	ipoib_sendq_doorbell(sq);
	WRITE_ONCE(sq->state, IPOIB_SENDQ_CLOSED);
	if (unsent)
		skb_queue_splice_tail_init(&sq->returned, unsent);
	while ((skb = __skb_dequeue(&sq->returned)))
		ipoib_drop(ipoib_sendq_qp(sq)->ch->priv, skb, IPOIB_TX_LINK_DOWN);
	ipoib_backlog_flush(&sq->backlog, unsent);
	/*
	 * The progress timer no longer looks for stalls. The ring's packets may never
	 * complete, and TCP does not retransmit a packet that its socket still pays for.
	 */
	ipoib_sendq_orphan(sq);
	ipoib_sendq_wake_txqs(sq);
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
		/*
		 * A UD send needs an address handle even to be flushed, so borrow the
		 * last send's.
		 */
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
	if (!sq->ring)
		return;

	timer_delete_sync(&sq->progress.timer);
	hrtimer_cancel(&sq->pacing.timer);
	ipoib_ah_put(sq->marker_ah);
	sq->marker_ah = NULL;
	ipoib_sendq_discard_all(sq);
	ipoib_slot_pool_shrink(&sq->pool, sq->hca, 0);
	kvfree(sq->ring);
	sq->ring = NULL;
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

	sq->ring = kvmalloc_node(array_size(size, sizeof(*sq->ring)), GFP_KERNEL, ch->node);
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
	sq->timing = (struct ipoib_send_timing){};
	dql_init(&sq->dql, HZ);
	spin_unlock_bh(&sq->lock);
	reinit_completion(&sq->drained);

	if (for_packets)
		err = ipoib_slot_pool_grow(&sq->pool, port, GFP_KERNEL, ch->node);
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
	sq->copy_max = IPOIB_SLOT_COPY_MAX;
	__skb_queue_head_init(&sq->returned);
	ipoib_sendq_clear_chain(sq);
	ipoib_backlog_init(&sq->backlog, ipoib_sendq_qp(sq)->ch->priv, &sq->caps);
	sq->progress.max_stalls = IPOIB_HUNG_TICKS;
	timer_setup(&sq->progress.timer, ipoib_sendq_tick, 0);
	hrtimer_setup(&sq->pacing.timer, ipoib_sendq_next_burst, CLOCK_MONOTONIC,
		      HRTIMER_MODE_ABS_SOFT);
	init_completion(&sq->failed);
	init_completion(&sq->drained);
}
