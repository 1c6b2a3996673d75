// SPDX-License-Identifier: GPL-2.0
/* The numbers and lifetimes of firmware objects. */
#include "model.h"

/* None is 0: mlx5's IPoIB takes PD 0 for "none yet". Key index 1 ends a scatter list. */
static const struct {
	const char *name;
	u32 first;
	u32 last;
} kinds[CX_NR_KINDS] = {
	[CX_FLOW_GROUP] = { "flow group", 1, SHCA_24_BITS },
	[CX_FLOW_TABLE] = { "flow table", 1, SHCA_24_BITS },
	[CX_TIR] = { "TIR", 1, U16_MAX },
	[CX_RQT] = { "RQT", 1, U16_MAX },
	[CX_SQ] = { "SQ", 0xf00000, 0xf7ffff },
	[CX_RQ] = { "RQ", 0xf80000, 0xfffffe },
	[CX_TIS] = { "TIS", 1, U16_MAX },
	[CX_QP] = { "QP", 0, 0xefffff },	/* from the option first_qpn on */
	[CX_RMP] = { "RMP", 0x40, 0x7fffff },
	[CX_XRC_SRQ] = { "XRC SRQ", 0x800000, SHCA_24_BITS },
	[CX_CQ] = { "CQ", 0x10, SHCA_24_BITS },
	[CX_EQ] = { "EQ", 4, U8_MAX },
	[CX_MKEY] = { "memory key", 0x10, SHCA_24_BITS },
	[CX_PD] = { "PD", 0x10, SHCA_24_BITS },
	[CX_UAR] = { "UAR", CX_FIRST_UAR, CX_BAR_BYTES / MLX5_ADAPTER_PAGE_SIZE - 1 },
	[CX_XRCD] = { "XRC domain", 1, SHCA_24_BITS },
	[CX_TRANSPORT_DOMAIN] = { "transport domain", 1, U16_MAX },
	[CX_COUNTER_SET] = { "counter set", 1, U8_MAX },
};

/* Every command that creates returns the number in the same place, so @out gets it here. */
void *cx_object_new(struct cx_adapter *cx, enum cx_kind kind, size_t size, void *out)
{
	u32 first = kinds[kind].first ?: cx->hca->opt.first_qpn;
	gfp_t gfp = GFP_ATOMIC | __GFP_NOWARN;
	struct cx_object *obj;

	obj = kzalloc(size, gfp);
	if (!obj)
		return NULL;
	if (xa_alloc_cyclic(&cx->objects[kind], &obj->id, obj, XA_LIMIT(first, kinds[kind].last),
			    &cx->next_id[kind], gfp) < 0) {
		kfree(obj);
		return NULL;
	}
	obj->cx = cx;
	obj->kind = kind;
	obj->gauge = SHCA_NR_STATS;
	MLX5_SET(alloc_pd_out, out, pd, obj->id);
	return obj;
}

/* For as long as it lives. */
void cx_object_count(struct cx_object *obj, enum shca_stat gauge)
{
	obj->gauge = gauge;
	shca_inc(obj->cx->hca, gauge);
}

void *cx_object_find(struct cx_adapter *cx, enum cx_kind kind, u32 id)
{
	return xa_load(&cx->objects[kind], id);
}

/* The object that a command modifies or queries, again always named in the same place. */
void *cx_object_named(struct cx_adapter *cx, enum cx_kind kind, void *in)
{
	return cx_object_find(cx, kind, MLX5_GET(dealloc_pd_in, in, pd));
}

/* Finds an object, and keeps it from being destroyed before @user. */
void *cx_object_use(struct cx_object *user, enum cx_kind kind, u32 id)
{
	struct cx_object *obj = cx_object_find(user->cx, kind, id);
	int i = 0;

	if (!obj)
		return NULL;
	while (user->uses[i])
		i++;
	user->uses[i] = obj;
	obj->users++;
	return obj;
}

static void object_free(struct cx_object *obj)
{
	int i;

	if (obj->release)
		obj->release(obj);
	for (i = 0; i < ARRAY_SIZE(obj->uses) && obj->uses[i]; i++)
		obj->uses[i]->users--;
	if (obj->gauge != SHCA_NR_STATS)
		shca_dec(obj->cx->hca, obj->gauge);
	cx_buffer_free(obj);
	xa_erase(&obj->cx->objects[obj->kind], obj->id);
	kfree(obj);
}

/* Ends a creation with @status, and undoes it if that is an error. */
int cx_object_finish(struct cx_object *obj, int status)
{
	if (status)
		object_free(obj);
	return status;
}

int cx_object_destroy(struct cx_adapter *cx, enum cx_kind kind, u32 id)
{
	struct cx_object *obj = cx_object_find(cx, kind, id);

	if (!obj)
		return cx_refuse(cx, BAD_RES_ERR, "to destroy the unknown %s %#x",
				 kinds[kind].name, id);
	if (obj->users) {
		shca_violation(cx->hca, "%s %#x destroyed with %u users", kinds[kind].name, id,
			       obj->users);
		return MLX5_CMD_STAT_BAD_RES_STATE_ERR;
	}
	object_free(obj);
	return 0;
}

void cx_objects_report_leaks(struct cx_adapter *cx)
{
	struct cx_object *obj;
	unsigned long id;
	int kind;

	for (kind = 0; kind < CX_NR_KINDS; kind++)
		xa_for_each(&cx->objects[kind], id, obj)
			shca_violation(cx->hca, "%s %#x left at teardown", kinds[kind].name,
				       obj->id);
}

void cx_objects_free(struct cx_adapter *cx)
{
	struct cx_object *obj;
	unsigned long id;
	int kind;

	for (kind = 0; kind < CX_NR_KINDS; kind++) {
		xa_for_each(&cx->objects[kind], id, obj)
			object_free(obj);
		cx->next_id[kind] = 0;
	}
}
