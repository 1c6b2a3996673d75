// SPDX-License-Identifier: GPL-2.0
/*
 * The queues of enhanced IPoIB. An underlay QP holds the address and the keys.
 * SQs send in its name, through a TIS. What it receives goes through flow tables
 * to a TIR, which spreads it over RQs.
 */
#include "model.h"

struct tis {
	struct cx_object obj;
	struct cx_qp *underlay;
};

struct sq {
	struct cx_object obj;
	struct cx_send_queue queue;
};

static const u8 sq_states[] = {
	[CX_SQ_STOPPED] = MLX5_SQC_STATE_RST,
	[CX_SQ_RUNNING] = MLX5_SQC_STATE_RDY,
	[CX_SQ_FLUSHING] = MLX5_SQC_STATE_ERR,
};

int cx_create_tis(struct cx_adapter *cx, void *in, void *out)
{
	struct tis *tis = cx_object_new(cx, CX_TIS, sizeof(*tis), out);
	u32 qpn = MLX5_GET(create_tis_in, in, ctx.underlay_qpn);
	int status = 0;

	if (!tis)
		return MLX5_CMD_STAT_NO_RES_ERR;
	tis->underlay = cx_object_use(&tis->obj, CX_QP, qpn);
	if (!tis->underlay || tis->underlay->offloads != CX_ENHANCED_OFFLOADS)
		status = cx_refuse(cx, BAD_PARAM_ERR, "a TIS with no underlay QP");
	return cx_object_finish(&tis->obj, status);
}

static void sq_release(struct cx_object *obj)
{
	cx_sq_release(&container_of(obj, struct sq, obj)->queue);
}

/* A channel also has SQs with no TIS, on which a NOP is the driver's way to get an interrupt. */
static int sq_init(struct cx_send_queue *queue, void *in, void *context)
{
	void *wq = MLX5_ADDR_OF(sqc, context, wq);
	struct cx_object *obj = queue->owner;
	__be32 *record;
	struct tis *tis;

	if (MLX5_GET(sqc, context, tis_lst_sz)) {
		tis = cx_object_use(obj, CX_TIS, MLX5_GET(sqc, context, tis_num_0));
		if (!tis)
			return cx_refuse(obj->cx, BAD_RES_ERR, "an SQ with an unknown TIS");
		queue->qp = tis->underlay;
	}
	queue->cq = cx_object_use(obj, CX_CQ, MLX5_GET(sqc, context, cqn));
	record = cx_doorbell_record(obj->cx, MLX5_GET64(wq, wq, dbr_addr));
	if (!queue->cq || !record)
		return cx_refuse(obj->cx, BAD_RES_ERR, "an SQ with no CQ or record");
	queue->record = record + MLX5_SND_DBR;
	queue->size = BIT(MLX5_GET(wq, wq, log_wq_sz));
	queue->pd = MLX5_GET(wq, wq, pd);
	return cx_buffer_init(obj, in, (void *)MLX5_ADDR_OF(wq, wq, pas),
			      MLX5_GET(wq, wq, log_wq_pg_sz), queue->size * MLX5_SEND_WQE_BB);
}

int cx_create_sq(struct cx_adapter *cx, void *in, void *out)
{
	struct sq *sq = cx_object_new(cx, CX_SQ, sizeof(*sq), out);
	void *context = MLX5_ADDR_OF(create_sq_in, in, ctx);

	if (!sq)
		return MLX5_CMD_STAT_NO_RES_ERR;
	cx_sq_init(&sq->queue, &sq->obj);
	sq->obj.release = sq_release;
	return cx_object_finish(&sq->obj, sq_init(&sq->queue, in, context));
}

int cx_modify_sq(struct cx_adapter *cx, void *in, void *out)
{
	struct sq *sq = cx_object_named(cx, CX_SQ, in);

	if (!sq || sq_states[sq->queue.mode] != MLX5_GET(modify_sq_in, in, sq_state))
		return cx_refuse(cx, BAD_RES_STATE_ERR, "to modify an SQ from another state");

	switch (MLX5_GET(modify_sq_in, in, ctx.state)) {
	case MLX5_SQC_STATE_RST:
		cx_sq_reset(&sq->queue);
		/* The driver leaves it stale, and another queue's doorbell would expose that. */
		*sq->queue.record = 0;
		break;
	case MLX5_SQC_STATE_RDY:
		sq->queue.mode = CX_SQ_RUNNING;
		break;
	default:
		cx_sq_flush(&sq->queue);
	}
	return 0;
}

int cx_query_sq(struct cx_adapter *cx, void *in, void *out)
{
	struct sq *sq = cx_object_named(cx, CX_SQ, in);

	if (!sq)
		return cx_refuse(cx, BAD_RES_ERR, "to query an unknown SQ");
	MLX5_SET(query_sq_out, out, sq_context.state, sq_states[sq->queue.mode]);
	return 0;
}

int cx_create_rq(struct cx_adapter *cx, void *in, void *out)
{
	void *context = MLX5_ADDR_OF(create_rq_in, in, ctx);
	struct cx_rq *rq;
	int status;

	if (MLX5_GET(rqc, context, wq.wq_type) != MLX5_WQ_TYPE_CYCLIC)
		return cx_refuse(cx, BAD_PARAM_ERR, "an RQ that is not cyclic");
	rq = cx_object_new(cx, CX_RQ, sizeof(*rq), out);
	if (!rq)
		return MLX5_CMD_STAT_NO_RES_ERR;
	rq->cq = cx_object_use(&rq->obj, CX_CQ, MLX5_GET(rqc, context, cqn));
	if (rq->cq)
		status = cx_rq_init(&rq->queue, &rq->obj, in, MLX5_ADDR_OF(rqc, context, wq));
	else
		status = cx_refuse(cx, BAD_RES_ERR, "an RQ with no CQ");
	return cx_object_finish(&rq->obj, status);
}

int cx_modify_rq(struct cx_adapter *cx, void *in, void *out)
{
	struct cx_rq *rq = cx_object_named(cx, CX_RQ, in);

	if (!rq || rq->state != MLX5_GET(modify_rq_in, in, rq_state))
		return cx_refuse(cx, BAD_RES_STATE_ERR, "to modify an RQ from another state");
	rq->state = MLX5_GET(modify_rq_in, in, ctx.state);
	if (rq->state == MLX5_RQC_STATE_RST) {
		rq->queue.taken = 0;
		rq->queue.next = 0;
	}
	return 0;
}
