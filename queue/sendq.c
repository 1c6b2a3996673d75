// SPDX-License-Identifier: GPL-2.0
/*
 * Packets are staged in the slots of a ring, and a doorbell posts all staged slots
 * to the HCA as one chain.
 *
 * The HCA sends a ring in order, so whatever is in it delays every later packet.
 * A byte queue limit therefore keeps the ring just deep enough for the link, and
 * other packets wait in the backlog, where flows are served fairly. Small packets are
 * copied, cost the link little, and are left out of that limit.
 *
 * An RC send completes a round trip after it has left. So on a long link most of the
 * ring is not waiting here, but is on its way. See ipoib_sendq_end_timing().
 *
 * Many TX queues may share one send queue, so nothing slow happens under its lock.
 * A packet is fitted before the lock is taken. To map packets for DMA, a sender claims
 * slots, drops the lock, and takes it again to stage them. Unmapping is outside it too.
 *
 * Completions are costly, so only some sends are signalled, that is, ask for one.
 * Sends complete in order, so a completion retires its own slot and every earlier
 * one. A send is signalled in five cases:
 *
 * - It is the last before a doorbell, and it or an unsignalled send before it holds
 *   an skb. No further packet may come, and the skb must not stay charged to its
 *   socket. A small packet does not count if it was copied into its slot and freed,
 *   as it is on every queue but a paced one.
 * - A quarter of the window or of the byte limit has been staged since the last
 *   signalled send, so the ring is refilled before it runs empty.
 * - It takes the last slot that we could allocate. So a full ring always has a
 *   completion to come, which frees slots and restarts the backlog.
 * - It is the last before a doorbell, and the progress timer is not running. That
 *   gives the timer a completion to wait for, so a dead peer is noticed even if it
 *   is sent only small packets.
 * - It is the last before a doorbell, soon after an RNR wait. After another wait, a new
 *   connection takes over, and it must know when this ring is empty.
 */

#include <net/gro.h>
#include <net/sch_generic.h>

#include "common/load.h"
#include "common/stats.h"
#include "queue/qp.h"

#define IPOIB_SERVING_ROUNDS		3
/*
 * The byte limit does not apply while the ring holds fewer bytes than this, so that a lost
 * message is likely to have another behind it. ipoib_sendq_probe() says why that matters.
 */
#define IPOIB_MIN_RING_BYTES		SZ_32K
#define IPOIB_MIN_SIGNAL_BYTES		SZ_64K

/*
 * If sends take longer than this to complete, packets are orphaned as they are posted. TCP
 * Small Queues allow a socket 1 MiB of packets that have not completed, which at this delay
 * limits it to 84 Gb/s, and at a longer delay to less.
 */
#define IPOIB_SLOW_SEND_NS		(100 * NSEC_PER_USEC)

/*
 * When a peer with the in-tree driver has no receive buffer, its RNR NAK makes our HCA wait
 * for 655 ms. Our progress timer counts at least this many stalls in that time, even at HZ=100.
 */
#define IPOIB_RNR_STALLS		4
/*
 * A pause of the fabric or a lost message takes as long, so one such wait proves little. A
 * second one must follow within so many ticks of the progress timer: a minute of sending.
 */
#define IPOIB_WARY_TICKS		600

/* Claimed slots, in the order of their packets */
struct ipoib_claims {
	struct ipoib_send_slot *first;
	struct ipoib_send_slot **end;
};

static struct ipoib_dev *ipoib_sendq_priv(struct ipoib_sendq *sq)
{
	return ipoib_sendq_qp(sq)->ch->priv;
}

/* Whether @skb is copied into its slot, so that the ring need not hold it. */
static bool ipoib_sendq_copies(const struct ipoib_sendq *sq, const struct sk_buff *skb)
{
	return skb->len <= sq->copy_max && !skb_is_gso(skb);
}

static void ipoib_sendq_signal_last(struct ipoib_sendq *sq)
{
	if (unlikely(jiffies - sq->timing.jiffy >= 1 && !sq->timing.posted_at)) {
		sq->timing.jiffy = jiffies;
		sq->timing.posted_at = ktime_get_ns();
		sq->timing.end = sq->head;
		sq->timing.alone = !ipoib_sendq_busy(sq);
	}
	ipoib_sendq_slot(sq, sq->head - 1)->ud.wr.send_flags |= IB_SEND_SIGNALED;
	sq->signalled = sq->head;
	sq->unsignalled_bytes = 0;
}

/*
 * Updates @sq->timing and the floor of the byte limit, when the timed send has completed.
 *
 * The byte limit grows only when a poll finds the ring empty. On a long link that never
 * happens, because some sends are always waiting for their acknowledgment. So we give the limit
 * a floor: twice the bytes that complete, at the present rate, in @sq->timing.least_ns. While
 * the byte limit is what holds the rate down, about one limit's worth completes in that time,
 * so each timed send doubles the floor.
 */
static noinline void ipoib_sendq_end_timing(struct ipoib_sendq *sq)
	__must_hold(&sq->lock)
{
	struct ipoib_send_timing *timing = &sq->timing;
	u32 bytes = sq->dql.num_completed - timing->completed;
	u64 now = ktime_get_ns(), floor;
	u32 taken = min_t(u64, now - timing->posted_at, NSEC_PER_SEC);

	/*
	 * least_ns must be able to rise, as the fabric or the interrupts may have become
	 * slower. Only a send that had no earlier one to wait for can show that, since any
	 * other may just have been queued behind our own.
	 */
	if (timing->alone || taken < timing->least_ns)
		timing->least_ns = taken;
	WRITE_ONCE(timing->slow, taken > IPOIB_SLOW_SEND_NS);

	floor = 2 * div64_u64((u64)bytes * timing->least_ns, now - timing->completed_at + 1);
	/* The floor falls slowly, because a sender that pauses lowers the rate that we see. */
	sq->dql.min_limit = clamp_t(u64, floor, sq->dql.min_limit / 8 * 7, DQL_MAX_LIMIT);

	timing->posted_at = 0;
	timing->completed_at = now;
	timing->completed = sq->dql.num_completed;
}

/* Presets the byte limit's floor for traffic that already flows at @rate bytes a second. */
void ipoib_sendq_expect_rate(struct ipoib_sendq *sq, u64 rate)
{
	u64 in_flight = mul_u64_u32_div(rate, READ_ONCE(sq->timing.least_ns), NSEC_PER_SEC);

	spin_lock_bh(&sq->lock);
	sq->dql.min_limit = min_t(u64, 2 * in_flight, DQL_MAX_LIMIT);
	dql_completed(&sq->dql, 0);
	spin_unlock_bh(&sq->lock);
}

/*
 * Puts @slot at the head of the ring, and appends its work request to @sq->chain, which the
 * next doorbell posts.
 */
static __always_inline void ipoib_sendq_append(struct ipoib_sendq *sq, struct ipoib_send_slot *slot)
{
	u32 index = sq->head++ & (sq->size - 1);

	sq->ring[index] = slot;
	slot->ud.wr.wr_id = sq->tag | FIELD_PREP(IPOIB_WR_SLOT, index);
	*sq->chain_end = &slot->ud.wr;
	sq->chain_end = &slot->ud.wr.next;
}

/*
 * Frees a slot whose skb was mapped rather than copied, once that skb has been released.
 * The caller must report the slot's truesize to dql_completed().
 */
static void ipoib_sendq_put_large(struct ipoib_sendq *sq, struct ipoib_send_slot *slot)
{
	sq->ring_bytes -= slot->truesize;
	sq->ring_charge -= slot->charge;
	ipoib_slot_put(&sq->pool, slot);
}

/* Like ipoib_sendq_put_large(), for a slot whose packet will not complete. */
static void ipoib_sendq_cancel_large(struct ipoib_sendq *sq, struct ipoib_send_slot *slot)
{
	dql_completed(&sq->dql, slot->truesize);
	ipoib_send_refund(ipoib_sendq_priv(sq), slot->charge);
	ipoib_sendq_put_large(sq, slot);
}

/* Returns @slot to the pool without a completion, and unmaps and frees any skb in it. */
static void ipoib_sendq_discard(struct ipoib_sendq *sq, struct ipoib_send_slot *slot)
{
	if (slot->skb) {
		ipoib_slot_release_skb(sq->hca, slot, 0);
		ipoib_sendq_cancel_large(sq, slot);
	} else {
		ipoib_slot_put(&sq->pool, slot);
	}
}

/* Frees what is left in the ring. Neither the HCA nor NAPI may still be using it. */
void ipoib_sendq_discard_all(struct ipoib_sendq *sq)
{
	while (sq->tail != sq->head)
		ipoib_sendq_discard(sq, ipoib_sendq_slot(sq, sq->tail++));
}

/* Stops charging the queued packets to their sockets, which may have other peers to send to. */
void ipoib_sendq_orphan(struct ipoib_sendq *sq)
	__must_hold(&sq->lock)
{
	struct ipoib_send_slot *slot;
	u32 i, charge;

	for (i = sq->tail; i != sq->head; i++) {
		slot = ipoib_sendq_slot(sq, i);
		charge = slot->skb ? ipoib_send_orphan(ipoib_sendq_priv(sq), slot->skb) : 0;
		slot->charge += charge;
		sq->ring_charge += charge;
	}
	ipoib_backlog_orphan(&sq->backlog);
}

static noinline bool ipoib_sendq_add_slots(struct ipoib_sendq *sq)
{
	struct ipoib_channel *ch = ipoib_sendq_qp(sq)->ch;

	return sq->pool.count < sq->window &&
	       !ipoib_slot_pool_grow(&sq->pool, ch->priv->port, GFP_ATOMIC | __GFP_NOWARN,
				     ch->node);
}

/* Takes a slot for @skb. There must be a free slot. */
static __always_inline struct ipoib_send_slot *
ipoib_sendq_take_slot(struct ipoib_sendq *sq, const struct sk_buff *skb, struct ipoib_dest dest)
	__must_hold(&sq->lock)
{
	struct ipoib_send_slot *slot = ipoib_slot_get(&sq->pool);

	if (dest.ah)
		ipoib_slot_address(slot, skb, dest, sq->qkey);
	if (unlikely(!sq->pool.free))
		ipoib_sendq_add_slots(sq);
	return slot;
}

/*
 * Adds @slot, which holds a packet of @len bytes, to the ring and counts the packet. The send
 * is signalled if @sq->signal_interval is reached, or if no free or claimed slot is left.
 */
static __always_inline void ipoib_sendq_stage(struct ipoib_sendq *sq, struct ipoib_send_slot *slot,
					      u32 len)
	__must_hold(&sq->lock)
{
	ipoib_sendq_append(sq, slot);
	ipoib_count_tx(ipoib_sendq_qp(sq)->traffic, len + sizeof(struct ipoib_header));
	sq->bytes += len;
	if (sq->head - sq->signalled >= sq->signal_interval ||
	    unlikely(!sq->pool.free && !sq->claimed))
		ipoib_sendq_signal_last(sq);
}

static __always_inline void ipoib_sendq_claim(struct ipoib_sendq *sq, struct ipoib_claims *claims,
					      struct sk_buff *skb, struct ipoib_dest dest,
					      u32 charge)
	__must_hold(&sq->lock)
{
	struct ipoib_send_slot *slot = ipoib_sendq_take_slot(sq, skb, dest);

	slot->skb = skb;
	slot->charge = charge;
	slot->truesize = ipoib_sendq_copies(sq, skb) ? 0 : skb->truesize;
	if (slot->truesize) {
		sq->ring_bytes += slot->truesize;
		dql_queued(&sq->dql, slot->truesize);
	}
	sq->claimed++;

	slot->next = NULL;
	*claims->end = slot;
	claims->end = &slot->next;
}

/*
 * Copies or DMA-maps the packet of each claimed slot in the list that starts at @slot. Sets
 * slot->failed where the mapping fails.
 */
static noinline void ipoib_sendq_load(struct ipoib_sendq *sq, struct ipoib_send_slot *slot)
{
	struct ipoib_qp *qp = ipoib_sendq_qp(sq);

	lockdep_assert_not_held(&sq->lock);

	for (; slot; slot = slot->next) {
		slot->failed = slot->truesize && ipoib_slot_map(sq->hca, slot, qp->extended);
		if (!slot->truesize)
			ipoib_slot_copy(sq->hca, slot, slot->skb, qp->extended, qp->max_inline);
		else if (READ_ONCE(sq->timing.slow))
			/*
			 * Sends are slow to complete. Orphan the packet, or its socket would
			 * count it as unsent for a whole round trip.
			 */
			slot->charge += ipoib_send_orphan(qp->ch->priv, slot->skb);
	}
}

static __always_inline void ipoib_sendq_stage_claimed(struct ipoib_sendq *sq,
						      struct ipoib_send_slot *slot)
	__must_hold(&sq->lock)
{
	struct sk_buff *skb = slot->skb;

	sq->claimed--;
	sq->ring_charge += slot->charge;
	if (unlikely(slot->failed)) {
		slot->skb = NULL;
		ipoib_sendq_cancel_large(sq, slot);
		ipoib_drop(ipoib_sendq_priv(sq), skb, IPOIB_TX_DMA_FAILED);
		return;
	}

	sq->unsignalled_bytes += slot->truesize;
	ipoib_sendq_stage(sq, slot, skb->len);
	if (!slot->truesize) {
		slot->skb = NULL;
		sq->ring_charge -= slot->charge;
		ipoib_send_refund(ipoib_sendq_priv(sq), slot->charge);
		napi_consume_skb(skb, NAPI_POLL_WEIGHT);
		return;
	}

	if (!skb_is_gso(skb))
		sq->single_load += skb->len + IPOIB_PACKET_LOAD;
	if (sq->unsignalled_bytes >= IPOIB_MIN_SIGNAL_BYTES &&
	    sq->unsignalled_bytes >= sq->dql.limit / IPOIB_SIGNALS_PER_WINDOW)
		ipoib_sendq_signal_last(sq);
}

/*
 * Copies or maps the packets of the slots in @claims, and adds the slots to the ring. It drops
 * the lock for the copying and mapping. The queue cannot close meanwhile, because
 * ipoib_sendq_close() waits for claimed slots.
 */
static void ipoib_sendq_stage_claims(struct ipoib_sendq *sq, const struct ipoib_claims *claims)
	__must_hold(&sq->lock)
{
	struct ipoib_send_slot *slot, *next;

	spin_unlock(&sq->lock);
	ipoib_sendq_load(sq, claims->first);
	spin_lock(&sq->lock);

	for (slot = claims->first; slot; slot = next) {
		next = slot->next;
		ipoib_sendq_stage_claimed(sq, slot);
	}
}

static void ipoib_sendq_stage_fence(struct ipoib_sendq *sq)
	__must_hold(&sq->lock)
{
	struct ipoib_send_slot *slot = ipoib_slot_get(&sq->pool);

	slot->ud.wr.num_sge = 0;
	ipoib_sendq_append(sq, slot);
	ipoib_sendq_signal_last(sq);
	sq->fence_wanted = false;
}

/* Lets no more packets into the ring, and tells the QP's owner @why. */
static void ipoib_sendq_give_up(struct ipoib_sendq *sq, enum ipoib_qp_event why)
	__must_hold(&sq->lock)
{
	struct ipoib_qp *qp = ipoib_sendq_qp(sq);

	if (sq->state == IPOIB_SENDQ_RUNNING)
		sq->state = IPOIB_SENDQ_PAUSED;
	qp->ops->event(qp, why);
}

/*
 * Recomputes @sq->signalled and @sq->unsignalled_bytes from the slots in the ring, after a
 * failed post has removed some.
 */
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
			ipoib_sendq_discard(sq, slot);
			ipoib_count(ipoib_sendq_priv(sq), IPOIB_TX_POST_FAILED);
		}
	}
	ipoib_sendq_find_last_signal(sq);

	if (!only_one)
		ipoib_sendq_give_up(sq, IPOIB_QP_FAILED);
	else if (!sq->chain && sq->unsignalled_bytes)
		/* No completion will free the earlier skbs now, so unblock their sockets. */
		ipoib_sendq_orphan(sq);
}

/* Posts the staged sends. */
void ipoib_sendq_doorbell(struct ipoib_sendq *sq)
	__must_hold(&sq->lock)
{
	struct ipoib_qp *qp = ipoib_sendq_qp(sq);
	const struct ib_send_wr *bad;
	int err;

	lockdep_assert_held(&sq->lock);

	while (sq->chain) {
		/* The top of this file explains which sends are signalled. */
		if (sq->unsignalled_bytes || !sq->progress.running || sq->progress.wary_ticks)
			ipoib_sendq_signal_last(sq);
		if (unlikely(!sq->progress.running)) {
			sq->progress.running = true;
			sq->progress.tail = sq->tail;
			mod_timer(&sq->progress.timer, jiffies + IPOIB_STALL_TIME);
		}

		*sq->chain_end = NULL;
		bad = sq->chain;	/* not every HCA's driver sets it */
		err = ib_post_send(qp->ibqp, sq->chain, &bad);
		if (likely(!err)) {
			ipoib_sendq_clear_chain(sq);
			WRITE_ONCE(qp->last_used, jiffies);
			return;
		}
		ipoib_sendq_post_failed(sq, bad, err);
	}
}

static __always_inline bool ipoib_sendq_has_slot(struct ipoib_sendq *sq)
{
	return sq->state == IPOIB_SENDQ_RUNNING && sq->pool.free &&
	       sq->head - sq->tail + sq->claimed < sq->window &&
	       (likely(!ipoib_sendq_is_paced(sq)) ||
		ipoib_pacing_allows(&sq->pacing, sq->head + sq->claimed));
}

/*
 * Whether the byte limit lets the ring take another packet that is too large to be copied.
 * If no completion is to come the answer is always yes, as nothing would restart the
 * backlog.
 */
static __always_inline bool ipoib_sendq_has_bytes(struct ipoib_sendq *sq)
{
	return dql_avail(&sq->dql) >= 0 || sq->ring_bytes < IPOIB_MIN_RING_BYTES ||
	       !ipoib_sendq_will_be_served(sq);
}

/* Claims a slot for the backlog's next packet. Returns false if there was none. */
static bool ipoib_sendq_claim_next(struct ipoib_sendq *sq, struct ipoib_claims *claims)
	__must_hold(&sq->lock)
{
	struct ipoib_outgoing out;

	if (!ipoib_backlog_take(&sq->backlog, &out))
		return false;
	ipoib_sendq_claim(sq, claims, out.skb, out.dest, out.charge);
	ipoib_ah_put(out.dest.ah);
	return true;
}

/*
 * Stops TX queue @queue until @sq's backlog has emptied or its progress timer next fires, so
 * that the admin's qdisc gets to order the packets. It does nothing if @sq is stalled or not
 * running, because one such peer must not hold up the TX queue's packets for other peers.
 *
 * This sets __QUEUE_STATE_STACK_XOFF, the bit of byte queue limits, and not the usual
 * __QUEUE_STATE_DRV_XOFF. A provider may rely on the latter to keep its own ring from
 * overflowing, so we must not clear it when we wake the queue.
 */
void ipoib_sendq_stop_txq(struct ipoib_sendq *sq, unsigned int queue)
{
	struct netdev_queue *txq = netdev_get_tx_queue(ipoib_sendq_priv(sq)->netdev, queue);

	spin_lock(&sq->lock);
	if (sq->backlogged && sq->state == IPOIB_SENDQ_RUNNING && !sq->progress.stalls) {
		sq->stopped |= BIT(queue % BITS_PER_LONG);
		set_bit(__QUEUE_STATE_STACK_XOFF, &txq->state);
	}
	spin_unlock(&sq->lock);
}

void ipoib_sendq_wake_txqs(struct ipoib_sendq *sq)
	__must_hold(&sq->lock)
{
	struct net_device *netdev = ipoib_sendq_priv(sq)->netdev;
	struct netdev_queue *txq;
	unsigned int i;

	for (; sq->stopped; sq->stopped &= sq->stopped - 1) {
		for (i = __ffs(sq->stopped); i < netdev->num_tx_queues; i += BITS_PER_LONG) {
			txq = netdev_get_tx_queue(netdev, i);
			if (test_and_clear_bit(__QUEUE_STATE_STACK_XOFF, &txq->state))
				netif_schedule_queue(txq);
		}
	}
}

/*
 * Stages as many backlog packets as the free slots and the byte limit allow, or a fence
 * once all packets before it have left the backlog. Returns false if it could take
 * neither a packet nor a fence. It may drop and retake the lock.
 */
static bool ipoib_sendq_stage_backlog(struct ipoib_sendq *sq)
	__must_hold(&sq->lock)
{
	struct ipoib_claims claims = { .end = &claims.first };

	while (ipoib_sendq_has_slot(sq)) {
		if (unlikely(sq->fence_wanted) && !sq->backlog.before_mark) {
			if (claims.first)
				break;
			ipoib_sendq_stage_fence(sq);
			return true;
		}
		if (!ipoib_sendq_has_bytes(sq) || !ipoib_sendq_claim_next(sq, &claims))
			break;
	}

	if (claims.first)
		ipoib_sendq_stage_claims(sq, &claims);
	return claims.first;
}

/*
 * Posts as many backlog packets as the ring can take. If packets remain on a running queue, a
 * completion or the pacing timer calls this again. It may drop and retake the lock.
 *
 * Only one caller serves the backlog at a time, or a flow's packets could overtake each other.
 * Other callers add their packets to the backlog and return at once, because the serving caller
 * checks the backlog again after it has retaken the lock. Their packets could keep the serving
 * caller at work for ever, though. So it stops after IPOIB_SERVING_ROUNDS, provided that a
 * signalled send is outstanding, whose completion will serve the rest.
 */
void ipoib_sendq_post_backlog(struct ipoib_sendq *sq)
	__must_hold(&sq->lock)
{
	unsigned int rounds = 0;
	bool again;

	if (sq->serving)
		return;

	sq->serving = true;
	do {
		again = ipoib_sendq_stage_backlog(sq) || sq->chain;
		/*
		 * If the HCA refuses the signalled send, there may be no completion to
		 * restart the backlog. The loop then goes on, and posts another send.
		 */
		ipoib_sendq_doorbell(sq);
	} while (again && (++rounds < IPOIB_SERVING_ROUNDS || !ipoib_sendq_busy(sq)));
	sq->serving = false;

	if (!sq->backlog.packets && !sq->fence_wanted) {
		WRITE_ONCE(sq->backlogged, false);
		ipoib_sendq_wake_txqs(sq);
	}
}

/*
 * Sends one more packet on a stalled connection, whatever the byte limit says.
 *
 * If the fabric has lost a message, the next message shows the peer's HCA a gap in the
 * sequence numbers, and it asks for a retransmission at once. If the byte limit holds that
 * next message back, our HCA retransmits only after its ACK time-out.
 */
void ipoib_sendq_probe(struct ipoib_sendq *sq)
	__must_hold(&sq->lock)
{
	struct ipoib_claims claims = { .end = &claims.first };

	if (!sq->backlogged || sq->serving || !ipoib_sendq_has_slot(sq) ||
	    !ipoib_sendq_claim_next(sq, &claims))
		return;

	sq->serving = true;
	ipoib_sendq_stage_claims(sq, &claims);
	sq->serving = false;
	ipoib_sendq_post_backlog(sq);
}

/*
 * Evaluates the timed send if it has completed, and refills the ring from the backlog. The
 * caller must first have reported any completed bytes to dql_completed().
 */
static void ipoib_sendq_catch_up(struct ipoib_sendq *sq)
	__must_hold(&sq->lock)
{
	if (sq->timing.posted_at && !ipoib_ring_after(sq->timing.end, sq->tail))
		ipoib_sendq_end_timing(sq);
	if (sq->backlogged)
		ipoib_sendq_post_backlog(sq);
}

/*
 * For each send queue on @ch->completed, frees the completed slots, reports their bytes to the
 * byte limit, and refills the ring from the backlog. Called at the end of a poll.
 *
 * The byte limit grows when it sees that a ring has run empty. It would never see that if we
 * refilled the ring after each completion, so we report all completions of a poll at once.
 */
void ipoib_sendqs_refill(struct ipoib_channel *ch)
{
	struct ipoib_send_slot *slot;
	struct ipoib_sendq *sq;
	u32 bytes, charge;

	while ((sq = ch->completed)) {
		ch->completed = sq->next_completed;
		spin_lock(&sq->lock);
		bytes = sq->ring_bytes;
		charge = sq->ring_charge;
		while ((slot = sq->completed)) {
			sq->completed = slot->next;
			ipoib_sendq_put_large(sq, slot);
		}
		ipoib_send_refund(ch->priv, charge - sq->ring_charge);
		dql_completed(&sq->dql, bytes - sq->ring_bytes);
		ipoib_sendq_catch_up(sq);
		spin_unlock(&sq->lock);
	}
}

/* Stages the packets of @list, or adds them to the backlog. */
static void ipoib_sendq_add(struct ipoib_sendq *sq, struct sk_buff *list, struct ipoib_dest dest)
	__must_hold(&sq->lock)
{
	struct ipoib_claims claims = { .end = &claims.first };
	bool was_backlogged = sq->backlogged;
	struct sk_buff *skb;
	int charge;

	/*
	 * @list is one packet, or the pieces that ipoib_fit() made of one. The byte limit
	 * is checked once for the whole list, as it would have been for the original
	 * packet.
	 */
	if (!was_backlogged && (ipoib_sendq_copies(sq, list) || ipoib_sendq_has_bytes(sq))) {
		while (list && ipoib_sendq_has_slot(sq)) {
			skb = list;
			list = skb->next;
			skb_mark_not_on_list(skb);
			charge = ipoib_send_charge(ipoib_sendq_priv(sq), skb, sq->ring_charge,
						   sq->progress.stalls);
			if (likely(charge >= 0))
				ipoib_sendq_claim(sq, &claims, skb, dest, charge);
		}
		if (claims.first)
			ipoib_sendq_stage_claims(sq, &claims);
	}
	if (list) {
		ipoib_backlog_add(&sq->backlog, list, dest, sq->progress.stalls,
				  sq->state == IPOIB_SENDQ_RUNNING);
		WRITE_ONCE(sq->backlogged, true);
	}

	/*
	 * A backlog that began in this call, here or on another CPU while we had dropped
	 * the lock, may have no completion to restart it. So serve it now.
	 */
	if (sq->backlogged && !was_backlogged)
		ipoib_sendq_post_backlog(sq);
}

/*
 * Prepares the pieces of a packet for another route, as the queue has closed. They may
 * now go to a provider, which needs the IPoIB header and the TX queue, @queue, that the
 * packet had. Returns the pieces, less any that were dropped for lack of memory.
 */
static noinline struct sk_buff *ipoib_sendq_give_back(struct ipoib_sendq *sq, struct sk_buff *list,
						      u16 queue)
{
	struct sk_buff *skb, **link = &list;

	while ((skb = *link)) {
		if (ipoib_restore_header(skb)) {
			*link = skb->next;
			skb_mark_not_on_list(skb);
			ipoib_drop(ipoib_sendq_priv(sq), skb, IPOIB_TX_NO_MEMORY);
			continue;
		}
		skb_set_queue_mapping(skb, queue);
		link = &skb->next;
	}
	return list;
}

static noinline struct sk_buff *ipoib_sendq_xmit_slow(struct ipoib_sendq *sq, struct sk_buff *list,
						      struct ipoib_dest dest, bool more)
{
	u16 queue = skb_get_queue_mapping(list);

	/* A packet that is returned must rejoin its flow, even if it has lost its socket. */
	if (unlikely(ipoib_sendq_is_paced(sq)))
		ipoib_backlog_set_hash(list);

	if (!ipoib_fits(list, &sq->caps)) {
		struct ipoib_tx_caps caps = sq->caps;

		lockdep_assert_not_held(&sq->lock);
		/* The pieces inherit this hash. Fragments have no ports to compute one from. */
		ipoib_backlog_set_hash(list);
		list = ipoib_fit(ipoib_sendq_priv(sq), list, &caps);
	}

	spin_lock(&sq->lock);
	if (unlikely(list && sq->state == IPOIB_SENDQ_CLOSED)) {
		spin_unlock(&sq->lock);
		return ipoib_sendq_give_back(sq, list, queue);
	}
	if (list)
		ipoib_sendq_add(sq, list, dest);
	if (!more)
		ipoib_sendq_doorbell(sq);
	spin_unlock(&sq->lock);
	return NULL;
}

/**
 * ipoib_sendq_xmit() - send a packet, or add it to the backlog
 * @sq: the send queue
 * @skb: the packet
 * @dest: the destination of a datagram
 * @more: leave the doorbell to a further call, or to ipoib_sendq_flush()
 *
 * Context: Bottom halves must be off.
 * Return: NULL if the packet was consumed. A closed queue returns it, or a list of its pieces.
 */
struct sk_buff *ipoib_sendq_xmit(struct ipoib_sendq *sq, struct sk_buff *skb,
				 struct ipoib_dest dest, bool more)
{
	struct ipoib_qp *qp = ipoib_sendq_qp(sq);
	struct ipoib_send_slot *slot;

	/*
	 * Pairs with ipoib_sendq_open(). Only the MTU of datagrams changes after the
	 * queue has opened.
	 */
	if (unlikely(smp_load_acquire(&sq->state) == IPOIB_SENDQ_CLOSED))
		return skb;

	if (!ipoib_sendq_copies(sq, skb) || unlikely(!ipoib_fit_copied(skb, &sq->caps)))
		return ipoib_sendq_xmit_slow(sq, skb, dest, more);

	/* Copying a small packet takes less time than dropping the lock for it would. */
	spin_lock(&sq->lock);
	if (unlikely(sq->backlogged || !ipoib_sendq_has_slot(sq))) {
		spin_unlock(&sq->lock);
		return ipoib_sendq_xmit_slow(sq, skb, dest, more);
	}
	slot = ipoib_sendq_take_slot(sq, skb, dest);
	ipoib_slot_copy(sq->hca, slot, skb, qp->extended, qp->max_inline);
	ipoib_sendq_stage(sq, slot, skb->len);
	if (!more)
		ipoib_sendq_doorbell(sq);
	spin_unlock(&sq->lock);

	/* Bottom halves are off, so the skb may go to NAPI's per-CPU cache. */
	napi_consume_skb(skb, NAPI_POLL_WEIGHT);
	return NULL;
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
		ipoib_sendq_post_backlog(sq);
	}
	spin_unlock_bh(&sq->lock);
}

/*
 * If any slots of @sq are claimed, pauses it so that no more can be, and spins until the
 * claimed ones are staged. It drops and retakes the lock meanwhile. The senders that claimed
 * them run on other CPUs with bottom halves off, and need no lock but @sq->lock. So the wait is
 * no longer than if they had held that lock throughout.
 */
void ipoib_sendq_wait_for_claims(struct ipoib_sendq *sq)
	__must_hold(&sq->lock)
{
	if (!sq->claimed)
		return;

	sq->state = IPOIB_SENDQ_PAUSED;
	sq->closing = true;
	while (sq->claimed) {
		spin_unlock(&sq->lock);
		cpu_relax();
		spin_lock(&sq->lock);
	}
	sq->closing = false;
}

/*
 * Sends a fence on a paused queue, behind its ring but ahead of its backlog, and in place
 * of any fence that waits in the backlog. Returns false if the ring has no room yet.
 */
bool ipoib_sendq_fence_ring(struct ipoib_sendq *sq)
{
	bool room;

	spin_lock_bh(&sq->lock);
	ipoib_sendq_wait_for_claims(sq);
	room = sq->state == IPOIB_SENDQ_PAUSED && sq->pool.free && sq->head - sq->tail < sq->window;
	if (room) {
		ipoib_sendq_stage_fence(sq);
		ipoib_sendq_doorbell(sq);
	}
	spin_unlock_bh(&sq->lock);
	return room;
}

/*
 * Called from NAPI when a fence arrives. The answer lets the peer move flows to
 * another connection, which another CPU may poll. So every packet that came before
 * the fence must have reached the stack before the answer leaves.
 *
 * GRO may still hold some of them, and napi_gro_flush() only moves those to a list
 * that the core passes to the stack after this poll returns. So we do not answer
 * here. We mark the queue and schedule another poll, which sends the answer from
 * ipoib_poll_serve_marked().
 */
void ipoib_sendq_answer_fence(struct ipoib_sendq *sq)
{
	struct ipoib_channel *ch = ipoib_sendq_qp(sq)->ch;

	napi_gro_flush(&ch->napi, false);
	ipoib_channel_mark(ch, &ch->sendqs, sq, sq->tag);
	napi_schedule(&ch->napi);
}

/*
 * Keeps the packet of the slot that has just been put on @sq->completed, for the next connection.
 * Its send met an RNR NAK, or was behind one that did, so the peer does not have it.
 */
static void ipoib_sendq_return_packet(struct ipoib_sendq *sq)
	__must_hold(&sq->lock)
{
	struct ipoib_send_slot *slot = sq->completed;

	sq->completed = slot->next;
	ipoib_slot_unmap(sq->hca, slot);
	__skb_queue_tail(&sq->returned, slot->skb);
	slot->skb = NULL;
	ipoib_sendq_cancel_large(sq, slot);
}

static noinline void ipoib_sendq_send_failed(struct ipoib_sendq *sq, enum ib_wc_status status)
	__must_hold(&sq->lock)
{
	struct ipoib_dev *priv = ipoib_sendq_priv(sq);
	struct ipoib_qp *qp = ipoib_sendq_qp(sq);

	if (status != IB_WC_WR_FLUSH_ERR)
		WRITE_ONCE(qp->status, status);

	if (qp->status == IB_WC_RNR_RETRY_EXC_ERR && ipoib_sendq_is_paced(sq) &&
	    sq->state != IPOIB_SENDQ_CLOSED) {
		ipoib_sendq_return_packet(sq);
		if (status != IB_WC_WR_FLUSH_ERR) {
			sq->pacing.taken = sq->tail - 1 - IPOIB_RING_START;
			ipoib_sendq_give_up(sq, IPOIB_QP_NO_BUFFERS);
		}
		return;
	}

	ipoib_count(priv, IPOIB_TX_FAILED);
	if (status == IB_WC_RETRY_EXC_ERR)
		ipoib_count(priv, IPOIB_RC_RETRY_EXCEEDED);
	else if (status == IB_WC_RNR_RETRY_EXC_ERR)
		ipoib_count(priv, IPOIB_RC_RNR_EXCEEDED);
	complete_all(&sq->failed);
	ipoib_sendq_give_up(sq, IPOIB_QP_FAILED);
}

/* A send has completed after a stall that may have been an RNR wait of the in-tree driver's. */
static noinline void ipoib_sendq_long_wait_ended(struct ipoib_sendq *sq)
	__must_hold(&sq->lock)
{
	struct ipoib_qp *qp = ipoib_sendq_qp(sq);

	if (qp->ibqp->qp_type != IB_QPT_RC || qp->extended || ipoib_sendq_is_paced(sq))
		return;
	/* Unless the last send is signalled, we could not tell when the peer has them all. */
	if (sq->progress.wary_ticks && !ipoib_ring_after(sq->posted, sq->signalled))
		ipoib_sendq_give_up(sq, IPOIB_QP_NO_BUFFERS);
	sq->progress.wary_ticks = IPOIB_WARY_TICKS;
}

/* Unmaps and frees the skbs of the slots on the list @sq->completed, up to but excluding @end. */
static noinline void ipoib_sendq_unload(struct ipoib_sendq *sq, const struct ipoib_send_slot *end)
{
	struct ipoib_send_slot *slot;

	lockdep_assert_not_held(&sq->lock);

	for (slot = sq->completed; slot != end; slot = slot->next)
		ipoib_slot_release_skb(sq->hca, slot, NAPI_POLL_WEIGHT);
}

/*
 * Handles a send completion in NAPI. Slots that held an skb come back to the pool only
 * in ipoib_sendqs_refill(), which must follow.
 */
void ipoib_sendq_complete(struct ipoib_sendq *sq, const struct ib_wc *wc)
{
	struct ipoib_send_slot *slot, *earlier = sq->completed;
	u32 count;

	if (unlikely(wc->wr_id & IPOIB_WR_MARKER)) {
		complete_all(&sq->drained);
		return;
	}

	spin_lock(&sq->lock);
	count = ipoib_ring_retired(sq->tail, sq->posted, sq->size,
				   FIELD_GET(IPOIB_WR_SLOT, wc->wr_id));
	if (unlikely(!count)) {
		spin_unlock(&sq->lock);
		return;
	}

	while (count--) {
		slot = ipoib_sendq_slot(sq, sq->tail++);
		if (slot->skb) {
			slot->next = sq->completed;
			sq->completed = slot;
		} else {
			ipoib_slot_put(&sq->pool, slot);
		}
	}
	if (unlikely(sq->progress.stalls >= IPOIB_RNR_STALLS) && wc->status == IB_WC_SUCCESS)
		ipoib_sendq_long_wait_ended(sq);
	sq->progress.stalls = 0;

	if (unlikely(wc->status != IB_WC_SUCCESS))
		ipoib_sendq_send_failed(sq, wc->status);
	else if (!sq->completed)
		ipoib_sendq_catch_up(sq);
	spin_unlock(&sq->lock);

	if (sq->completed == earlier)
		return;
	ipoib_sendq_unload(sq, earlier);
	if (!earlier) {
		sq->next_completed = ipoib_sendq_qp(sq)->ch->completed;
		ipoib_sendq_qp(sq)->ch->completed = sq;
	}
}
