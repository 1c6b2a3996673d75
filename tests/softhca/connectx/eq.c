// SPDX-License-Identifier: GPL-2.0
/*
 * Event queues. They share one doorbell, in which writes hide each other, so the
 * model knows neither their consumer index nor whether they are armed. Every
 * entry earns an interrupt.
 */
#include "model.h"

/* The driver's handler stops after 128. */
#define ENTRIES_PER_INTERRUPT 64

static void eq_release(struct cx_object *obj)
{
	list_del(&container_of(obj, struct cx_eq, obj)->waiting);
}

int cx_create_eq(struct cx_adapter *cx, void *in, void *out)
{
	void *context = MLX5_ADDR_OF(create_eq_in, in, eq_context_entry);
	struct cx_eq *commands = cx_eq_for(cx, MLX5_EVENT_TYPE_CMD);
	u32 vector = MLX5_GET(eqc, context, intr);
	struct cx_eq *eq;
	int status;

	if (vector >= CX_MSIX_VECTORS)
		return cx_refuse(cx, BAD_PARAM_ERR, "vector %u", vector);
	eq = cx_object_new(cx, CX_EQ, sizeof(*eq), out);
	if (!eq)
		return MLX5_CMD_STAT_NO_RES_ERR;
	INIT_LIST_HEAD(&eq->waiting);
	eq->obj.release = eq_release;
	eq->size = BIT(MLX5_GET(eqc, context, log_eq_size));
	eq->vector = vector;
	/* Most kernels take the first MSI-X vector for commands, and RHEL 8 the last. */
	eq->comp_vector = commands && commands->vector < vector ? vector - 1 : vector;
	eq->subscribed = get_unaligned_be64(MLX5_ADDR_OF(create_eq_in, in, event_bitmask));
	status = cx_buffer_init(&eq->obj, in, (void *)MLX5_ADDR_OF(create_eq_in, in, pas),
				MLX5_GET(eqc, context, log_page_size),
				eq->size * sizeof(struct mlx5_eqe));
	return cx_object_finish(&eq->obj, status);
}

/* The queue that has subscribed to an asynchronous event, or NULL. */
struct cx_eq *cx_eq_for(struct cx_adapter *cx, u8 type)
{
	struct cx_eq *eq;
	unsigned long id;

	xa_for_each(&cx->objects[CX_EQ], id, eq)
		if (eq->subscribed & BIT_ULL(type))
			return eq;
	return NULL;
}

void cx_eq_post(struct cx_eq *eq, u8 type, u8 subtype, const union ev_data *data)
{
	struct mlx5_eqe *eqe;

	eqe = cx_buffer_to_write(&eq->obj, eq->produced % eq->size * sizeof(*eqe), sizeof(*eqe));
	if (!eqe)
		return;
	eqe->type = type;
	eqe->sub_type = subtype;
	eqe->data = *data;
	/* The driver reads the entry once its owner bit has the parity of this lap. */
	smp_store_release(&eqe->owner, !!(eq->produced & eq->size));
	eq->produced++;
	eq->unannounced++;
	list_move_tail(&eq->waiting, &eq->obj.cx->unannounced_eqs);
}

void cx_async_event(struct cx_adapter *cx, u8 type, u8 subtype, const union ev_data *data)
{
	struct cx_eq *eq = cx_eq_for(cx, type);

	if (eq)
		cx_eq_post(eq, type, subtype, data);
}

/* An event of a QP or an RMP. */
void cx_queue_event(struct cx_object *queue, u8 type)
{
	union ev_data data = {
		.qp_srq = { .type = MLX5_EVENT_QUEUE_TYPE_QP, .qp_srq_n = cpu_to_be32(queue->id) },
	};

	cx_async_event(queue->cx, type, 0, &data);
}

/* Returns whether it raised any. */
bool cx_eqs_interrupt(struct cx_adapter *cx)
{
	struct cx_eq *eq, *next;
	bool raised = false;

	list_for_each_entry_safe(eq, next, &cx->unannounced_eqs, waiting) {
		if (cx_pci_interrupt(cx, eq->vector)) {
			eq->unannounced -= min_t(u32, eq->unannounced, ENTRIES_PER_INTERRUPT);
			raised = true;
		}
		if (!eq->unannounced)
			list_del_init(&eq->waiting);
	}
	return raised;
}
