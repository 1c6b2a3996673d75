// SPDX-License-Identifier: GPL-2.0
/* Receive flow tables. Only outer IP, TCP and UDP fields match, and an entry has one target. */
#include <linux/ip.h>
#include <linux/ipv6.h>
#include <linux/mlx5/fs.h>

#include "model.h"

#define MATCH_WORDS	MLX5_ST_SZ_DW(fte_match_set_lyr_2_4)
#define FIELD(name)	MLX5_ADDR_OF(fte_match_set_lyr_2_4, fields, name)
#define MAX_HOPS	64

struct table {
	struct cx_object obj;
	u32 on_miss;		/* the next table; 0 drops */
	struct xarray entries;	/* the lowest index that matches wins */
};

struct group {
	struct cx_object obj;
	u32 mask[MATCH_WORDS];
};

struct entry {
	u32 mask[MATCH_WORDS];
	u32 value[MATCH_WORDS];
	u32 tir;
	u32 table;		/* with neither, it drops */
};

static void table_release(struct cx_object *obj)
{
	struct table *table = container_of(obj, struct table, obj);
	struct entry *entry;
	unsigned long index;

	xa_for_each(&table->entries, index, entry)
		kfree(entry);
	xa_destroy(&table->entries);
}

static void set_miss(struct table *table, void *context)
{
	u32 action = MLX5_GET(flow_table_context, context, table_miss_action);

	table->on_miss = action == MLX5_FLOW_TABLE_MISS_ACTION_FWD ?
			 MLX5_GET(flow_table_context, context, table_miss_id) : 0;
}

/* All the commands that name a table do so in the same place. */
static u32 table_id(void *in)
{
	return MLX5_GET(destroy_flow_table_in, in, table_id);
}

int cx_create_table(struct cx_adapter *cx, void *in, void *out)
{
	struct table *table = cx_object_new(cx, CX_FLOW_TABLE, sizeof(*table), out);

	if (!table)
		return MLX5_CMD_STAT_NO_RES_ERR;
	xa_init(&table->entries);
	table->obj.release = table_release;
	set_miss(table, MLX5_ADDR_OF(create_flow_table_in, in, flow_table_context));
	return 0;
}

int cx_modify_table(struct cx_adapter *cx, void *in, void *out)
{
	struct table *table = cx_object_find(cx, CX_FLOW_TABLE, table_id(in));

	if (!table)
		return cx_refuse(cx, BAD_RES_ERR, "to modify an unknown flow table");
	set_miss(table, MLX5_ADDR_OF(modify_flow_table_in, in, flow_table_context));
	return 0;
}

int cx_destroy_table(struct cx_adapter *cx, void *in, void *out)
{
	return cx_object_destroy(cx, CX_FLOW_TABLE, table_id(in));
}

/* On InfiniBand each underlay QP has a root of its own. */
int cx_set_root(struct cx_adapter *cx, void *in, void *out)
{
	bool disconnect = MLX5_GET(set_flow_table_root_in, in, op_mod);
	u32 qpn = MLX5_GET(set_flow_table_root_in, in, underlay_qpn);
	struct cx_qp *qp = cx_object_find(cx, CX_QP, qpn);

	if (!qp || qp->offloads != CX_ENHANCED_OFFLOADS ||
	    (!disconnect && !cx_object_find(cx, CX_FLOW_TABLE, table_id(in))))
		return cx_refuse(cx, BAD_RES_ERR, "a root with no underlay QP or table");
	qp->root_table = disconnect ? 0 : table_id(in);
	return 0;
}

int cx_create_group(struct cx_adapter *cx, void *in, void *out)
{
	struct group *group;
	int status = 0;

	if (MLX5_GET(create_flow_group_in, in, match_criteria_enable) & ~MLX5_MATCH_OUTER_HEADERS)
		return cx_refuse(cx, BAD_PARAM_ERR, "a match on more than the outer headers");
	group = cx_object_new(cx, CX_FLOW_GROUP, sizeof(*group), out);
	if (!group)
		return MLX5_CMD_STAT_NO_RES_ERR;
	memcpy(group->mask, MLX5_ADDR_OF(create_flow_group_in, in, match_criteria),
	       sizeof(group->mask));
	if (!cx_object_use(&group->obj, CX_FLOW_TABLE, table_id(in)))
		status = cx_refuse(cx, BAD_RES_ERR, "a flow group in an unknown table");
	return cx_object_finish(&group->obj, status);
}

int cx_destroy_group(struct cx_adapter *cx, void *in, void *out)
{
	return cx_object_destroy(cx, CX_FLOW_GROUP, MLX5_GET(destroy_flow_group_in, in, group_id));
}

static void set_target(struct entry *entry, void *context)
{
	void *target = MLX5_ADDR_OF(flow_context, context, destination);
	u32 type = MLX5_GET(dest_format_struct, target, destination_type);
	u32 id = MLX5_GET(dest_format_struct, target, destination_id);

	if (!(MLX5_GET(flow_context, context, action) & MLX5_FLOW_CONTEXT_ACTION_FWD_DEST))
		return;
	if (type == MLX5_IFC_FLOW_DESTINATION_TYPE_TIR)
		entry->tir = id;
	else if (type == MLX5_IFC_FLOW_DESTINATION_TYPE_FLOW_TABLE)
		entry->table = id;
}

int cx_set_entry(struct cx_adapter *cx, void *in, void *out)
{
	struct table *table = cx_object_find(cx, CX_FLOW_TABLE, table_id(in));
	void *context = MLX5_ADDR_OF(set_fte_in, in, flow_context);
	gfp_t gfp = GFP_ATOMIC | __GFP_NOWARN;
	struct entry *entry, *old;
	struct group *group;

	group = cx_object_find(cx, CX_FLOW_GROUP, MLX5_GET(flow_context, context, group_id));
	if (!table || !group)
		return cx_refuse(cx, BAD_RES_ERR, "an entry in an unknown flow table or group");
	entry = kzalloc(sizeof(*entry), gfp);
	if (!entry)
		return MLX5_CMD_STAT_NO_RES_ERR;
	memcpy(entry->mask, group->mask, sizeof(entry->mask));
	memcpy(entry->value, MLX5_ADDR_OF(flow_context, context, match_value),
	       sizeof(entry->value));
	set_target(entry, context);

	old = xa_store(&table->entries, MLX5_GET(set_fte_in, in, flow_index), entry, gfp);
	if (xa_is_err(old)) {
		kfree(entry);
		return MLX5_CMD_STAT_NO_RES_ERR;
	}
	kfree(old);
	return 0;
}

int cx_delete_entry(struct cx_adapter *cx, void *in, void *out)
{
	struct table *table = cx_object_find(cx, CX_FLOW_TABLE, table_id(in));
	struct entry *entry;

	entry = table ? xa_erase(&table->entries, MLX5_GET(delete_fte_in, in, flow_index)) : NULL;
	if (!entry)
		return cx_refuse(cx, BAD_RES_ERR, "to delete an unknown flow table entry");
	kfree(entry);
	return 0;
}

/* Writes the packet in the format of an entry's value. */
static void describe(const struct shca_packet *pkt, const struct shca_layers *at, u32 *fields)
{
	if (pkt->len >= sizeof(__be16))
		memcpy(FIELD(ethertype), pkt->data, sizeof(__be16));
	MLX5_SET(fte_match_set_lyr_2_4, fields, ip_protocol, at->protocol);
	if (at->ip4) {
		MLX5_SET(fte_match_set_lyr_2_4, fields, ip_version, 4);
		memcpy(FIELD(src_ipv4_src_ipv6.ipv4_layout.ipv4), &at->ip4->saddr, sizeof(__be32));
		memcpy(FIELD(dst_ipv4_dst_ipv6.ipv4_layout.ipv4), &at->ip4->daddr, sizeof(__be32));
	} else if (at->ip6) {
		MLX5_SET(fte_match_set_lyr_2_4, fields, ip_version, 6);
		memcpy(FIELD(src_ipv4_src_ipv6), &at->ip6->saddr, sizeof(struct in6_addr));
		memcpy(FIELD(dst_ipv4_dst_ipv6), &at->ip6->daddr, sizeof(struct in6_addr));
	}
	if (at->l4)
		memcpy(at->protocol == IPPROTO_TCP ? FIELD(tcp_sport) : FIELD(udp_sport), at->l4,
		       2 * sizeof(__be16));
}

static bool matches(const struct entry *entry, const u32 *fields)
{
	int i;

	for (i = 0; i < MATCH_WORDS; i++)
		if ((fields[i] ^ entry->value[i]) & entry->mask[i])
			return false;
	return true;
}

static const struct entry *look_up(struct table *table, const u32 *fields)
{
	struct entry *entry;
	unsigned long index;

	xa_for_each(&table->entries, index, entry)
		if (matches(entry, fields))
			return entry;
	return NULL;
}

void cx_steer(struct cx_qp *underlay, const struct shca_packet *pkt)
{
	u32 fields[MATCH_WORDS] = {}, id = underlay->root_table, hops = 0;
	struct cx_adapter *cx = underlay->obj.cx;
	const struct entry *entry;
	struct shca_layers at;
	struct table *table;

	shca_parse_frame(pkt->data, pkt->len, &at);
	describe(pkt, &at, fields);
	while (hops++ < MAX_HOPS && (table = cx_object_find(cx, CX_FLOW_TABLE, id))) {
		entry = look_up(table, fields);
		if (entry && entry->tir) {
			cx_tir_receive(underlay, entry->tir, pkt, &at);
			return;
		}
		id = entry ? entry->table : table->on_miss;
	}
	shca_inc(cx->hca, SHCA_DROP_STEERING);
}
