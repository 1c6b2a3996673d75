// SPDX-License-Identifier: GPL-2.0
/* Receive queues: those of QPs, the RQs of enhanced IPoIB, and the RMPs that verbs call SRQs. */
#include "model.h"

#define LAST_SEGMENT_LKEY	0x100
#define PROVIDERS_RMP_SIZE	2	/* mlx5_ib keeps one of this size, and never uses it */

/* Sets up the queue of an RQ or an RMP from the part @wq of its context. */
int cx_rq_init(struct cx_recv_queue *rq, struct cx_object *owner, void *in, void *wq)
{
	struct cx_adapter *cx = owner->cx;

	*rq = (struct cx_recv_queue){
		.owner = owner,
		.record = cx_doorbell_record(cx, MLX5_GET64(wq, wq, dbr_addr)),
		.size = BIT(MLX5_GET(wq, wq, log_wq_sz)),
		.stride = BIT(MLX5_GET(wq, wq, log_wq_stride)),
		.pd = MLX5_GET(wq, wq, pd),
		.limit = MLX5_GET(wq, wq, lwm),
	};
	if (!rq->record || rq->size > cx->hca->opt.max_wr || rq->stride > CX_MAX_RECV_WQE)
		return cx_refuse(cx, BAD_PARAM_ERR, "%u receive WQEs of %u bytes", rq->size,
				 rq->stride);
	return cx_buffer_init(owner, in, (void *)MLX5_ADDR_OF(wq, wq, pas),
			      MLX5_GET(wq, wq, log_wq_pg_sz), rq->size * rq->stride);
}

/* A receive queue has no doorbell, only a record with the count of WQEs ever posted. */
static u16 available(const struct cx_recv_queue *rq)
{
	/* The driver has written the WQEs before their count. */
	return be32_to_cpu(smp_load_acquire(rq->record)) - rq->taken;
}

bool cx_rq_empty(const struct cx_recv_queue *rq)
{
	return !available(rq);
}

static void *wqe_at(const struct cx_recv_queue *rq, u16 index)
{
	return cx_buffer_at(rq->owner, index % rq->size * rq->stride);
}

static bool is_linked(const struct cx_recv_queue *rq)
{
	return rq->owner->kind == CX_RMP;
}

static u16 following(const struct cx_recv_queue *rq, u16 index)
{
	const struct mlx5_wqe_srq_next_seg *link = wqe_at(rq, index);

	return is_linked(rq) ? be16_to_cpu(link->next_wqe_index) : index + 1;
}

/* Returns what the CQE calls the WQE: a running count or, in an RMP, a position. */
u16 cx_rq_take(struct cx_recv_queue *rq)
{
	u16 index = rq->next;

	rq->next = following(rq, index);
	rq->taken++;
	if (available(rq) < rq->limit) {
		rq->limit = 0;
		cx_queue_event(rq->owner, MLX5_EVENT_TYPE_SRQ_RQ_LIMIT);
	}
	return index;
}

/* A scatter list fills its WQE, after an RMP's link, or ends at a special key. */
static const struct mlx5_wqe_data_seg *segment(const struct cx_recv_queue *rq, u16 index, u32 nth)
{
	const struct mlx5_wqe_data_seg *seg = wqe_at(rq, index);

	nth += is_linked(rq);
	if (nth >= rq->stride / sizeof(*seg) || be32_to_cpu(seg[nth].lkey) == LAST_SEGMENT_LKEY)
		return NULL;
	return &seg[nth];
}

/* The top bit asks for padding, which the model does not write. */
static u32 segment_len(const struct mlx5_wqe_data_seg *seg)
{
	return be32_to_cpu(seg->byte_count) & ~MLX5_HW_START_PADDING;
}

/* Writes @len bytes into a WQE's buffers, @skip bytes from their start. Returns a syndrome. */
u8 cx_rq_scatter(struct cx_recv_queue *rq, u16 index, u32 skip, const void *data, u32 len)
{
	struct cx_adapter *cx = rq->owner->cx;
	const struct mlx5_wqe_data_seg *seg;
	u32 nth, offset, part;

	for (nth = 0; len && (seg = segment(rq, index, nth)); nth++) {
		if (!segment_len(seg)) {
			shca_violation(cx->hca, "a receive segment of length 0, which means 2 GiB");
			return MLX5_CQE_SYNDROME_LOCAL_PROT_ERR;
		}
		offset = min(skip, segment_len(seg));
		part = min(len, segment_len(seg) - offset);
		if (part &&
		    !cx_copy_data(cx, rq->pd, seg, offset, (void *)data, part, DMA_FROM_DEVICE))
			return MLX5_CQE_SYNDROME_LOCAL_PROT_ERR;
		skip -= offset;
		data += part;
		len -= part;
	}
	return len ? MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR : 0;
}

static u64 posted_bytes(const struct cx_recv_queue *rq)
{
	const struct mlx5_wqe_data_seg *seg;
	u16 index = rq->next;
	u64 bytes = 0;
	u32 left, nth;

	for (left = available(rq); left; left--, index = following(rq, index))
		for (nth = 0; (seg = segment(rq, index, nth)); nth++)
			bytes += segment_len(seg);
	return bytes;
}

void cx_sum_posted(struct shca *hca, struct shca_posted *posted)
{
	struct xarray *objects = hca->connectx->objects;
	struct cx_rmp *rmp;
	struct cx_qp *qp;
	struct cx_rq *rq;
	unsigned long id;

	xa_for_each(&objects[CX_RMP], id, rmp)
		posted->shared += posted_bytes(&rmp->rq);
	xa_for_each(&objects[CX_RQ], id, rq)
		if (rq->state == MLX5_RQC_STATE_RDY)
			posted->ud += posted_bytes(&rq->queue);
	xa_for_each(&objects[CX_QP], id, qp)
		if (qp->rq == &qp->own_rq && !cx_qp_for_mads(qp) && qp->state != MLX5_QP_STATE_RST)
			shca_posted_add(posted, qp->type == MLX5_QP_ST_RC, posted_bytes(qp->rq));
}

int cx_create_rmp(struct cx_adapter *cx, void *in, void *out)
{
	struct cx_rmp *rmp = cx_object_new(cx, CX_RMP, sizeof(*rmp), out);
	int status;

	if (!rmp)
		return MLX5_CMD_STAT_NO_RES_ERR;
	status = cx_rq_init(&rmp->rq, &rmp->obj, in, MLX5_ADDR_OF(create_rmp_in, in, ctx.wq));
	if (!status && !cx_object_use(&rmp->obj, CX_PD, rmp->rq.pd))
		status = cx_refuse(cx, BAD_RES_ERR, "an RMP with no PD");
	if (rmp->rq.size > PROVIDERS_RMP_SIZE)
		cx_object_count(&rmp->obj, SHCA_SRQS);
	return cx_object_finish(&rmp->obj, status);
}

/* Arms the limit event. */
int cx_modify_rmp(struct cx_adapter *cx, void *in, void *out)
{
	struct cx_rmp *rmp = cx_object_named(cx, CX_RMP, in);

	if (!rmp)
		return cx_refuse(cx, BAD_RES_ERR, "to modify an unknown RMP");
	if (MLX5_GET(modify_rmp_in, in, bitmask.lwm))
		rmp->rq.limit = MLX5_GET(modify_rmp_in, in, ctx.wq.lwm);
	return 0;
}
