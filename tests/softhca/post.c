// SPDX-License-Identifier: GPL-2.0
/*
 * Posting runs on the host's time, so it does what a real provider's does:
 * copy the request and ring. The engine checks the rest later.
 */
#include "queues.h"

#define MAX_DIRECT_SEND 256

static bool is_full(const struct shca_wq *wq, u32 head)
{
	return head - atomic_read(&wq->freed) >= wq->depth;
}

static void copy_sges(struct ib_sge *to, const struct ib_sge *from, u32 num_sge)
{
	while (num_sge--)
		*to++ = *from++;
}

static int too_many_sges(struct shca *hca, const struct shca_wq *wq, int num_sge)
{
	shca_violation(hca, "%d SGEs posted to a queue granted %u", num_sge, wq->max_sge);
	return -EINVAL;
}

static int send_queue_full(struct shca_qp *qp)
{
	shca_inc(qp->hca, SHCA_QUEUE_FULL);
	if (!shca_is_rdmavt(qp->hca) && !qp->signal_all &&
	    READ_ONCE(qp->attr.qp_state) == IB_QPS_RTS &&
	    (s32)(qp->last_signalled - atomic_read(&qp->sq.freed)) <= 0 &&
	    is_full(&qp->sq, qp->sq.head))
		shca_violation(qp->hca, "QP %u is stuck, full of unsignalled sends",
			       qp->ibqp.qp_num);
	return -ENOMEM;
}

static int copy_inline(struct shca_qp *qp, struct shca_send_wqe *wqe, const struct ib_send_wr *wr)
{
	const struct ib_sge *sge;

	wqe->len = 0;
	for (sge = wr->sg_list; sge < wr->sg_list + wr->num_sge; sge++) {
		const void *data = (const void *)(uintptr_t)sge->addr;

		if (sge->length > qp->max_inline - wqe->len) {
			shca_violation(qp->hca, "more inline data than the %u bytes granted",
				       qp->max_inline);
			return -ENOMEM;
		}
		if ((unsigned long)data < PAGE_OFFSET) {
			shca_violation(qp->hca, "inline data is not at a kernel address");
			return -EINVAL;
		}
		memcpy((void *)wqe->sge + wqe->len, data, sge->length);
		wqe->len += sge->length;
	}
	if (!qp->for_mads)
		shca_inc(qp->hca, SHCA_INLINE_SENDS);
	return 0;
}

static int copy_datagram(struct shca_qp *qp, struct shca_send_wqe *wqe, const struct ib_ud_wr *wr)
{
	if (unlikely(!wr->ah)) {
		shca_violation(qp->hca, "UD send without an address handle");
		return -EINVAL;
	}
	wqe->ah_id = to_shca_ah(wr->ah)->id;
	wqe->dest_qpn = wr->remote_qpn;
	wqe->qkey = wr->remote_qkey;
	wqe->pkey_index = wr->pkey_index;
	if (wr->wr.opcode != IB_WR_LSO)
		return 0;

	if (!(qp->create_flags & IB_QP_CREATE_IPOIB_UD_LSO)) {
		shca_violation(qp->hca, "LSO on a QP not created for it");
		return -EINVAL;
	}
	if (wr->hlen < 0 || wr->hlen > SHCA_MAX_LSO_HEADER) {
		shca_violation(qp->hca, "LSO header of %d bytes", wr->hlen);
		return -EINVAL;
	}
	memcpy(shca_lso_header(qp, wqe), wr->header, wr->hlen);
	wqe->header_len = wr->hlen;
	wqe->mss = wr->mss;
	return 0;
}

/* rdmavt finds at once what Mellanox reports in a completion. */
static int check_send_now(struct shca_qp *qp, const struct ib_send_wr *wr)
{
	u64 len = shca_sge_bytes(wr->sg_list, wr->num_sge);

	if (shca_sge_check(qp->hca, wr->sg_list, wr->num_sge))
		return -EINVAL;
	if (qp->ibqp.qp_type != IB_QPT_RC && wr->opcode != IB_WR_LSO && len > qp->hca->opt.mtu) {
		shca_violation(qp->hca, "send of %llu bytes exceeds the MTU", len);
		return -EINVAL;
	}
	return 0;
}

static bool refuses_datagram(struct shca_qp *qp, const struct ib_ud_wr *wr)
{
	u64 len = shca_sge_bytes(wr->wr.sg_list, wr->wr.num_sge);

	if (wr->wr.opcode == IB_WR_LSO)
		len = wr->hlen + min_t(u64, len, wr->mss);
	if (qp->for_mads || len <= (READ_ONCE(qp->hca->max_datagram) ?: U64_MAX))
		return false;
	shca_inc(qp->hca, SHCA_DATAGRAMS_REFUSED);
	return true;
}

static int queue_send(struct shca_qp *qp, u32 head, const struct ib_send_wr *wr)
{
	struct shca_send_wqe *wqe = shca_wq_slot(&qp->sq, head);
	struct shca *hca = qp->hca;
	int err;

	if (unlikely(is_full(&qp->sq, head)))
		return -ENOSPC;
	if (unlikely((u32)wr->num_sge > qp->sq.max_sge))
		return too_many_sges(hca, &qp->sq, wr->num_sge);
	if (!qp->for_mads && shca_verb_fails(hca, SHCA_VERB_POST_SEND)) {
		WRITE_ONCE(qp->excused, true);
		return -ENOMEM;
	}
	if (shca_is_rdmavt(hca) && check_send_now(qp, wr))
		return -EINVAL;
	if (qp->ibqp.qp_type != IB_QPT_RC) {
		err = copy_datagram(qp, wqe, ud_wr(wr));
		if (err)
			return err;
		if (unlikely(READ_ONCE(hca->max_datagram)) && refuses_datagram(qp, ud_wr(wr)))
			return -EINVAL;
	}

	wqe->wr_id = wr->wr_id;
	wqe->opcode = wr->opcode;
	wqe->flags = wr->send_flags;
	wqe->imm = wr->ex.imm_data;
	if (wr->send_flags & IB_SEND_INLINE && hca->opt.max_inline) {
		err = copy_inline(qp, wqe, wr);
		if (err)
			return err;
	} else {
		wqe->flags &= ~IB_SEND_INLINE;
		wqe->num_sge = wr->num_sge;
		copy_sges(wqe->sge, wr->sg_list, wr->num_sge);
	}
	if (wr->send_flags & IB_SEND_SIGNALED)
		qp->last_signalled = head + 1;
	return 0;
}

/* rdmavt sends one small request on an idle QP from inside the call. */
static bool sends_directly(const struct shca_qp *qp, const struct ib_send_wr *wr)
{
	return shca_is_rdmavt(qp->hca) && !wr->next && !qp->for_mads &&
	       qp->sq.head == READ_ONCE(qp->sq.tail) &&
	       shca_sge_bytes(wr->sg_list, wr->num_sge) <= MAX_DIRECT_SEND;
}

/* A process has put its requests in its own ring. */
static int ring_for_user(struct shca_qp *qp, const struct ib_send_wr *wr,
			 const struct ib_send_wr **bad_wr)
{
	*bad_wr = wr;
	if (wr)
		return -EOPNOTSUPP;
	shca_job_ring(&qp->job);
	return 0;
}

int shca_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
		   const struct ib_send_wr **bad_wr)
{
	struct shca_qp *qp = to_shca_qp(ibqp);
	struct shca *hca = qp->hca;
	unsigned long flags;
	u32 head, posted;
	int err = 0;
	bool direct;

	if (unlikely(READ_ONCE(hca->fatal))) {
		*bad_wr = wr;
		return -EIO;
	}
	if (unlikely(shca_qp_is_user(qp)))
		return ring_for_user(qp, wr, bad_wr);
	if (unlikely(READ_ONCE(qp->attr.qp_state) < IB_QPS_RTS)) {
		if (!qp->excused)
			shca_violation(hca, "send posted to QP %u before RTS", ibqp->qp_num);
		/* As rdmavt does, leave bad_wr unset. */
		if (shca_is_rdmavt(hca))
			return -EINVAL;
	}

	spin_lock_irqsave(&qp->sq.lock, flags);
	direct = sends_directly(qp, wr);
	for (head = qp->sq.head; wr; wr = wr->next, head++) {
		err = queue_send(qp, head, wr);
		if (unlikely(err)) {
			*bad_wr = wr;
			break;
		}
	}
	posted = head - qp->sq.head;
	/* Pairs with shca_wq_head(). */
	smp_store_release(&qp->sq.head, head);
	if (unlikely(err == -ENOSPC))
		err = send_queue_full(qp);
	spin_unlock_irqrestore(&qp->sq.lock, flags);

	if (unlikely(!posted))
		return err;
	if (!qp->for_mads) {
		shca_inc(hca, SHCA_DOORBELLS);
		shca_add(hca, SHCA_SEND_WRS, posted);
	}
	if (direct)
		shca_job_run_now(&qp->job);
	else
		shca_job_ring(&qp->job);
	return err;
}

static int queue_recv(struct shca *hca, struct shca_wq *rq, u32 head, const struct ib_recv_wr *wr)
{
	struct shca_recv_wqe *wqe = shca_wq_slot(rq, head);

	if (unlikely(is_full(rq, head))) {
		shca_inc(hca, SHCA_QUEUE_FULL);
		return -ENOMEM;
	}
	if (unlikely((u32)wr->num_sge > rq->max_sge))
		return too_many_sges(hca, rq, wr->num_sge);

	wqe->wr_id = wr->wr_id;
	wqe->num_sge = wr->num_sge;
	copy_sges(wqe->sge, wr->sg_list, wr->num_sge);
	return 0;
}

/* @verb is SHCA_VERB_NONE for the MAD layer, which is neither failed nor counted. */
static int post_recvs(struct shca *hca, struct shca_wq *rq, enum shca_verb verb,
		      const struct ib_recv_wr *wr, const struct ib_recv_wr **bad_wr)
{
	unsigned long flags;
	int err = 0;
	u32 head;

	if (unlikely(READ_ONCE(hca->fatal))) {
		*bad_wr = wr;
		return -EIO;
	}

	spin_lock_irqsave(&rq->lock, flags);
	for (head = rq->head; wr; wr = wr->next, head++) {
		err = verb && shca_verb_fails(hca, verb) ? -ENOMEM : queue_recv(hca, rq, head, wr);
		if (unlikely(err)) {
			*bad_wr = wr;
			break;
		}
	}
	if (verb) {
		shca_inc(hca, SHCA_RECV_POSTS);
		shca_add(hca, SHCA_RECV_WRS, head - rq->head);
	}
	/* Pairs with shca_wq_head(). */
	smp_store_release(&rq->head, head);
	spin_unlock_irqrestore(&rq->lock, flags);
	return err;
}

int shca_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
		   const struct ib_recv_wr **bad_wr)
{
	struct shca_qp *qp = to_shca_qp(ibqp);
	int err;

	if (unlikely(ibqp->srq || READ_ONCE(qp->attr.qp_state) == IB_QPS_RESET)) {
		if (!qp->excused)
			shca_violation(qp->hca, "receive posted to QP %u, which is %s",
				       ibqp->qp_num, ibqp->srq ? "on an SRQ" : "in RESET");
		*bad_wr = wr;
		return -EINVAL;
	}
	err = post_recvs(qp->hca, &qp->rq, qp->for_mads ? SHCA_VERB_NONE : SHCA_VERB_POST_RECV,
			 wr, bad_wr);

	/* Pairs with the barrier on entering the error state. */
	smp_mb();
	if (unlikely(READ_ONCE(qp->attr.qp_state) == IB_QPS_ERR))
		shca_job_ring(&qp->job);
	return err;
}

int shca_post_srq_recv(struct ib_srq *ibsrq, const struct ib_recv_wr *wr,
		       const struct ib_recv_wr **bad_wr)
{
	return post_recvs(to_shca(ibsrq->device), &to_shca_srq(ibsrq)->rq, SHCA_VERB_POST_SRQ_RECV,
			  wr, bad_wr);
}
