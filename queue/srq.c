// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps an SRQ from running dry.
 *
 * A message takes its buffer at its first packet, and nothing tells us until it ends.
 * If its sender dies, it never does. So of the buffers that we count as posted, each
 * QP may hold one, and an SRQ can be empty while it looks full.
 *
 * An SRQ therefore has room for one spare buffer for each of its QPs, and a channel
 * makes another SRQ when that room is used up. The spares are posted only when the
 * HCA's limit event says that few buffers are left. If that event cannot be armed,
 * they are all posted at once.
 */

#include "common/budget.h"
#include "queue/qp.h"
#include "queue/rx.h"
#include "queue/srq.h"

/* Mellanox HCAs round up to a power of two less one, so beside 256 buffers these are free. */
#define IPOIB_SRQ_MIN_USERS	255
#define IPOIB_SRQ_MAX_USERS	4096

/* Most hosts of a cluster hear little from most channels, so an SRQ starts small. */
#define IPOIB_SRQ_FIRST_BUFFERS	8

/* The limit event comes when this fraction of the first buffers is left. */
#define IPOIB_SRQ_LOW_FRACTION	8

#define IPOIB_SRQ_SILENCE	HZ

/* Bits in srq->flags */
enum {
	IPOIB_SRQ_LOW,		/* the limit event has come */
	IPOIB_SRQ_ARMED,	/* it has just been armed again */
	IPOIB_SRQ_UNARMED,	/* the last attempt to arm it failed */
};

static void ipoib_srq_tell_napi(struct ipoib_srq *srq, int event)
{
	set_bit(event, &srq->flags);
	ipoib_recvq_mark(srq->rq);
	ipoib_channel_poll_now(srq->rq->ch);
}

static void ipoib_srq_low_work(struct work_struct *work)
{
	ipoib_srq_tell_napi(container_of(work, struct ipoib_srq, low_work), IPOIB_SRQ_LOW);
}

/* Interrupts may be off here, so the queue cannot be marked. */
static void ipoib_srq_event(struct ib_event *event, void *context)
{
	struct ipoib_srq *srq = context;

	if (event->event == IB_EVENT_SRQ_LIMIT_REACHED)
		queue_work(ipoib_wq, &srq->low_work);
}

static bool ipoib_srq_arm(struct ipoib_srq *srq)
{
	struct ib_srq_attr attr = {
		.srq_limit = DIV_ROUND_UP(srq->rq->first, IPOIB_SRQ_LOW_FRACTION),
	};
	bool armed = !ib_modify_srq(srq->ibsrq, &attr, IB_SRQ_LIMIT);

	assign_bit(IPOIB_SRQ_UNARMED, &srq->flags, !armed);
	return armed;
}

static void ipoib_srq_arm_work(struct work_struct *work)
{
	struct ipoib_srq *srq = container_of(work, struct ipoib_srq, arm_work);

	ipoib_srq_tell_napi(srq, ipoib_srq_arm(srq) ? IPOIB_SRQ_ARMED : IPOIB_SRQ_UNARMED);
}

/* Returns how many buffers it takes for a whole ring to be left, whatever the QPs hold. */
static u32 ipoib_srq_ceiling(const struct ipoib_srq *srq)
{
	/* A QP that was not drained may have taken several buffers with it. */
	if (READ_ONCE(srq->lost))
		return srq->rq->size;
	return srq->rq->depth + READ_ONCE(srq->users);
}

/* Called from NAPI before it refills a marked SRQ. Raises the target as its events require. */
void ipoib_srq_adjust(struct ipoib_srq *srq)
{
	struct ipoib_recvq *rq = srq->rq;
	u32 ceiling = ipoib_srq_ceiling(srq);
	u32 now = max(rq->target, rq->posted);

	if (test_and_clear_bit(IPOIB_SRQ_LOW, &srq->flags)) {
		rq->calm = 0;
		/* If it cannot grow, the event would only come again at once. */
		if (ipoib_recvq_grow(rq, min(now + max(now / 2, rq->first), ceiling)))
			queue_work(ipoib_wq, &srq->arm_work);
		else
			srq->needs_arming = true;
	}

	/*
	 * The event comes only as a buffer is taken, and the last one may have gone
	 * before it was armed. One more buffer finds that out.
	 */
	if (test_and_clear_bit(IPOIB_SRQ_ARMED, &srq->flags) &&
	    rq->posted >= rq->target && rq->posted < ceiling)
		srq->unsure = !ipoib_recvq_grow_by_one(rq);

	rq->floor = rq->first;
	if (test_bit(IPOIB_SRQ_UNARMED, &srq->flags)) {
		rq->floor = ceiling - (rq->depth - rq->first);
		ipoib_recvq_grow(rq, rq->floor);
	}
}

/* We cannot tell which QPs hold a buffer, but those of dead senders are among the silent. */
static void ipoib_srq_evict_silent(struct ipoib_srq *srq)
{
	struct ipoib_sendq *sq;
	struct ipoib_qp *qp;
	unsigned long index;

	xa_for_each(&srq->rq->ch->sendqs, index, sq) {
		qp = ipoib_sendq_qp(sq);
		if (qp->rq == srq->rq && READ_ONCE(qp->ready) &&
		    time_after(jiffies, READ_ONCE(qp->last_used) + IPOIB_SRQ_SILENCE))
			qp->ops->event(qp, IPOIB_QP_EVICT);
	}
}

/* Called from NAPI every second, before ipoib_recvq_tick() forgets that second's load. */
void ipoib_srq_tick(struct ipoib_srq *srq)
{
	struct ipoib_recvq *rq = srq->rq;
	bool unarmed = srq->needs_arming || test_bit(IPOIB_SRQ_UNARMED, &srq->flags);

	/* A message that arrives proves that a buffer was left. */
	if (rq->peak || rq->overrun)
		srq->unsure = false;

	/* It wanted spares and got no memory. If no burst explains that, QPs hold the buffers. */
	if (srq->unsure || (unarmed && rq->starved && !ipoib_recvq_had_burst(rq)))
		ipoib_srq_evict_silent(srq);

	if (unarmed || srq->unsure)
		queue_work(ipoib_wq, &srq->arm_work);
	srq->needs_arming = false;
	srq->unsure = false;
}

/* The first buffers of one SRQ for each channel fit in the part of the budget kept for them. */
static u32 ipoib_srq_first_buffers(const struct ipoib_dev *priv, const struct ipoib_budget *budget)
{
	long share = ipoib_recvq_reserve(budget) / 2 / READ_ONCE(priv->nr_channels);

	return clamp_t(long, share / priv->rc_buffer_size, 1, IPOIB_CHAIN_DEPTH);
}

static struct ipoib_recvq *ipoib_srq_alloc_queue(struct ipoib_srq *srq, struct ipoib_channel *ch,
						 u32 ring, u32 users, struct ipoib_budget *budget)
{
	struct ipoib_dev *priv = ch->priv;
	u32 size = min_t(u32, ring + users, priv->port->hca->attrs.max_srq_wr);
	/* If the HCA's SRQs are too small for both, the spares get up to half. */
	u32 depth = min(ring, size - min(users, size / 2));
	struct ipoib_recvq *rq;

	srq->steady = budget ? min(depth, ipoib_srq_first_buffers(priv, budget)) : 1;
	rq = ipoib_recvq_alloc(ch, priv->rc_buffer_size, size,
			       min_t(u32, srq->steady, IPOIB_SRQ_FIRST_BUFFERS), budget);
	if (rq)
		rq->depth = depth;
	return rq;
}

/* Creates an SRQ for up to @users QPs, or fewer if the HCA's limits say so. */
static struct ipoib_srq *ipoib_srq_create(struct ipoib_channel *ch, u32 ring, u32 users,
					  struct ipoib_budget *budget)
{
	struct ib_srq_init_attr attr = {
		.event_handler = ipoib_srq_event,
		.srq_type = IB_SRQT_BASIC,
		.attr.max_sge = ipoib_buffer_sges(ch->priv->rc_buffer_size),
	};
	struct ipoib_srq *srq;
	int err = -ENOMEM;

	srq = kzalloc(sizeof(*srq), GFP_KERNEL);
	if (!srq)
		return ERR_PTR(-ENOMEM);
	srq->ring = ring;
	INIT_LIST_HEAD(&srq->node);
	INIT_WORK(&srq->low_work, ipoib_srq_low_work);
	INIT_WORK(&srq->arm_work, ipoib_srq_arm_work);

	srq->rq = ipoib_srq_alloc_queue(srq, ch, ring, users, budget);
	if (!srq->rq)
		goto free_srq;
	srq->rq->srq = srq;
	if (budget && !ipoib_recvq_charge(srq->rq, srq->rq->first, 0))
		goto destroy_queue;

	attr.srq_context = srq;
	attr.attr.max_wr = srq->rq->size;
	srq->ibsrq = ib_create_srq(ch->priv->port->pd, &attr);
	err = PTR_ERR_OR_ZERO(srq->ibsrq);
	if (err)
		goto destroy_queue;
	ipoib_srq_arm(srq);

	err = ipoib_recvq_enlist(srq->rq);
	if (err)
		goto destroy_ibsrq;
	return srq;

destroy_ibsrq:
	ib_destroy_srq(srq->ibsrq);
destroy_queue:
	ipoib_recvq_destroy(srq->rq);
free_srq:
	kfree(srq);
	return ERR_PTR(err);
}

static void ipoib_srq_destroy(struct ipoib_srq *srq)
{
	/* NAPI queues one work item, and the HCA the other. */
	ipoib_recvq_unlist(srq->rq);
	synchronize_net();
	cancel_work_sync(&srq->arm_work);
	ib_destroy_srq(srq->ibsrq);
	cancel_work_sync(&srq->low_work);

	ipoib_recvq_destroy(srq->rq);
	kfree(srq);
}

/* Each new SRQ takes as many QPs as all earlier ones together, so that few are needed. */
static struct ipoib_srq *ipoib_srq_find_or_create(struct ipoib_channel *ch, u32 ring,
						  struct ipoib_budget *budget)
{
	struct ipoib_srq *srq;
	u32 users = 0;

	lockdep_assert_held(&ch->lock);

	list_for_each_entry(srq, &ch->srqs, node) {
		if (srq->ring == ring && srq->rq->depth + srq->users < srq->rq->size)
			return srq;
		users += srq->users;
	}

	users = clamp_t(u32, users, IPOIB_SRQ_MIN_USERS, IPOIB_SRQ_MAX_USERS);
	srq = ipoib_srq_create(ch, ring, users, budget);
	if (!IS_ERR(srq) && budget)
		list_add_tail(&srq->node, &ch->srqs);
	return srq;
}

/**
 * ipoib_srq_join() - get an SRQ for one more QP
 * @ch: the QP's channel
 * @ring: how many buffers a burst may make the SRQ grow to
 * @budget: what the buffers are charged to; NULL for a trial QP, which receives nothing
 *
 * Return: the SRQ, to be given back with ipoib_srq_leave(), or an error pointer.
 */
struct ipoib_srq *ipoib_srq_join(struct ipoib_channel *ch, u32 ring, struct ipoib_budget *budget)
{
	struct ipoib_srq *srq;

	mutex_lock(&ch->lock);
	srq = ipoib_srq_find_or_create(ch, ring, budget);
	if (!IS_ERR(srq))
		WRITE_ONCE(srq->users, srq->users + 1);
	mutex_unlock(&ch->lock);

	if (!IS_ERR(srq) && budget && test_bit(IPOIB_SRQ_UNARMED, &srq->flags)) {
		ipoib_recvq_mark(srq->rq);
		ipoib_channel_poll_now(ch);
	}
	return srq;
}

/*
 * A QP could not be drained, so buffers that it had taken may never complete. Spares
 * replace them. Only destroying the SRQ gets them back, so it takes no new QPs.
 */
void ipoib_srq_note_loss(struct ipoib_srq *srq)
{
	struct ipoib_channel *ch = srq->rq->ch;

	mutex_lock(&ch->lock);
	WRITE_ONCE(srq->lost, true);
	list_del_init(&srq->node);
	mutex_unlock(&ch->lock);
}

/* The QP must have been destroyed. The SRQ goes with its last user. */
void ipoib_srq_leave(struct ipoib_srq *srq)
{
	struct ipoib_channel *ch = srq->rq->ch;
	bool last;

	mutex_lock(&ch->lock);
	WRITE_ONCE(srq->users, srq->users - 1);
	last = !srq->users;
	if (last)
		list_del(&srq->node);
	mutex_unlock(&ch->lock);
	if (last)
		ipoib_srq_destroy(srq);
}
