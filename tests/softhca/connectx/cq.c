// SPDX-License-Identifier: GPL-2.0
/* Completion queues: entries, arming and moderation. */
#include <linux/bitfield.h>

#include "model.h"

#define RECORD_CONSUMED		0
#define RECORD_ARM		1
#define ARM_SEQUENCE		GENMASK(29, 28)
#define PERIOD_FROM_CQE		1
#define MODIFY_PERIOD_MODE	BIT(4)	/* Linux 6.1 has no name for it */
#define SYNDROME_OVERRUN	1

static void cq_release(struct cx_object *obj)
{
	list_del(&container_of(obj, struct cx_cq, obj)->unreported);
}

static void set_moderation(struct cx_cq *cq, void *context, u32 fields)
{
	if (fields & MLX5_CQ_MODIFY_PERIOD)
		cq->moderation_us = MLX5_GET(cqc, context, cq_period);
	if (fields & MLX5_CQ_MODIFY_COUNT)
		cq->moderation_count = MLX5_GET(cqc, context, cq_max_count);
	if (fields & MODIFY_PERIOD_MODE)
		cq->period_from_cqe = MLX5_GET(cqc, context, cq_period_mode) == PERIOD_FROM_CQE;
}

/* An arm request that is not fresh. The driver never reads the record back. */
static __be32 stale_request(const struct cx_cq *cq)
{
	return cpu_to_be32(FIELD_PREP(ARM_SEQUENCE, (cq->events - 1) % 4));
}

static int cq_init(struct cx_cq *cq, void *in, void *context)
{
	struct cx_adapter *cx = cq->obj.cx;

	cq->size = BIT(MLX5_GET(cqc, context, log_cq_size));
	if (cq->size > cx->hca->opt.max_cqe || MLX5_GET(cqc, context, cqe_sz) != CQE_STRIDE_64)
		return cx_refuse(cx, BAD_PARAM_ERR, "the size of a CQ or of its entries");
	cq->ignores_overrun = MLX5_GET(cqc, context, oi);
	set_moderation(cq, context, U32_MAX);
	cq->eq = cx_object_use(&cq->obj, CX_EQ, MLX5_GET(cqc, context, c_eqn_or_apu_element));
	cq->record = cx_doorbell_record(cx, MLX5_GET64(cqc, context, dbr_addr));
	if (!cq->eq || !cq->record)
		return cx_refuse(cx, BAD_RES_ERR, "a CQ with no EQ or record");
	/* Zero would read as the first request. */
	cq->record[RECORD_ARM] = stale_request(cq);
	return cx_buffer_init(&cq->obj, in, (void *)MLX5_ADDR_OF(create_cq_in, in, pas),
			      MLX5_GET(cqc, context, log_page_size),
			      cq->size * sizeof(struct mlx5_cqe64));
}

int cx_create_cq(struct cx_adapter *cx, void *in, void *out)
{
	struct cx_cq *cq = cx_object_new(cx, CX_CQ, sizeof(*cq), out);
	void *context = MLX5_ADDR_OF(create_cq_in, in, cq_context);

	if (!cq)
		return MLX5_CMD_STAT_NO_RES_ERR;
	INIT_LIST_HEAD(&cq->unreported);
	cq->obj.release = cq_release;
	cx_object_count(&cq->obj, SHCA_CQS);
	return cx_object_finish(&cq->obj, cq_init(cq, in, context));
}

int cx_modify_cq(struct cx_adapter *cx, void *in, void *out)
{
	void *fields = MLX5_ADDR_OF(modify_cq_in, in, modify_field_select_resize_field_select);
	struct cx_cq *cq = cx_object_named(cx, CX_CQ, in);

	if (!cq || MLX5_GET(modify_cq_in, in, op_mod) == MLX5_CQ_OPMOD_RESIZE)
		return cx_refuse(cx, BAD_PARAM_ERR, "to modify an unknown CQ, or to resize one");
	set_moderation(cq, MLX5_ADDR_OF(modify_cq_in, in, cq_context), get_unaligned_be32(fields));
	return 0;
}

static void check_overrun(struct cx_cq *cq)
{
	u32 consumed = be32_to_cpu(READ_ONCE(cq->record[RECORD_CONSUMED]));
	union ev_data data = {
		.cq_err = { .cqn = cpu_to_be32(cq->obj.id), .syndrome = SYNDROME_OVERRUN },
	};

	if (((cq->produced - consumed) & SHCA_24_BITS) < cq->size || cq->ignores_overrun ||
	    cq->overrun)
		return;
	cq->overrun = true;
	shca_violation(cq->obj.cx->hca, "CQ %#x of %u entries overflowed", cq->obj.id, cq->size);
	cx_async_event(cq->obj.cx, MLX5_EVENT_TYPE_CQ_ERROR, 0, &data);
}

void cx_cq_post(struct cx_cq *cq, struct mlx5_cqe64 *cqe, u8 opcode)
{
	bool send = opcode == MLX5_CQE_REQ || opcode == MLX5_CQE_REQ_ERR;
	struct cx_adapter *cx = cq->obj.cx;
	struct mlx5_cqe64 *slot;
	u64 stamp;

	check_overrun(cq);
	slot = cx_buffer_to_write(&cq->obj, cq->produced % cq->size * sizeof(*slot), sizeof(*slot));
	if (!slot || cq->overrun)
		return;

	/* An error's syndrome takes the place of the timestamp. */
	if (opcode == MLX5_CQE_REQ || opcode == MLX5_CQE_RESP_SEND) {
		stamp = cx_read_clock(cx);
		cqe->timestamp_h = cpu_to_be32(upper_32_bits(stamp));
		cqe->timestamp_l = cpu_to_be32(lower_32_bits(stamp));
	}
	memcpy(slot, cqe, offsetof(struct mlx5_cqe64, op_own));
	/* The driver reads the entry once its owner bit has the parity of this lap. */
	smp_store_release(&slot->op_own, opcode << 4 | cq->produced / cq->size % 2);
	cq->produced++;

	if (!cq->for_mads)
		shca_inc(cx->hca, send ? SHCA_SEND_COMPLETIONS : SHCA_RECV_COMPLETIONS);
	cq->newest_is_send = send;
	if (cq->period_from_cqe)
		cq->period_start = ktime_get();
	if (list_empty(&cq->unreported))
		list_add_tail(&cq->unreported, &cx->unreported_cqs);
}

void cx_cq_post_error(struct cx_cq *cq, u8 opcode, u32 qpn, u16 counter, u8 syndrome)
{
	struct mlx5_err_cqe cqe = {
		.syndrome = syndrome,
		.s_wqe_opcode_qpn = cpu_to_be32(qpn),
		.wqe_counter = cpu_to_be16(counter),
	};

	cx_cq_post(cq, (struct mlx5_cqe64 *)&cqe, opcode);
}

static void fire(struct cx_cq *cq, __be32 request)
{
	union ev_data data = { .comp.cqn = cpu_to_be32(cq->obj.id) };
	struct shca *hca = cq->obj.cx->hca;

	if (!cq->for_mads && !shca_interrupt_passes(hca, cq->eq->comp_vector, cq->newest_is_send)) {
		cmpxchg(&cq->record[RECORD_ARM], request, stale_request(cq));
		return;
	}
	cq->events++;
	cq->period_start = ktime_get();
	cx_eq_post(cq->eq, MLX5_EVENT_TYPE_COMP, 0, &data);
}

static void fire_when_due(struct cx_cq *cq, __be32 request)
{
	u32 late_us = cq->for_mads ? 0 : READ_ONCE(cq->obj.cx->hca->irq_delay_us);

	if (late_us && !cq->late_until)
		cq->late_until = ktime_add_us(ktime_get(), late_us);
	if (cq->late_until && ktime_get() < cq->late_until) {
		cx_poll_by(cq->late_until);
		return;
	}
	cq->late_until = 0;
	fire(cq, request);
}

/*
 * CQs share the arm doorbell, but the driver keeps a copy in each one's record.
 * A request is fresh if its sequence number is the count of events so far. It
 * names a consumer index, and entries beyond that fire at once: mlx5_ib relies
 * on this, and never reports missed events itself. "Solicited only" counts as
 * "any".
 */
static void notify(struct cx_cq *cq)
{
	ktime_t due = ktime_add_us(cq->period_start, cq->moderation_us);
	__be32 request = READ_ONCE(cq->record[RECORD_ARM]);
	u32 waiting = (cq->produced - be32_to_cpu(request)) & SHCA_24_BITS;

	if (FIELD_GET(ARM_SEQUENCE, be32_to_cpu(request)) != cq->events % 4)
		return;
	if (cq->late_until)
		fire_when_due(cq, request);
	else if (!waiting)
		list_del_init(&cq->unreported);
	else if (waiting < cq->moderation_count && ktime_get() < due)
		cx_poll_by(due);
	else
		fire_when_due(cq, request);
}

void cx_cqs_notify(struct cx_adapter *cx)
{
	struct cx_cq *cq, *next;

	list_for_each_entry_safe(cq, next, &cx->unreported_cqs, unreported)
		notify(cq);
}
