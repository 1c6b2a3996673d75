// SPDX-License-Identifier: GPL-2.0
/* The sizes that queues would have on a real HCA. Our own rings are laid out differently. */
#include "queues.h"

#define SEGMENT		16	/* an SGE, or the link that starts an SRQ entry */
#define INLINE_HEADER	4
#define CQE_BYTES	64

/* What a send descriptor may need beside its SGEs. */
#define MLX5_UD_OVERHEAD	96
#define MLX5_RC_OVERHEAD	176
#define MLX4_UD_OVERHEAD	64

#define MLX5_BLOCK	64

static bool sized_as_mlx4(const struct shca *hca, const struct ib_qp_init_attr *init)
{
	return init->qp_type == IB_QPT_UD && hca->opt.ud_wqe == SHCA_WQE_MLX4;
}

static u32 overhead(const struct shca *hca, const struct ib_qp_init_attr *init)
{
	if (!sized_as_mlx4(hca, init))
		return init->qp_type == IB_QPT_RC ? MLX5_RC_OVERHEAD : MLX5_UD_OVERHEAD;
	return MLX4_UD_OVERHEAD +
	       (init->create_flags & IB_QP_CREATE_IPOIB_UD_LSO ? SHCA_MAX_LSO_HEADER : 0);
}

/* The limit applies before the size is rounded up. */
bool shca_send_wqe_fits(const struct shca *hca, const struct ib_qp_init_attr *init)
{
	return !hca->opt.max_send_wqe ||
	       overhead(hca, init) + init->cap.max_send_sge * SEGMENT <= hca->opt.max_send_wqe;
}

u32 shca_send_wqe_bytes(const struct shca *hca, const struct ib_qp_init_attr *init)
{
	u32 inlined = min(init->cap.max_inline_data, hca->opt.max_inline) + INLINE_HEADER;
	u32 bytes = overhead(hca, init) + max(init->cap.max_send_sge * SEGMENT, inlined);

	return sized_as_mlx4(hca, init) ? roundup_pow_of_two(bytes) : ALIGN(bytes, MLX5_BLOCK);
}

static s64 recv_queue_bytes(const struct shca_wq *rq, u32 links)
{
	return (s64)rq->depth * roundup_pow_of_two((links + (rq->max_sge ?: 1)) * SEGMENT);
}

s64 shca_qp_bytes(const struct shca_qp *qp)
{
	return (s64)qp->sq.depth * qp->send_wqe_bytes + recv_queue_bytes(&qp->rq, 0);
}

s64 shca_srq_bytes(const struct shca_srq *srq)
{
	return recv_queue_bytes(&srq->rq, 1);
}

s64 shca_cq_bytes(const struct shca_cq *cq)
{
	return (s64)cq->ibcq.cqe * CQE_BYTES;
}
