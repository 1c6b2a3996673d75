// SPDX-License-Identifier: GPL-2.0
/* What RDMA WRITE and READ add to a message. rc.c orders and repeats them. */
#include "user.h"

static u8 read_data[SHCA_MAX_MESSAGE];

/* Returns false if the request is no RDMA operation. */
bool shca_rdma_describe(const struct shca_send_wqe *wqe, struct shca_packet *pkt)
{
	if (wqe->opcode == IB_WR_RDMA_READ)
		pkt->flags |= SHCA_PKT_READ;
	else if (wqe->opcode == IB_WR_RDMA_WRITE || wqe->opcode == IB_WR_RDMA_WRITE_WITH_IMM)
		pkt->flags |= SHCA_PKT_WRITE;
	else
		return false;

	pkt->remote.addr = wqe->remote_addr;
	pkt->remote.lkey = wqe->rkey;
	return true;
}

static bool copy_remote(struct shca_qp *qp, const struct ib_sge *where, void *buf, int access)
{
	return qp->attr.qp_access_flags & access && shca_mr_copy(qp, where, buf, access);
}

static enum shca_opcode serve_read(struct shca_qp *qp, const struct shca_packet *pkt,
				   struct shca_packet *response)
{
	if (pkt->remote.length > sizeof(read_data) ||
	    !copy_remote(qp, &pkt->remote, read_data, IB_ACCESS_REMOTE_READ))
		return SHCA_OP_NAK_ACCESS;

	response->data = read_data;
	response->len = pkt->remote.length;
	shca_engine_charge(response->len);
	return SHCA_OP_READ_DATA;
}

static enum shca_opcode serve_write(struct shca_qp *qp, const struct shca_packet *pkt)
{
	bool notifies = pkt->flags & SHCA_PKT_IMM;
	struct ib_wc wc;

	if (notifies && !shca_next_recv(qp))
		return SHCA_OP_NAK_RNR;
	if (pkt->len != pkt->remote.length ||
	    !copy_remote(qp, &pkt->remote, (void *)pkt->data, IB_ACCESS_REMOTE_WRITE))
		return SHCA_OP_NAK_ACCESS;

	if (notifies) {
		shca_recv_wc_init(&wc, qp, pkt);
		wc.opcode = IB_WC_RECV_RDMA_WITH_IMM;
		shca_complete_recv(qp, &wc, pkt->flags & SHCA_PKT_SOLICITED);
	}
	return SHCA_OP_ACK;
}

void shca_rdma_respond(struct shca_qp *qp, const struct shca_packet *pkt,
		       struct shca_packet *response)
{
	response->opcode = pkt->flags & SHCA_PKT_READ ? serve_read(qp, pkt, response) :
							serve_write(qp, pkt);
	if (response->opcode == SHCA_OP_NAK_ACCESS) {
		shca_notify(&qp->notifier, IB_EVENT_QP_ACCESS_ERR);
		shca_qp_fail(qp);
	} else if (response->opcode != SHCA_OP_NAK_RNR) {
		shca_inc(qp->hca, pkt->flags & SHCA_PKT_READ ? SHCA_RDMA_READS : SHCA_RDMA_WRITES);
	}
}
