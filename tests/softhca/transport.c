// SPDX-License-Identifier: GPL-2.0
/* What UD and RC share: moving a request's data, and completing it. */
#include "queues.h"

#define PKEY_FULL_MEMBER	0x8000
#define VENDOR_ERROR		0xf9

static u8 message[SHCA_MAX_MESSAGE];

/* Whatever the contract does not promise holds a value that no consumer can use. */
static void poison(struct ib_wc *wc, enum ib_wc_status status)
{
	memset(wc, SHCA_POISON, sizeof(*wc));
	wc->status = status;
	wc->vendor_err = status ? VENDOR_ERROR : 0;
}

/* rdmavt frees a slot when its request is done, Mellanox when a completion is polled. */
static void retire(struct shca_qp *qp, struct shca_wq *wq, struct shca_cqe *cqe)
{
	WRITE_ONCE(wq->tail, wq->tail + 1);
	if (shca_is_rdmavt(qp->hca)) {
		/* The slot has been read before the host sees it free. */
		smp_mb__before_atomic();
		atomic_inc(&wq->freed);
		return;
	}
	wq->unreported++;
	if (cqe) {
		cqe->wq = wq;
		cqe->slots = wq->unreported;
		wq->unreported = 0;
	}
}

/* Ends the oldest request of the send queue. */
void shca_complete_send(struct shca_qp *qp, enum ib_wc_status status)
{
	const struct shca_send_wqe *wqe = shca_wq_slot(&qp->sq, qp->sq.tail);
	struct shca_cqe cqe = {};

	if (!status && !qp->signal_all && !(wqe->flags & IB_SEND_SIGNALED)) {
		retire(qp, &qp->sq, NULL);
		return;
	}

	poison(&cqe.wc, status);
	cqe.wc.wr_id = wqe->wr_id;
	cqe.wc.qp = &qp->ibqp;
	if (!status) {
		cqe.wc.opcode = wqe->opcode == IB_WR_LSO ? IB_WC_LSO : IB_WC_SEND;
		cqe.wc.wc_flags = 0;
	}
	retire(qp, &qp->sq, &cqe);
	if (!qp->for_mads)
		shca_inc(qp->hca, SHCA_SEND_COMPLETIONS);
	shca_cq_push(to_shca_cq(qp->ibqp.send_cq), &cqe, true, false);
}

static struct shca_wq *recv_queue(struct shca_qp *qp)
{
	return qp->ibqp.srq ? &to_shca_srq(qp->ibqp.srq)->rq : &qp->rq;
}

/* The entry stays posted until it is completed. */
struct shca_recv_wqe *shca_next_recv(struct shca_qp *qp)
{
	struct shca_wq *rq = recv_queue(qp);

	if (rq->tail == shca_wq_head(rq) || (READ_ONCE(qp->hca->stall_rx) && !qp->for_mads))
		return NULL;
	if (qp->ibqp.srq)
		shca_srq_prepare_take(to_shca_srq(qp->ibqp.srq));
	return shca_wq_slot(rq, rq->tail);
}

void shca_recv_wc_init(struct ib_wc *wc, const struct shca_qp *qp, const struct shca_packet *pkt)
{
	poison(wc, IB_WC_SUCCESS);
	wc->opcode = IB_WC_RECV;
	wc->byte_len = pkt->len;
	wc->wc_flags = 0;
	wc->slid = pkt->slid;
	wc->sl = pkt->sl;
	wc->dlid_path_bits = pkt->dlid & (BIT(qp->port->link.lmc) - 1);
	if (pkt->flags & SHCA_PKT_IMM) {
		wc->wc_flags |= IB_WC_WITH_IMM;
		wc->ex.imm_data = pkt->imm;
	}
}

void shca_complete_recv(struct shca_qp *qp, const struct ib_wc *wc, bool solicited)
{
	struct shca_wq *rq = recv_queue(qp);
	struct shca_cqe cqe = { .wc = *wc };
	const struct shca_recv_wqe *wqe;

	wqe = shca_wq_slot(rq, rq->tail);
	cqe.wc.wr_id = wqe->wr_id;
	cqe.wc.qp = &qp->ibqp;
	retire(qp, rq, &cqe);
	if (!qp->for_mads)
		shca_inc(qp->hca, SHCA_RECV_COMPLETIONS);
	shca_cq_push(to_shca_cq(qp->ibqp.recv_cq), &cqe, false, solicited);
}

void shca_fail_recv(struct shca_qp *qp, enum ib_wc_status status)
{
	struct ib_wc wc;

	poison(&wc, status);
	shca_complete_recv(qp, &wc, false);
}

static enum ib_wc_status transfer(struct shca_qp *qp, const struct ib_sge *sge, u32 offset,
				  void *buf, u32 len, enum dma_data_direction dir)
{
	u32 part;

	for (; len; sge++) {
		if (offset >= sge->length) {
			offset -= sge->length;
			continue;
		}
		part = min(len, sge->length - offset);
		if (!shca_dma_copy(qp->hca, sge->addr + offset, buf, part, dir)) {
			shca_violation(qp->hca, "QP %u: %u bytes at %#llx are not mapped for %s",
				       qp->ibqp.qp_num, part, sge->addr + offset,
				       dir == DMA_TO_DEVICE ? "sending" : "receiving");
			return IB_WC_LOC_PROT_ERR;
		}
		buf += part;
		len -= part;
		offset = 0;
	}
	return IB_WC_SUCCESS;
}

enum ib_wc_status shca_scatter(struct shca_qp *qp, const struct shca_recv_wqe *wqe, u32 offset,
			       const void *data, u32 len)
{
	enum ib_wc_status status = shca_sge_check(qp->hca, wqe->sge, wqe->num_sge);

	if (status)
		return status;
	if (offset + len > shca_sge_bytes(wqe->sge, wqe->num_sge))
		return IB_WC_LOC_LEN_ERR;
	return transfer(qp, wqe->sge, offset, (void *)data, len, DMA_FROM_DEVICE);
}

/* Reads the request's data, now and on every retry, into the engine's one buffer. */
enum ib_wc_status shca_gather(struct shca_qp *qp, struct shca_send_wqe *wqe, u32 limit,
			      struct shca_packet *pkt, void **payload)
{
	bool lso = wqe->opcode == IB_WR_LSO && qp->ibqp.qp_type == IB_QPT_UD;
	bool is_inline = wqe->flags & IB_SEND_INLINE;
	enum ib_wc_status status;
	u64 len;

	if (wqe->opcode != IB_WR_SEND && wqe->opcode != IB_WR_SEND_WITH_IMM && !lso) {
		shca_violation(qp->hca, "QP %u: unsupported opcode %d", qp->ibqp.qp_num,
			       wqe->opcode);
		return IB_WC_LOC_QP_OP_ERR;
	}
	len = is_inline ? wqe->len : shca_sge_bytes(wqe->sge, wqe->num_sge);
	if (len > limit) {
		shca_violation(qp->hca, "send of %llu bytes exceeds the limit of %u", len, limit);
		return IB_WC_LOC_LEN_ERR;
	}

	if (is_inline) {
		memcpy(message, wqe->sge, len);
	} else {
		status = shca_sge_check(qp->hca, wqe->sge, wqe->num_sge) ?:
			 transfer(qp, wqe->sge, 0, message, len, DMA_TO_DEVICE);
		if (status)
			return status;
	}
	shca_engine_charge(len);

	wqe->len = len;
	pkt->len = len;
	pkt->data = message;
	if (payload)
		*payload = message;
	if (wqe->flags & IB_SEND_SOLICITED)
		pkt->flags |= SHCA_PKT_SOLICITED;
	if (wqe->opcode == IB_WR_SEND_WITH_IMM) {
		pkt->flags |= SHCA_PKT_IMM;
		pkt->imm = wqe->imm;
	}
	return IB_WC_SUCCESS;
}

bool shca_pkeys_match(u16 ours, u16 theirs)
{
	return ours & ~PKEY_FULL_MEMBER && !((ours ^ theirs) & ~PKEY_FULL_MEMBER) &&
	       (ours | theirs) & PKEY_FULL_MEMBER;
}

/* If not, the QP has been put where it will get another turn. */
bool shca_may_transmit(struct shca_qp *qp, u16 dlid)
{
	if (!shca_engine_has_budget()) {
		shca_job_schedule(&qp->job);
		return false;
	}
	if (!qp->for_mads && shca_trunk_congested() && shca_switch_uses_trunk(dlid)) {
		shca_job_park(&qp->job);
		return false;
	}
	return true;
}

static void flush_sends(struct shca_qp *qp)
{
	while (qp->sq.tail != shca_wq_head(&qp->sq))
		shca_complete_send(qp, IB_WC_WR_FLUSH_ERR);
}

static void flush(struct shca_qp *qp)
{
	/* Some Mellanox firmware flushes nothing from a QP that never reached RTS. */
	if (!qp->reached_rts && !shca_is_rdmavt(qp->hca) && !qp->hca->fatal)
		return;
	flush_sends(qp);
	while (qp->rq.tail != shca_wq_head(&qp->rq))
		shca_fail_recv(qp, IB_WC_WR_FLUSH_ERR);
}

void shca_qp_run(struct shca_job *job)
{
	struct shca_qp *qp = container_of(job, struct shca_qp, job);

	switch (qp->attr.qp_state) {
	case IB_QPS_RTS:
		if (qp->ibqp.qp_type == IB_QPT_RC)
			shca_rc_send(qp);
		else
			shca_ud_send(qp);
		break;
	case IB_QPS_SQE:
		flush_sends(qp);
		break;
	case IB_QPS_ERR:
		flush(qp);
		break;
	case IB_QPS_INIT:
	case IB_QPS_RTR:
		if (qp->sq.tail != shca_wq_head(&qp->sq)) {
			shca_complete_send(qp, IB_WC_LOC_QP_OP_ERR);
			shca_qp_fail(qp);
		}
		break;
	default:
		break;
	}
}
