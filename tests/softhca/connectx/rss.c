// SPDX-License-Identifier: GPL-2.0
/* Receive-side scaling. A TIR names one RQ, or hashes a packet into an RQT, a table of them. */
#include <linux/bitfield.h>
#include <linux/ip.h>
#include <linux/ipv6.h>

#include "model.h"

#define KEY_BYTES	40
#define HASHED(field)	BIT(MLX5_RX_HASH_FIELD_SELECT_SELECTED_FIELDS_##field)

/* What a CQE says that its hash covers. */
#define CQE_HASH_IPV4	0x04
#define CQE_HASH_IPV6	0x08
#define CQE_HASH_TCP	0x40
#define CQE_HASH_UDP	0x80

struct rqt {
	struct cx_object obj;
	u32 size;
	u32 max_size;
	u32 rqns[];
};

struct tir {
	struct cx_object obj;
	bool indirect;
	u32 target;		/* the number of an RQT if indirect, or else of an RQ */
	u32 fields;
	u8 key[KEY_BYTES];
};

struct tuple {
	u8 bytes[2 * sizeof(struct in6_addr) + 2 * sizeof(__be16)];
	u32 len;
};

static int fill_rqt(struct rqt *rqt, void *context)
{
	const __be32 *list = (void *)MLX5_ADDR_OF(rqtc, context, rq_num);
	u32 size = MLX5_GET(rqtc, context, rqt_actual_size), i;

	if (!is_power_of_2(size) || size > rqt->max_size)
		return cx_refuse(rqt->obj.cx, BAD_PARAM_ERR, "an RQT of %u entries", size);
	rqt->size = size;
	for (i = 0; i < size; i++)
		rqt->rqns[i] = be32_to_cpu(list[i]);
	return 0;
}

int cx_create_rqt(struct cx_adapter *cx, void *in, void *out)
{
	void *context = MLX5_ADDR_OF(create_rqt_in, in, rqt_context);
	u32 max_size = min_t(u32, MLX5_GET(rqtc, context, rqt_max_size), BIT(CX_LOG_MAX_RQT));
	struct rqt *rqt = cx_object_new(cx, CX_RQT, struct_size(rqt, rqns, max_size), out);

	if (!rqt)
		return MLX5_CMD_STAT_NO_RES_ERR;
	rqt->max_size = max_size;
	return cx_object_finish(&rqt->obj, fill_rqt(rqt, context));
}

int cx_modify_rqt(struct cx_adapter *cx, void *in, void *out)
{
	struct rqt *rqt = cx_object_named(cx, CX_RQT, in);

	if (!rqt)
		return cx_refuse(cx, BAD_RES_ERR, "to modify an unknown RQT");
	return fill_rqt(rqt, MLX5_ADDR_OF(modify_rqt_in, in, ctx));
}

/* Any function is Toeplitz here, and never symmetric. */
static void set_hash(struct tir *tir, void *context)
{
	tir->fields = MLX5_GET(tirc, context, rx_hash_field_selector_outer.selected_fields);
	if (MLX5_GET(tirc, context, rx_hash_fn) == MLX5_RX_HASH_FN_NONE)
		tir->fields = 0;
	memcpy(tir->key, MLX5_ADDR_OF(tirc, context, rx_hash_toeplitz_key), sizeof(tir->key));
}

int cx_create_tir(struct cx_adapter *cx, void *in, void *out)
{
	struct tir *tir = cx_object_new(cx, CX_TIR, sizeof(*tir), out);
	void *context = MLX5_ADDR_OF(create_tir_in, in, ctx);

	if (!tir)
		return MLX5_CMD_STAT_NO_RES_ERR;
	tir->indirect = MLX5_GET(tirc, context, disp_type) == MLX5_TIRC_DISP_TYPE_INDIRECT;
	tir->target = tir->indirect ? MLX5_GET(tirc, context, indirect_table) :
				      MLX5_GET(tirc, context, inline_rqn);
	set_hash(tir, context);
	return 0;
}

/* Loopback is never blocked. mlx5's IPoIB asks for that, and drops its own multicasts itself. */
int cx_modify_tir(struct cx_adapter *cx, void *in, void *out)
{
	struct tir *tir = cx_object_named(cx, CX_TIR, in);

	if (!tir)
		return cx_refuse(cx, BAD_RES_ERR, "to modify an unknown TIR");
	if (MLX5_GET(modify_tir_in, in, bitmask.hash))
		set_hash(tir, MLX5_ADDR_OF(modify_tir_in, in, ctx));
	return 0;
}

static u32 toeplitz(const u8 *key, const struct tuple *tuple)
{
	u32 hash = 0, i, bit;
	u64 window;

	for (i = 0; i < tuple->len; i++) {
		window = (u64)get_unaligned_be32(key + i) << BITS_PER_BYTE | key[i + sizeof(u32)];
		for (bit = 0; bit < BITS_PER_BYTE; bit++)
			if (tuple->bytes[i] & 0x80 >> bit)
				hash ^= window >> (BITS_PER_BYTE - bit);
	}
	return hash;
}

static void append(struct tuple *tuple, bool wanted, const void *field, u32 len)
{
	if (!wanted)
		return;
	memcpy(tuple->bytes + tuple->len, field, len);
	tuple->len += len;
}

static u32 flow_hash(const struct tir *tir, const struct shca_layers *at, struct mlx5_cqe64 *cqe)
{
	u32 address_len = at->ip4 ? sizeof(at->ip4->saddr) : sizeof(at->ip6->saddr);
	struct tuple tuple = {};
	const void *source, *dest;
	u32 hash;

	if (!tir->fields || (!at->ip4 && !at->ip6))
		return 0;
	source = at->ip4 ? (void *)&at->ip4->saddr : (void *)&at->ip6->saddr;
	dest = at->ip4 ? (void *)&at->ip4->daddr : (void *)&at->ip6->daddr;
	append(&tuple, tir->fields & HASHED(SRC_IP), source, address_len);
	append(&tuple, tir->fields & HASHED(DST_IP), dest, address_len);
	cqe->rss_hash_type = at->ip4 ? CQE_HASH_IPV4 : CQE_HASH_IPV6;

	if (at->l4 && tir->fields & (HASHED(L4_SPORT) | HASHED(L4_DPORT))) {
		append(&tuple, tir->fields & HASHED(L4_SPORT), at->l4, sizeof(__be16));
		append(&tuple, tir->fields & HASHED(L4_DPORT), at->l4 + sizeof(__be16),
		       sizeof(__be16));
		cqe->rss_hash_type |= at->protocol == IPPROTO_TCP ? CQE_HASH_TCP : CQE_HASH_UDP;
	}
	hash = toeplitz(tir->key, &tuple);
	cqe->rss_hash_result = cpu_to_be32(hash);
	return hash;
}

static struct cx_rq *choose_rq(const struct tir *tir, const struct shca_layers *at,
			       struct mlx5_cqe64 *cqe)
{
	struct cx_adapter *cx = tir->obj.cx;
	const struct rqt *rqt;

	if (!tir->indirect)
		return cx_object_find(cx, CX_RQ, tir->target);
	rqt = cx_object_find(cx, CX_RQT, tir->target);
	if (!rqt)
		return NULL;
	return cx_object_find(cx, CX_RQ, rqt->rqns[flow_hash(tir, at, cqe) % rqt->size]);
}

/* The CQE names the underlay QP and not the RQ, since children share their parent's RQs. */
void cx_tir_receive(struct cx_qp *underlay, u32 tirn, const struct shca_packet *pkt,
		    const struct shca_layers *at)
{
	const struct tir *tir = cx_object_find(underlay->obj.cx, CX_TIR, tirn);
	struct mlx5_cqe64 cqe = {};
	struct cx_rq *rq;

	rq = tir ? choose_rq(tir, at, &cqe) : NULL;
	/* The RQ that the driver keeps for dropping is never ready. */
	if (rq && rq->state == MLX5_RQC_STATE_RDY)
		cx_ud_deliver(underlay, &rq->queue, rq->cq, pkt, &cqe);
	else
		shca_inc(underlay->obj.cx->hca, SHCA_DROP_STEERING);
}
