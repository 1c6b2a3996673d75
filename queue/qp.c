// SPDX-License-Identifier: GPL-2.0
/*
 * Creates queue pairs, and tears them down in the one order that is safe on every
 * HCA:
 *
 * 1. Close the send queue, and the receive ring if the QP has its own, so that
 *    nothing more is posted.
 * 2. Move the QP to the error state, and wait until NAPI has seen the last of its
 *    completions. See ipoib_qp_drain(). This is skipped after a fatal error, when no
 *    event or completion can be counted on.
 * 3. Remove the queues from the channel's tables and wait for a grace period. After
 *    that, neither NAPI nor a sender holds a pointer to them, and a late completion
 *    matches no queue and is ignored.
 * 4. Destroy or reset the QP. This stops its DMA even if the drain failed.
 * 5. Unmap and free the buffers, which neither the HCA nor NAPI can reach now.
 *
 * ipoib_qp_quiesce() does the first three steps, and ipoib_qp_destroy() the rest.
 * The UD QP must keep its number, so its owner resets it instead and calls
 * ipoib_qp_free_queues().
 */

#include "common/limit.h"
#include "common/stats.h"
#include "queue/qp.h"
#include "queue/srq.h"

#define IPOIB_LAST_WQE_TIMEOUT		(HZ / 2)
#define IPOIB_DRAIN_TIMEOUT		(3 * HZ)
/* After a failed drain, the next drain waits only this fraction of the two time-outs above. */
#define IPOIB_SHORT_DRAIN_DIVISOR	10

static struct ipoib_srq *ipoib_qp_srq(const struct ipoib_qp *qp)
{
	return qp->rq ? qp->rq->srq : NULL;
}

static void ipoib_qp_async_event(struct ib_event *event, void *context)
{
	struct ipoib_qp *qp = context;

	switch (event->event) {
	case IB_EVENT_QP_LAST_WQE_REACHED:
		complete_all(&qp->last_wqe);
		fallthrough;
	case IB_EVENT_QP_FATAL:
	case IB_EVENT_QP_REQ_ERR:
	case IB_EVENT_QP_ACCESS_ERR:
		ipoib_qp_report_error(qp);
		break;
	default:
		break;
	}
}

void ipoib_qp_init(struct ipoib_qp *qp, struct ipoib_channel *ch, const struct ipoib_qp_ops *ops)
{
	qp->ch = ch;
	qp->ops = ops;
	qp->last_used = jiffies;
	init_completion(&qp->last_wqe);
	ipoib_sendq_init(&qp->sq);
}

/* Attaches @qp to one of the channel's SRQs that can grow to @size buffers. */
int ipoib_qp_use_srq(struct ipoib_qp *qp, u32 size)
{
	struct ipoib_srq *srq = ipoib_srq_join(qp->ch, size, qp->ring_budget);

	if (IS_ERR(srq))
		return PTR_ERR(srq);
	qp->rq = srq->rq;
	return 0;
}

/*
 * Returns how many entries @qp must reserve in a CQ. All buffers of an SRQ can complete
 * on any CQ that one of its QPs uses, so the first such QP on each CQ reserves for them
 * too, and the last such QP gives that room back.
 */
static u32 ipoib_qp_room_needed(const struct ipoib_qp *qp, unsigned int cq_index)
{
	const struct ipoib_srq *srq = ipoib_qp_srq(qp);

	if (srq && !srq->cq_users[cq_index])
		return qp->cq_entries + srq->rq->size;
	return qp->cq_entries;
}

/* Returns a CQ that has room for @qp, and adds one to the channel if none has. */
static struct ipoib_cq *ipoib_qp_choose_cq(struct ipoib_qp *qp)
{
	struct ipoib_channel *ch = qp->ch;
	unsigned int i;

	for (i = 0; i < ch->nr_cqs; i++)
		if (ch->cqs[i].size - ch->cqs[i].reserved >= ipoib_qp_room_needed(qp, i))
			return &ch->cqs[i];

	if (ch->nr_cqs == IPOIB_MAX_CQS)
		return ERR_PTR(-ENOSPC);
	return ipoib_channel_add_cq(ch, ipoib_qp_room_needed(qp, ch->nr_cqs));
}

/*
 * Chooses @qp->cq, and reserves room in it for all completions that @qp can have outstanding at
 * once, because an overflow is fatal to a CQ.
 */
static int ipoib_qp_reserve_cq(struct ipoib_qp *qp)
{
	struct ipoib_channel *ch = qp->ch;
	struct ipoib_cq *cq;

	mutex_lock(&ch->lock);
	cq = ipoib_qp_choose_cq(qp);
	if (!IS_ERR(cq)) {
		qp->cq = cq;
		cq->reserved += ipoib_qp_room_needed(qp, cq->index);
		if (ipoib_qp_srq(qp))
			qp->rq->srq->cq_users[cq->index]++;
	}
	mutex_unlock(&ch->lock);

	if (cq == ERR_PTR(-ENOSPC))
		ipoib_limit_reached(ch->priv, IPOIB_LIMIT_COMPLETION_QUEUES);
	return PTR_ERR_OR_ZERO(cq);
}

static void ipoib_qp_release_cq(struct ipoib_qp *qp)
{
	mutex_lock(&qp->ch->lock);
	if (ipoib_qp_srq(qp))
		qp->rq->srq->cq_users[qp->cq->index]--;
	qp->cq->reserved -= ipoib_qp_room_needed(qp, qp->cq->index);
	mutex_unlock(&qp->ch->lock);
	qp->cq = NULL;
}

/*
 * Returns how many send requests to ask the HCA for.
 *
 * mlx5 copies LSO headers into the descriptor, and reserves no room for them. But its
 * descriptors vary in length and share one buffer, so asking for 50% more send requests
 * than we use makes that room. Asking for more SGEs would too, but that doubles the size of
 * mlx4's descriptors.
 */
static u32 ipoib_qp_send_wrs(const struct ipoib_qp *qp, const struct ib_qp_init_attr *attr)
{
	u32 ring = qp->cap.max_send_wr;

	return attr->create_flags & IB_QP_CREATE_IPOIB_UD_LSO ? ring + ring / 2 : ring;
}

/**
 * ipoib_qp_create() - reserve room in a CQ, and create the verbs QP
 * @qp: the QP, after ipoib_qp_init() and, to use an SRQ, ipoib_qp_use_srq()
 * @attr: its type, flags and sizes; max_send_wr must be a power of two
 *
 * The send ring may come out smaller than requested; @qp->cap has the final sizes.
 * The caller must call ipoib_qp_destroy() even if this fails.
 *
 * Return: 0 or a negative errno.
 */
int ipoib_qp_create(struct ipoib_qp *qp, struct ib_qp_init_attr *attr)
{
	struct ipoib_channel *ch = qp->ch;
	struct ib_qp *ibqp;
	int err;

	qp->cap = attr->cap;
	qp->cq_entries = qp->cap.max_send_wr + qp->cap.max_recv_wr;
	err = ipoib_qp_reserve_cq(qp);
	if (err)
		return err;

	attr->event_handler = ipoib_qp_async_event;
	attr->qp_context = qp;
	attr->send_cq = qp->cq->ibcq;
	attr->recv_cq = qp->cq->ibcq;
	attr->srq = qp->rq ? qp->rq->srq->ibsrq : NULL;
	attr->sq_sig_type = IB_SIGNAL_REQ_WR;

	/* An HCA may refuse sizes that are each within its limits, so retry with less. */
	for (;; qp->cap.max_send_wr /= 2) {
		attr->cap = qp->cap;
		attr->cap.max_send_wr = ipoib_qp_send_wrs(qp, attr);
		ibqp = ib_create_qp(ch->priv->port->pd, attr);
		if (!IS_ERR(ibqp))
			break;
		if (qp->cap.max_send_wr <= IPOIB_MIN_SEND_RING)
			return PTR_ERR(ibqp);
	}
	qp->ibqp = ibqp;
	/*
	 * We asked for no room for inline data. The HCA's driver reports how much fits into
	 * the descriptors anyway, and we use that.
	 */
	qp->max_inline = attr->cap.max_inline_data;

	if (!attr->srq)
		return 0;
	return rhashtable_insert_fast(&ch->srq_qps, &qp->node, ipoib_srq_qps_params);
}

/*
 * Moves the QP to the error state, in which the HCA flushes its work requests, and
 * returns true once NAPI has seen all of them complete.
 *
 * Sends complete in order, so we post one more, the marker, and wait for that. A
 * ring of the QP's own is empty when its count of posted buffers reaches zero.
 *
 * With an SRQ we cannot know how many buffers the QP has taken. Instead, the
 * last-WQE event says that it will take no more, and that their completions are in
 * the CQ. The marker is posted after that event and completes on the same CQ, so
 * when NAPI sees the marker it has seen those completions too.
 */
static bool ipoib_qp_drain(struct ipoib_qp *qp)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };
	bool shared = ipoib_qp_srq(qp);
	unsigned int divisor = 1;
	unsigned long deadline;

	if (!qp->halted && ib_modify_qp(qp->ibqp, &attr, IB_QP_STATE))
		return false;

	/* If the HCA has stopped answering, do not spend the full time-outs on each QP. */
	if (READ_ONCE(qp->ch->drain_failed))
		divisor = IPOIB_SHORT_DRAIN_DIVISOR;
	deadline = jiffies + IPOIB_DRAIN_TIMEOUT / divisor;

	/* The last-WQE event can be lost. After this long the flush is over anyway, so we go on. */
	if (shared)
		ipoib_channel_wait_event(qp->ch, &qp->last_wqe,
					 jiffies + IPOIB_LAST_WQE_TIMEOUT / divisor);

	if (ipoib_sendq_post_marker(&qp->sq, shared))
		return false;
	if (!ipoib_channel_wait(qp->ch, &qp->sq.drained, deadline))
		return false;
	if (shared)
		return true;
	return ipoib_channel_wait(qp->ch, &qp->rq->emptied, deadline);
}

/**
 * ipoib_qp_quiesce() - stop all work on a QP
 * @qp: the QP, which may be only partly set up
 *
 * On return, NAPI and senders no longer touch the QP. If the drain failed, the HCA
 * still may, so its buffers must stay until the QP is destroyed or reset.
 *
 * Context: Sleeps, for seconds if the HCA does not answer, unless it has reported a
 * fatal error. NAPI must still be enabled.
 * Return: whether the QP was drained, so that the HCA has nothing more to do for it.
 */
bool ipoib_qp_quiesce(struct ipoib_qp *qp)
{
	struct ipoib_srq *srq = ipoib_qp_srq(qp);
	struct ipoib_channel *ch = qp->ch;
	bool drained = false;

	ipoib_sendq_close(&qp->sq, NULL);
	if (qp->ready) {
		if (!srq)
			ipoib_recvq_close(qp->rq);
		drained = !ipoib_hca_failed(ch->priv) && ipoib_qp_drain(qp);
		WRITE_ONCE(ch->drain_failed, !drained);
		if (!drained && !ipoib_hca_failed(ch->priv))
			ipoib_count(ch->priv, IPOIB_DRAIN_TIMEOUTS);
		if (!drained && srq)
			ipoib_srq_note_loss(srq);
		WRITE_ONCE(qp->ready, false);
	}

	if (srq)
		rhashtable_remove_fast(&ch->srq_qps, &qp->node, ipoib_srq_qps_params);
	ipoib_sendq_unlist(&qp->sq);
	if (qp->rq && !srq)
		ipoib_recvq_unlist(qp->rq);
	synchronize_net();
	return drained;
}

/* Frees the queues and their buffers. The QP must be quiesced, and then reset or destroyed. */
void ipoib_qp_free_queues(struct ipoib_qp *qp)
{
	ipoib_sendq_free(&qp->sq);
	if (ipoib_qp_srq(qp))
		ipoib_srq_leave(qp->rq->srq);
	else if (qp->rq)
		ipoib_recvq_destroy(qp->rq);
	qp->rq = NULL;
}

/*
 * Destroys the QP and frees its queues. If it has any queues, ipoib_qp_quiesce() must
 * come first.
 */
void ipoib_qp_destroy(struct ipoib_qp *qp)
{
	if (qp->ibqp)
		ib_destroy_qp(qp->ibqp);
	qp->ibqp = NULL;
	if (qp->cq)
		ipoib_qp_release_cq(qp);
	ipoib_qp_free_queues(qp);
}
