// SPDX-License-Identifier: GPL-2.0
/* Polls a channel's CQs, and hands each completion to its queue. */

#include <net/gro.h>

#include "queue/moderation.h"
#include "queue/poll.h"
#include "queue/qp.h"
#include "queue/srq.h"

/* Hands each completion to its queue, and ignores it if that queue is gone. */
static void ipoib_poll_dispatch(struct ipoib_channel *ch, const struct ib_wc *wc, int count)
{
	const struct ib_wc *end = wc + max(count, 0);
	struct ipoib_recvq *rq;
	struct ipoib_sendq *sq;

	while (wc < end) {
		unsigned long index = ipoib_wr_index(wc->wr_id);
		u64 tag = wc->wr_id & IPOIB_WR_TAG;

		if (wc->wr_id & IPOIB_WR_RECV) {
			rq = xa_load(&ch->recvqs, index);
			if (likely(rq && rq->tag == tag)) {
				wc = ipoib_recvq_complete(rq, wc, end);
				continue;
			}
		} else {
			sq = xa_load(&ch->sendqs, index);
			if (likely(sq && sq->tag == tag))
				ipoib_sendq_complete(sq, wc);
		}
		wc++;
	}
}

/* Returns the first CQ in @busy after the one that was polled last, wrapping around. */
static unsigned int ipoib_poll_next_cq(const struct ipoib_channel *ch, unsigned long busy)
{
	unsigned long after_last = ~1UL << ch->last_cq;
	unsigned long later = busy & after_last;

	return __ffs(later ? later : busy);
}

/*
 * Polls the CQs in @busy round-robin, so that none starves another, until all are empty
 * or @budget is spent. Returns how much of @budget was spent: one for each completion, or
 * for each packet if messages were cut up into more packets.
 */
static int ipoib_poll_cqs(struct ipoib_channel *ch, unsigned long busy, int budget)
{
	int done = 0;

	while (busy && done < budget) {
		unsigned int index = ipoib_poll_next_cq(ch, busy);
		int want = min(IPOIB_POLL_BATCH, budget - done);
		u32 packets = ch->load.packets;
		int got;

		ch->last_cq = index;
		got = ib_poll_cq(ch->cqs[index].ibcq, want, ch->wcs);
		ipoib_poll_dispatch(ch, ch->wcs, got);
		packets = ch->load.packets - packets;
		done += max_t(int, got, packets);
		if (got < want)
			busy &= ~BIT(index);
	}
	return min(done, budget);
}

static void ipoib_poll_unmark(struct xarray *table, unsigned long index)
{
	xa_lock(table);
	__xa_clear_mark(table, index, IPOIB_MARKED);
	xa_unlock(table);
}

static void ipoib_poll_serve_marked(struct ipoib_channel *ch)
{
	struct ipoib_recvq *rq;
	struct ipoib_sendq *sq;
	unsigned long index;

	xa_for_each_marked(&ch->recvqs, index, rq, IPOIB_MARKED) {
		ipoib_poll_unmark(&ch->recvqs, index);
		if (rq->srq)
			ipoib_srq_adjust(rq->srq);
		ipoib_recvq_replenish(rq);
	}
	xa_for_each_marked(&ch->sendqs, index, sq, IPOIB_MARKED) {
		ipoib_poll_unmark(&ch->sendqs, index);
		ipoib_sendq_fence(sq);
	}
}

/*
 * Clears @ch->tasks and does the tasks that were set. Returns a mask of the CQs that are to be
 * polled even if they are armed.
 */
static noinline unsigned long ipoib_poll_do_tasks(struct ipoib_channel *ch)
{
	unsigned long tasks = xchg(&ch->tasks, 0);

	if (tasks & BIT(IPOIB_TASK_MARKED))
		ipoib_poll_serve_marked(ch);
	if (tasks & BIT(IPOIB_TASK_TRIM))
		ipoib_channel_trim_pools(ch);
	return tasks & BIT(IPOIB_TASK_ALL_CQS) ? ULONG_MAX : 0;
}

/*
 * The NAPI poll function of a channel.
 *
 * Each CQ is either armed or has its bit set in ch->unarmed, and only the latter
 * kind is polled. The CQ's interrupt sets the bit and schedules NAPI. The bit stays
 * set, and the CQ unarmed, until a poll has emptied the CQs and
 * napi_complete_done() has agreed to stop.
 *
 * No completion is missed. If one arrives between the last ib_poll_cq() and the
 * arming, either it raises an interrupt or IB_CQ_REPORT_MISSED_EVENTS reports it,
 * and then we do what the interrupt would have done. If a bit is set after we have
 * read ch->unarmed, the napi_schedule() that follows it causes another poll.
 *
 * Busy polling is an exception. When it ends, busy_poll_stop() clears NAPI_STATE_MISSED,
 * which discards such a napi_schedule(), and polls one last time. On weakly ordered CPUs
 * that last poll may not see the bit yet. So we read ch->unarmed again for the arming,
 * behind the barrier in napi_complete_done(), and the arming reports what we missed.
 *
 * A socket that busy-polls wants its packets before their CQ has interrupted, that is,
 * while the CQ is still armed. We recognize busy polling when a poll finds nothing and
 * napi_complete_done() still refuses to stop. The next poll then looks at the armed CQs
 * too.
 *
 * Arming comes after napi_complete_done(), so the next poll may already be running
 * on another CPU. That is harmless: at worst, a CQ is polled or armed once more
 * than it needs to be.
 */
static int ipoib_poll(struct napi_struct *napi, int budget)
{
	struct ipoib_channel *ch = container_of(napi, struct ipoib_channel, napi);
	/*
	 * Pairs with ipoib_channel_poll_now(): if we see a new CQ's bit here, we also see
	 * the CQ in ch->live_cqs.
	 */
	unsigned long unarmed = smp_load_acquire(&ch->unarmed);
	bool away = READ_ONCE(ch->away);
	int done;

	if (unlikely(!budget))
		return 0;

	rcu_read_lock();
	if (unlikely(READ_ONCE(ch->tasks)))
		unarmed |= ipoib_poll_do_tasks(ch);
	done = ipoib_poll_cqs(ch, ipoib_channel_live(ch, unarmed), budget);
	if (ch->completed)
		ipoib_sendqs_refill(ch);
	rcu_read_unlock();

	if (done == budget && likely(!away))
		return done;
	if (done == budget)
		/*
		 * No interrupt scheduled this poll, so it may be on the wrong CPU, and
		 * would stay there while it has work. Complete NAPI although work is left,
		 * so that the CQ's next interrupt restarts it on the right CPU.
		 */
		done--;
	else
		WRITE_ONCE(ch->pass, ch->pass + 1);

	/*
	 * Let small packets bypass GRO again; see ipoib_rx_deliver(). The flush
	 * only moves packets to a list, but the core passes that list to the stack
	 * before it polls us again, so nothing can overtake them.
	 */
	if (unlikely(ch->gro_flush_wanted)) {
		napi_gro_flush(napi, false);
		ch->gro_flush_wanted = false;
		ch->gro_used = false;
	}
	if (unlikely(READ_ONCE(ch->moderation.adaptive)))
		ipoib_moderation_sample(ch);
	WRITE_ONCE(ch->away, false);
	if (!napi_complete_done(napi, done)) {
		WRITE_ONCE(ch->away, away);
		if (!done)
			set_bit(IPOIB_TASK_ALL_CQS, &ch->tasks);
		return done;
	}

	/* Pairs with ipoib_channel_poll_now(), as above. */
	unarmed = ipoib_channel_live(ch, smp_load_acquire(&ch->unarmed));
	for (; unarmed; unarmed &= unarmed - 1) {
		struct ipoib_cq *cq = &ch->cqs[__ffs(unarmed)];

		clear_bit(cq->index, &ch->unarmed);
		/* Clear the bit before arming, or we could undo the interrupt's set_bit(). */
		smp_mb__after_atomic();
		ipoib_cq_arm(cq);
	}
	return done;
}

/*
 * Adds the NAPI instances of channels @first to @end - 1. A channel keeps its instance for as
 * long as it is configured, even while the link is down, so that a NAPI thread keeps the
 * affinity that an admin gave it.
 */
void ipoib_poll_add(struct ipoib_dev *priv, unsigned int first, unsigned int end)
{
	for (; first < end; first++)
		netif_napi_add_locked(priv->netdev, &priv->channels[first].napi, ipoib_poll);
}

void ipoib_poll_del(struct ipoib_dev *priv, unsigned int first, unsigned int end)
{
	if (first >= end)
		return;
	for (; first < end; first++)
		__netif_napi_del_locked(&priv->channels[first].napi);
	synchronize_net();
}

int ipoib_poll_create(struct ipoib_dev *priv)
{
	netdev_lock_ops(priv->netdev);
	ipoib_poll_add(priv, 0, priv->nr_channels);
	netdev_unlock_ops(priv->netdev);
	return 0;
}

void ipoib_poll_destroy(struct ipoib_dev *priv)
{
	netdev_lock_ops(priv->netdev);
	ipoib_poll_del(priv, 0, priv->nr_channels);
	netdev_unlock_ops(priv->netdev);
}
