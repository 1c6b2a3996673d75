// SPDX-License-Identifier: GPL-2.0
/* What UD and RC share on arrival: finding the QP, and completing a receive. */
#include "model.h"

#define CQE_SL_SHIFT	24
#define CQE_HAS_GRH	BIT(28)

static bool is_reliable(const struct cx_qp *qp)
{
	return qp->type == MLX5_QP_ST_RC;
}

void cx_receive(struct shca *hca, const struct shca_packet *pkt)
{
	bool reliable = pkt->opcode != SHCA_OP_UD;
	struct cx_adapter *cx = hca->connectx;
	struct cx_qp *qp;

	qp = shca_is_mad(pkt) ? cx->mad_qps[pkt->dest_qpn] :
				cx_object_find(cx, CX_QP, pkt->dest_qpn);
	if (!qp || reliable != is_reliable(qp))
		shca_inc(hca, SHCA_DROP_NO_QP);
	else if (reliable)
		cx_rc_receive(qp, pkt);
	else
		cx_ud_receive(qp, pkt);
}

bool cx_recv_ready(const struct cx_qp *qp, const struct cx_recv_queue *rq)
{
	return rq && !cx_rq_empty(rq) &&
	       (!READ_ONCE(qp->obj.cx->hca->stall_rx) || cx_qp_for_mads(qp));
}

/* @cqe has what only one transport knows. */
void cx_complete_recv(struct cx_qp *qp, struct cx_cq *cq, const struct shca_packet *pkt, u16 index,
		      struct mlx5_cqe64 *cqe)
{
	u32 grh = pkt->flags & SHCA_PKT_GRH ? CQE_HAS_GRH : 0;

	if (!cq->for_mads)
		qp->obj.cx->hca->vector_rx_bytes[cq->eq->comp_vector] += pkt->len;
	be32_add_cpu(&cqe->byte_cnt, pkt->len);
	cqe->flags_rqpn = cpu_to_be32(grh | pkt->sl << CQE_SL_SHIFT | pkt->src_qpn);
	cqe->slid = cpu_to_be16(pkt->slid);
	cqe->ml_path = pkt->dlid & (BIT(qp->obj.cx->port->link.lmc) - 1);
	cqe->sop_drop_qpn = cpu_to_be32(qp->obj.id);
	cqe->wqe_counter = cpu_to_be16(index);
	cx_cq_post(cq, cqe, MLX5_CQE_RESP_SEND);
}

static struct cx_qp *injection_target(struct cx_adapter *cx, u8 type, u32 wanted)
{
	struct cx_qp *qp;
	unsigned long qpn;

	xa_for_each(&cx->objects[CX_QP], qpn, qp)
		if ((!wanted || qpn == wanted) && qp->type == type && cx_qp_receives(qp) &&
		    !cx_qp_for_mads(qp))
			return qp;
	return NULL;
}

/* Returns -ENOENT if there is no such QP, and -ENOBUFS if an RC QP has no receive. */
int cx_inject(struct shca *hca, struct shca_packet *pkt, u32 qpn)
{
	bool reliable = pkt->opcode == SHCA_OP_RC;
	struct cx_qp *qp;

	qp = injection_target(hca->connectx, reliable ? MLX5_QP_ST_RC : MLX5_QP_ST_UD, qpn);
	if (!qp)
		return -ENOENT;
	if (reliable) {
		pkt->dlid = hca->ports[0].link.lid;
		pkt->slid = rdma_ah_get_dlid(&qp->rc.path);
		return cx_rc_deliver(qp, pkt) == SHCA_OP_NAK_RNR ? -ENOBUFS : 0;
	}
	shca_forge_datagram(pkt, &hca->ports[0], qp->pkey_index, qp->qkey);
	cx_ud_receive(qp, pkt);
	return 0;
}
