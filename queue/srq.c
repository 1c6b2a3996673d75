// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps an SRQ from running dry.
 *
 * A message takes its buffer at its first packet, and nothing tells us until it ends.
 * If its sender dies, the message never ends. So of the buffers that we count as
 * posted, each QP may hold one, and an SRQ can be empty while it looks full.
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

/*
 * The least number of QPs, and so of spare buffers, that an SRQ has room for. Mellanox HCAs
 * round an SRQ's size up to one less than a power of two. An SRQ for the default of 256
 * buffers thus gets 511 entries anyway, and room for 255 spares costs nothing.
 */
#define IPOIB_SRQ_MIN_USERS	255
#define IPOIB_SRQ_MAX_USERS	4096

#define IPOIB_SRQ_FIRST_BUFFERS	8
#define IPOIB_SRQ_FIRST_FRACTION	16

#define IPOIB_SRQ_SILENCE	HZ

/* Bits in srq->flags */
enum {
	IPOIB_SRQ_ARMED,	/* the limit event is to come */
	IPOIB_SRQ_ARMABLE,	/* the last attempt to arm the event worked */
	IPOIB_SRQ_ADJUST,	/* ipoib_srq_adjust() has yet to run after that attempt */
	IPOIB_SRQ_STARVED,	/* the budget did not let ipoib_srq_adjust() add the spares */
	IPOIB_SRQ_DYING,
};

static void ipoib_srq_event(struct ib_event *event, void *context)
{
	struct ipoib_srq *srq = context;

	if (event->event != IB_EVENT_SRQ_LIMIT_REACHED)
		return;
	clear_bit(IPOIB_SRQ_ARMED, &srq->flags);
	queue_delayed_work(ipoib_wq, &srq->work, 0);
}

static void ipoib_srq_arm(struct ipoib_srq *srq)
{
	struct ib_srq_attr attr = { .srq_limit = DIV_ROUND_UP(srq->rq->floor, 4) };
	int err;

	/* The event may come before the call returns. */
	set_bit(IPOIB_SRQ_ARMED, &srq->flags);
	err = ib_modify_srq(srq->ibsrq, &attr, IB_SRQ_LIMIT);
	if (err)
		clear_bit(IPOIB_SRQ_ARMED, &srq->flags);
	assign_bit(IPOIB_SRQ_ARMABLE, &srq->flags, !err);
}

/*
 * Evicts the QPs of @srq that have been idle for IPOIB_SRQ_SILENCE, to get back the buffers
 * of messages that dead senders left unfinished. We cannot tell which QPs hold such a
 * buffer, but they must be among the idle ones.
 */
static void ipoib_srq_evict_silent(struct ipoib_srq *srq)
{
	struct ipoib_sendq *sq;
	struct ipoib_qp *qp;
	unsigned long index;

	rcu_read_lock();
	xa_for_each(&srq->rq->ch->sendqs, index, sq) {
		qp = ipoib_sendq_qp(sq);
		if (qp->rq == srq->rq && READ_ONCE(qp->ready) &&
		    time_after(jiffies, READ_ONCE(qp->last_used) + IPOIB_SRQ_SILENCE))
			qp->ops->event(qp, IPOIB_QP_EVICT);
	}
	rcu_read_unlock();
}

/*
 * Arms the limit event, and then has NAPI post more buffers. The HCA raises the event only
 * at the moment when a message takes a buffer. If we posted first, messages could take the
 * last buffer before the event was armed, and the event would never come.
 */
static void ipoib_srq_work(struct work_struct *work)
{
	struct ipoib_srq *srq = container_of(work, struct ipoib_srq, work.work);
	struct ipoib_recvq *rq = srq->rq;

	if (test_bit(IPOIB_SRQ_DYING, &srq->flags))
		return;

	/*
	 * The budget had no room for spares, and no message has arrived for a while. So
	 * unfinished messages may hold all buffers, and only eviction can free them.
	 */
	if (test_and_clear_bit(IPOIB_SRQ_STARVED, &srq->flags) &&
	    time_after(jiffies, READ_ONCE(rq->last_used) + IPOIB_SRQ_SILENCE))
		ipoib_srq_evict_silent(srq);

	if (test_bit(IPOIB_SRQ_ARMED, &srq->flags))
		return;
	ipoib_srq_arm(srq);
	set_bit(IPOIB_SRQ_ADJUST, &srq->flags);
	ipoib_recvq_mark(rq);
	ipoib_channel_poll_now(rq->ch);
}

/*
 * NAPI calls this before it refills a marked SRQ, to raise the SRQ's target. After a limit
 * event, the number of buffers is doubled. If the event cannot be armed, the target is
 * raised to include all spares.
 */
void ipoib_srq_adjust(struct ipoib_srq *srq)
{
	struct ipoib_recvq *rq = srq->rq;
	u32 spares, wanted;

	if (!test_and_clear_bit(IPOIB_SRQ_ADJUST, &srq->flags))
		return;

	/*
	 * One spare for each QP is enough, unless a QP has left without being drained. That
	 * QP may have taken several buffers with it, so all room for spares may then be
	 * used.
	 */
	spares = READ_ONCE(srq->lost) ? rq->size - rq->depth : READ_ONCE(srq->users);
	if (test_bit(IPOIB_SRQ_ARMABLE, &srq->flags)) {
		rq->spares = 0;
		wanted = min(2 * max(rq->target, rq->posted), rq->depth + spares);
	} else {
		rq->spares = spares;
		wanted = rq->floor + spares;
	}
	rq->needed = max(rq->needed, wanted);

	ipoib_recvq_grow(rq, wanted);
	/*
	 * If the SRQ could not grow, let the work item evict silent QPs to get buffers back.
	 * An optional budget needs no eviction: it serves automatic connections, which their
	 * openers give up when sends stall.
	 */
	if (rq->target < wanted && !rq->budget->optional)
		set_bit(IPOIB_SRQ_STARVED, &srq->flags);
	/*
	 * The SRQ can grow no further for now, so another limit event would be of no use.
	 * Put off the work item, which would arm the event again.
	 */
	if (rq->target < wanted || rq->target >= rq->depth + spares)
		mod_delayed_work(ipoib_wq, &srq->work, IPOIB_SRQ_SILENCE + 1);
}

/*
 * Runs @srq's work item to recount the spare buffers, if the limit event cannot be armed. Such
 * an SRQ keeps one spare posted for each QP, so it must follow the number of QPs. The caller
 * must have a QP on @srq, which keeps the SRQ alive.
 */
static void ipoib_srq_users_changed(struct ipoib_srq *srq)
{
	if (srq->rq->budget && !test_bit(IPOIB_SRQ_ARMABLE, &srq->flags))
		mod_delayed_work(ipoib_wq, &srq->work, 0);
}

/*
 * Returns how many bytes of @budget a new SRQ may spend on its first buffers. Normally the
 * channels of @priv get equal shares of half of ipoib_recvq_reserve(). An optional budget may
 * have to serve the channels of many child interfaces, so there each SRQ gets a small fraction
 * of the bytes that are still free.
 */
static long ipoib_srq_first_bytes(struct ipoib_dev *priv, const struct ipoib_budget *budget)
{
	if (budget->optional)
		return (budget->limit - atomic_long_read(&budget->used)) / IPOIB_SRQ_FIRST_FRACTION;
	return ipoib_recvq_reserve(budget) / 2 / READ_ONCE(priv->nr_channels);
}

static struct ipoib_recvq *ipoib_srq_alloc_queue(struct ipoib_channel *ch, u32 ring, u32 users,
						 struct ipoib_budget *budget)
{
	struct ipoib_dev *priv = ch->priv;
	u32 size = min_t(u32, ring + users, priv->port->hca->attrs.max_srq_wr);
	/* If the HCA's SRQs are too small for @ring and the spares, the spares get up to half. */
	u32 depth = min(ring, size - min(users, size / 2));
	long room = budget ? ipoib_srq_first_bytes(priv, budget) : 0;
	u32 first = clamp_t(long, room / priv->rc_buffer_size, 1, IPOIB_SRQ_FIRST_BUFFERS);
	struct ipoib_recvq *rq;

	rq = ipoib_recvq_alloc(ch, priv->rc_buffer_size, size, min(first, depth), budget);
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
	INIT_DELAYED_WORK(&srq->work, ipoib_srq_work);

	srq->rq = ipoib_srq_alloc_queue(ch, ring, users, budget);
	if (!srq->rq)
		goto free_srq;
	srq->rq->srq = srq;
	if (budget &&
	    !ipoib_recvq_charge(srq->rq, srq->rq->floor, ipoib_left_to_parent(ch->priv, budget)))
		goto destroy_queue;

	attr.srq_context = srq;
	attr.attr.max_wr = srq->rq->size;
	srq->ibsrq = ib_create_srq(ch->priv->port->pd, &attr);
	err = PTR_ERR_OR_ZERO(srq->ibsrq);
	if (err)
		goto destroy_queue;

	err = ipoib_channel_add_queue(ch, &ch->recvqs, srq->rq, &srq->rq->tag);
	if (err)
		goto destroy_ibsrq;
	if (budget)
		ipoib_srq_arm(srq);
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
	set_bit(IPOIB_SRQ_DYING, &srq->flags);
	ipoib_recvq_unlist(srq->rq);
	synchronize_net();
	/*
	 * Cancel twice. The work item uses srq->ibsrq, so it must end before that is
	 * destroyed. But until then, a limit event can queue the work item again.
	 */
	cancel_delayed_work_sync(&srq->work);
	ib_destroy_srq(srq->ibsrq);
	cancel_delayed_work_sync(&srq->work);

	ipoib_recvq_destroy(srq->rq);
	kfree(srq);
}

/*
 * Returns an SRQ of @ch that matches @ring and @budget and has room for one more QP, and
 * creates one if there is none. A new SRQ is sized for as many QPs as the channel's other SRQs
 * have together, so that few SRQs are needed.
 */
static struct ipoib_srq *ipoib_srq_find_or_create(struct ipoib_channel *ch, u32 ring,
						  struct ipoib_budget *budget)
{
	struct ipoib_srq *srq;
	u32 users = 0;

	lockdep_assert_held(&ch->lock);

	list_for_each_entry(srq, &ch->srqs, node) {
		if (srq->ring == ring && (!budget || srq->rq->budget == budget) &&
		    srq->rq->depth + srq->users < srq->rq->size)
			return srq;
		users += srq->users;
	}

	users = clamp_t(u32, users, IPOIB_SRQ_MIN_USERS, IPOIB_SRQ_MAX_USERS);
	srq = ipoib_srq_create(ch, ring, users, budget);
	if (!IS_ERR(srq) && budget)
		list_add_tail(&srq->node, &ch->srqs);
	return srq;
}

static void ipoib_srq_add_users(struct ipoib_srq *srq, int change)
{
	lockdep_assert_held(&srq->rq->ch->lock);

	WRITE_ONCE(srq->users, srq->users + change);
}

/**
 * ipoib_srq_join() - get an SRQ for one more QP
 * @ch: the QP's channel
 * @ring: how many buffers a burst may make the SRQ grow to
 * @budget: what the buffers are charged to; NULL for the QP of ipoib_rc_try_sizes(), which
 *	receives nothing
 *
 * Return: the SRQ, to be given back with ipoib_srq_leave(), or an error pointer.
 */
struct ipoib_srq *ipoib_srq_join(struct ipoib_channel *ch, u32 ring, struct ipoib_budget *budget)
{
	struct ipoib_srq *srq;

	mutex_lock(&ch->lock);
	srq = ipoib_srq_find_or_create(ch, ring, budget);
	if (!IS_ERR(srq))
		ipoib_srq_add_users(srq, 1);
	mutex_unlock(&ch->lock);

	if (!IS_ERR(srq))
		ipoib_srq_users_changed(srq);
	return srq;
}

/*
 * Records that a QP on @srq could not be drained, so buffers that it had taken may never
 * complete. Spare buffers replace them. Only destroying the SRQ frees the lost buffers, so the
 * SRQ takes no new QPs.
 */
void ipoib_srq_note_loss(struct ipoib_srq *srq)
{
	struct ipoib_channel *ch = srq->rq->ch;

	mutex_lock(&ch->lock);
	WRITE_ONCE(srq->lost, true);
	list_del_init(&srq->node);
	mutex_unlock(&ch->lock);
	ipoib_srq_users_changed(srq);
}

/*
 * Drops one QP's use of @srq, and destroys @srq if that was its last user. The QP must have
 * been destroyed already.
 */
void ipoib_srq_leave(struct ipoib_srq *srq)
{
	struct ipoib_channel *ch = srq->rq->ch;
	bool last;

	mutex_lock(&ch->lock);
	ipoib_srq_add_users(srq, -1);
	last = !srq->users;
	if (last)
		list_del(&srq->node);
	mutex_unlock(&ch->lock);
	if (last)
		ipoib_srq_destroy(srq);
}
