// SPDX-License-Identifier: GPL-2.0
/*
 * Creates queue pairs within the room of their CQs, and takes them down in the
 * one order that is safe on every HCA: ipoib_qp_quiesce(), then destroy or
 * reset the QP, and only then free what it could reach.
 */

#include "common/stats.h"
#include "queue/qp.h"

#define IPOIB_LAST_WQE_TIMEOUT	(HZ / 2)
#define IPOIB_DRAIN_TIMEOUT	(3 * HZ)

static struct ipoib_recvq *ipoib_qp_srq(const struct ipoib_qp *qp)
{
	return qp->rq && qp->rq->srq ? qp->rq : NULL;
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
		qp->ops->event(qp, IPOIB_QP_FAILED);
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

/* The first user of a channel's SRQ creates it, and the last destroys it. */
int ipoib_qp_use_srq(struct ipoib_qp *qp, u32 size)
{
	struct ipoib_channel *ch = qp->ch;
	struct ipoib_recvq *srq;

	mutex_lock(&ch->lock);
	srq = ch->srq && ch->srq->size == size ? ch->srq : ipoib_recvq_create_srq(ch, size);
	if (!IS_ERR(srq)) {
		srq->users++;
		ch->srq = srq;
		qp->rq = srq;
	}
	mutex_unlock(&ch->lock);
	return PTR_ERR_OR_ZERO(srq);
}

static void ipoib_qp_leave_srq(struct ipoib_qp *qp, struct ipoib_recvq *srq)
{
	struct ipoib_channel *ch = qp->ch;
	bool last;

	mutex_lock(&ch->lock);
	last = !--srq->users;
	if (last && ch->srq == srq)
		ch->srq = NULL;
	mutex_unlock(&ch->lock);
	if (!last)
		return;

	ipoib_recvq_unlist(srq);
	synchronize_net();
	ipoib_recvq_destroy(srq);
}

/* All of an SRQ's buffers can complete on any CQ that one of its QPs uses. */
static u32 ipoib_qp_room_needed(const struct ipoib_qp *qp, unsigned int cq_index)
{
	const struct ipoib_recvq *srq = ipoib_qp_srq(qp);

	return qp->cq_entries + (srq && !srq->cq_users[cq_index] ? srq->size : 0);
}

/* Overflow is fatal to a CQ, so each QP reserves its worst case. */
static int ipoib_qp_reserve_cq(struct ipoib_qp *qp)
{
	struct ipoib_channel *ch = qp->ch;
	struct ipoib_cq *cq = NULL;
	unsigned int i;

	mutex_lock(&ch->lock);
	for (i = 0; i < ch->nr_cqs && !cq; i++)
		if (ch->cqs[i].size - ch->cqs[i].reserved >= ipoib_qp_room_needed(qp, i))
			cq = &ch->cqs[i];
	if (!cq)
		cq = i < IPOIB_MAX_CQS ? ipoib_channel_add_cq(ch, ipoib_qp_room_needed(qp, i)) :
					 ERR_PTR(-ENOSPC);
	if (!IS_ERR(cq)) {
		qp->cq = cq;
		cq->reserved += ipoib_qp_room_needed(qp, cq->index);
		if (ipoib_qp_srq(qp))
			qp->rq->cq_users[cq->index]++;
	}
	mutex_unlock(&ch->lock);
	return PTR_ERR_OR_ZERO(cq);
}

static void ipoib_qp_release_cq(struct ipoib_qp *qp)
{
	mutex_lock(&qp->ch->lock);
	if (ipoib_qp_srq(qp))
		qp->rq->cq_users[qp->cq->index]--;
	qp->cq->reserved -= ipoib_qp_room_needed(qp, qp->cq->index);
	mutex_unlock(&qp->ch->lock);
	qp->cq = NULL;
}

/*
 * The caller gives the type, flags and sizes; the send ring's is a power of
 * two. qp->cap says what was granted. ipoib_qp_destroy() undoes a failure too.
 */
int ipoib_qp_create(struct ipoib_qp *qp, struct ib_qp_init_attr *attr)
{
	struct ipoib_channel *ch = qp->ch;
	struct ib_qp *ibqp;
	int err;

	qp->cap = attr->cap;
	qp->cq_entries = qp->cap.max_send_wr + 1 + qp->cap.max_recv_wr;
	err = ipoib_qp_reserve_cq(qp);
	if (err)
		return err;

	attr->event_handler = ipoib_qp_async_event;
	attr->qp_context = qp;
	attr->send_cq = qp->cq->ibcq;
	attr->recv_cq = qp->cq->ibcq;
	attr->srq = qp->rq ? qp->rq->srq : NULL;
	attr->sq_sig_type = IB_SIGNAL_REQ_WR;

	/* An HCA's maxima need not be achievable together. */
	for (;; qp->cap.max_send_wr /= 2) {
		attr->cap = qp->cap;
		attr->cap.max_send_wr++;	/* for the drain marker */
		ibqp = ib_create_qp(ch->priv->port->pd, attr);
		if (!IS_ERR(ibqp))
			break;
		if (qp->cap.max_send_wr <= IPOIB_MIN_SEND_RING)
			return PTR_ERR(ibqp);
	}
	qp->ibqp = ibqp;

	if (attr->srq) {
		mutex_lock(&ch->lock);
		hash_add_rcu(ch->srq_qps, &qp->node, (unsigned long)ibqp);
		mutex_unlock(&ch->lock);
	}
	return 0;
}

/* Returns true if every work request of the QP has come back. */
static bool ipoib_qp_drain(struct ipoib_qp *qp)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };
	unsigned long timeout = IPOIB_DRAIN_TIMEOUT;
	bool shared = ipoib_qp_srq(qp);
	unsigned long deadline;

	if (ib_modify_qp(qp->ibqp, &attr, IB_QP_STATE))
		return false;

	/* An HCA that has stopped answering costs one time-out, not one for each QP. */
	if (READ_ONCE(qp->ch->drain_failed))
		timeout /= 10;
	deadline = jiffies + timeout;

	/* The event can be lost, and then the wait has done its job. */
	if (shared)
		wait_for_completion_timeout(&qp->last_wqe, IPOIB_LAST_WQE_TIMEOUT);

	if (ipoib_sendq_post_marker(&qp->sq, shared) ||
	    !ipoib_channel_wait(qp->ch, &qp->sq.drained, deadline))
		return false;
	return shared || ipoib_channel_wait(qp->ch, &qp->rq->emptied, deadline);
}

/* Stops all work on the QP. On return, NAPI and senders no longer touch it. */
void ipoib_qp_quiesce(struct ipoib_qp *qp)
{
	struct ipoib_recvq *srq = ipoib_qp_srq(qp);
	struct ipoib_channel *ch = qp->ch;
	bool drained = true;

	ipoib_sendq_close(&qp->sq, NULL);
	if (qp->ready) {
		if (!srq)
			ipoib_recvq_close(qp->rq);
		drained = ipoib_qp_drain(qp);
		WRITE_ONCE(ch->drain_failed, !drained);
		if (!drained)
			ipoib_count(ch->priv, IPOIB_DRAIN_TIMEOUTS);
		qp->ready = false;
	}

	mutex_lock(&ch->lock);
	hash_del_rcu(&qp->node);
	/* Buffers that the QP had consumed come back only when the SRQ goes. */
	if (!drained && srq && ch->srq == srq)
		ch->srq = NULL;
	mutex_unlock(&ch->lock);

	ipoib_sendq_unlist(&qp->sq);
	if (qp->rq && !srq)
		ipoib_recvq_unlist(qp->rq);
	synchronize_net();
}

/* After ipoib_qp_quiesce(), once the QP is reset or destroyed. */
void ipoib_qp_free_queues(struct ipoib_qp *qp)
{
	ipoib_sendq_free(&qp->sq);
	if (ipoib_qp_srq(qp))
		ipoib_qp_leave_srq(qp, qp->rq);
	else if (qp->rq)
		ipoib_recvq_destroy(qp->rq);
	qp->rq = NULL;
}

/* After ipoib_qp_quiesce(), if the QP has queues. */
void ipoib_qp_destroy(struct ipoib_qp *qp)
{
	if (qp->ibqp)
		ib_destroy_qp(qp->ibqp);
	qp->ibqp = NULL;
	if (qp->cq)
		ipoib_qp_release_cq(qp);
	ipoib_qp_free_queues(qp);
}
