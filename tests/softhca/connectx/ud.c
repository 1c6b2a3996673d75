// SPDX-License-Identifier: GPL-2.0
/* The unreliable datagram transport, which QP0, QP1 and enhanced IPoIB use too. */
#include <linux/bitfield.h>
#include <linux/skbuff.h>

#include "model.h"

#define AV_HAS_GRH	BIT(30)
#define AV_GID_INDEX	GENMASK(27, 20)
#define AV_SL		GENMASK(3, 0)
#define AV_PATH_BITS	GENMASK(6, 0)

static void address(struct cx_qp *qp, const struct mlx5_av *av, struct shca_packet *pkt)
{
	struct rdma_ah_attr attr = { .type = RDMA_AH_ATTR_TYPE_IB };
	u32 qkey = be32_to_cpu(av->key.qkey.qkey);
	u32 route = be32_to_cpu(av->grh_gid_fl);

	*pkt = (struct shca_packet){
		.opcode = SHCA_OP_UD,
		.pkey = cx_qp_pkey(qp),
		.src_qpn = qp->source_qpn,
		.dest_qpn = be32_to_cpu(av->dqp_dct) & SHCA_24_BITS,
		.qkey = qkey & SHCA_QKEY_USE_OWN ? qp->qkey : qkey,
	};
	rdma_ah_set_dlid(&attr, be16_to_cpu(av->rlid));
	rdma_ah_set_sl(&attr, av->stat_rate_sl & AV_SL);
	rdma_ah_set_path_bits(&attr, av->fl_mlid & AV_PATH_BITS);
	if (route & AV_HAS_GRH)
		rdma_ah_set_grh(&attr, (union ib_gid *)av->rgid, route & IB_GRH_FLOWLABEL_MASK,
				FIELD_GET(AV_GID_INDEX, route) % SHCA_GUIDS, av->hop_limit,
				av->tclass);
	shca_address_packet(pkt, qp->obj.cx->port, &attr);
}

static u8 send_segments(struct cx_qp *qp, const struct cx_send *send, struct shca_packet *pkt)
{
	struct shca_lso lso = {
		.header = send->data,
		.header_len = send->header_len,
		.mss = send->mss,
		.len = send->len - send->header_len,
	};

	pkt->data = send->data + send->header_len;
	pkt->len = lso.len;
	return shca_ud_segment(qp->obj.cx->port, &lso, 0, pkt) ? 0 :
								 MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR;
}

u8 cx_ud_send(struct cx_qp *qp, const struct cx_send *send)
{
	struct cx_adapter *cx = qp->obj.cx;
	struct shca_packet pkt;

	/* An SQ can run before its underlay QP does. */
	if (qp->state != MLX5_QP_STATE_RTS)
		return 0;
	address(qp, &send->av, &pkt);
	if (send->opcode == MLX5_OPCODE_LSO)
		return send_segments(qp, send, &pkt);

	if (send->len > qp->mtu) {
		shca_violation(cx->hca, "send of %u bytes exceeds the limit of %u", send->len,
			       qp->mtu);
		return MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR;
	}
	if (send->checksums & MLX5_ETH_WQE_L4_CSUM) {
		shca_inc(cx->hca, SHCA_CSUM_SENDS);
		shca_csum_fill(send->data, send->len);
	}
	pkt.data = send->data;
	pkt.len = send->len;
	shca_engine_charge(pkt.len);
	shca_ud_transmit(cx->port, &pkt);
	return 0;
}

/* mlx5_ib reads the two verdicts. Enhanced IPoIB reads the sum of all after the IPoIB header. */
static void report_checksums(const struct cx_qp *qp, const struct shca_packet *pkt,
			     struct mlx5_cqe64 *cqe)
{
	__wsum sum;

	if (qp->offloads == CX_BASIC_OFFLOADS && shca_csum_ok(pkt->data, pkt->len, true))
		cqe->hds_ip_ext = CQE_L3_OK | CQE_L4_OK;
	if (qp->offloads == CX_ENHANCED_OFFLOADS && pkt->len >= SHCA_LINK_HEADER) {
		sum = csum_partial(pkt->data + SHCA_LINK_HEADER, pkt->len - SHCA_LINK_HEADER, 0);
		cqe->check_sum = (__force __be16)~csum_fold(sum);
	}
}

/* Puts a datagram in @rq, after room for a GRH, and completes it with @cqe. */
u8 cx_ud_deliver(struct cx_qp *qp, struct cx_recv_queue *rq, struct cx_cq *cq,
		 const struct shca_packet *pkt, struct mlx5_cqe64 *cqe)
{
	struct shca *hca = qp->obj.cx->hca;
	u8 syndrome;
	u16 index;

	if (!cx_recv_ready(qp, rq)) {
		shca_inc(hca, SHCA_DROP_NO_BUFFER);
		return 0;
	}
	index = cx_rq_take(rq);
	syndrome = cx_rq_scatter(rq, index, sizeof(pkt->grh), pkt->data, pkt->len);
	if (!syndrome && pkt->flags & SHCA_PKT_GRH)
		syndrome = cx_rq_scatter(rq, index, 0, &pkt->grh, sizeof(pkt->grh));
	if (syndrome == MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR)
		shca_inc(hca, SHCA_DROP_MTU);
	if (syndrome) {
		cx_cq_post_error(cq, MLX5_CQE_RESP_ERR, qp->obj.id, index, syndrome);
		return syndrome;
	}

	if (cx_qp_for_mads(qp)) {
		shca_inc(hca, SHCA_MAD_RX);
	} else {
		shca_inc(hca, SHCA_UD_RX_MESSAGES);
		shca_add(hca, SHCA_UD_RX_BYTES, pkt->len);
	}
	if (qp->offloads == CX_ENHANCED_OFFLOADS)
		shca_inc(hca, SHCA_ENHANCED_RECEIVES);
	report_checksums(qp, pkt, cqe);
	cqe->byte_cnt = cpu_to_be32(sizeof(pkt->grh));
	cqe->pkey = cpu_to_be32(pkt->pkey);
	cx_complete_recv(qp, cq, pkt, index, cqe);
	return 0;
}

/* QP1 takes any P_Key of the port. The CQE gives the key, and mlx5_ib looks its index up. */
static bool admits_pkey(const struct cx_qp *qp, u16 pkey)
{
	if (qp->type == MLX5_QP_ST_QP1)
		return shca_link_find_pkey(&qp->obj.cx->port->link, pkey) >= 0;
	return qp->type == MLX5_QP_ST_QP0 || shca_pkeys_match(cx_qp_pkey(qp), pkey);
}

void cx_ud_receive(struct cx_qp *qp, const struct shca_packet *pkt)
{
	struct shca *hca = qp->obj.cx->hca;
	struct mlx5_cqe64 cqe = {};

	if (!cx_qp_receives(qp)) {
		shca_inc(hca, SHCA_DROP_NO_QP);
	} else if (!admits_pkey(qp, pkt->pkey)) {
		shca_inc(hca, SHCA_DROP_PKEY);
	} else if (qp->type != MLX5_QP_ST_QP0 && pkt->qkey != qp->qkey) {
		shca_inc(hca, SHCA_DROP_QKEY);
	} else if (qp->offloads == CX_ENHANCED_OFFLOADS) {
		cx_steer(qp, pkt);
	} else if (cx_ud_deliver(qp, qp->rq, qp->recv_cq, pkt, &cqe)) {
		/* Even for a datagram that is only too long. */
		shca_inc(hca, SHCA_QP_ERRORS);
		cx_qp_fail(qp);
	}
}
