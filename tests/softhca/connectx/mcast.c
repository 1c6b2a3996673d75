// SPDX-License-Identifier: GPL-2.0
/* Which QPs are attached to which multicast groups. The commands name no MLID. */
#include "model.h"

struct attachment {
	struct list_head node;
	struct cx_qp *qp;
	union ib_gid gid;
};

static bool is_for(const struct attachment *entry, const void *gid)
{
	return !memcmp(&entry->gid, gid, sizeof(entry->gid));
}

static void attachment_free(struct cx_adapter *cx, struct attachment *entry)
{
	shca_dec(cx->hca, SHCA_MCAST_ATTACHMENTS);
	entry->qp->obj.users--;
	list_del(&entry->node);
	kfree(entry);
}

int cx_attach_mcast(struct cx_adapter *cx, void *in, void *out)
{
	void *gid = MLX5_ADDR_OF(attach_to_mcg_in, in, multicast_gid);
	struct cx_qp *qp = cx_object_named(cx, CX_QP, in);
	struct attachment *entry;
	u32 members = 0;

	if (!qp || qp->type != MLX5_QP_ST_UD)
		return cx_refuse(cx, BAD_RES_ERR, "to attach what is not a UD QP");
	list_for_each_entry(entry, &cx->attachments, node) {
		if (is_for(entry, gid) && entry->qp == qp)
			return 0;
		members += is_for(entry, gid);
	}
	if (members == CX_QPS_PER_GROUP)
		return MLX5_CMD_STAT_LIM_ERR;

	entry = kmalloc(sizeof(*entry), GFP_ATOMIC | __GFP_NOWARN);
	if (!entry)
		return MLX5_CMD_STAT_NO_RES_ERR;
	entry->qp = qp;
	memcpy(&entry->gid, gid, sizeof(entry->gid));
	list_add_tail(&entry->node, &cx->attachments);
	qp->obj.users++;
	shca_inc(cx->hca, SHCA_MCAST_ATTACHMENTS);
	return 0;
}

int cx_detach_mcast(struct cx_adapter *cx, void *in, void *out)
{
	void *gid = MLX5_ADDR_OF(detach_from_mcg_in, in, multicast_gid);
	struct cx_qp *qp = cx_object_named(cx, CX_QP, in);
	struct attachment *entry;

	list_for_each_entry(entry, &cx->attachments, node) {
		if (is_for(entry, gid) && entry->qp == qp) {
			attachment_free(cx, entry);
			return 0;
		}
	}
	return cx_refuse(cx, BAD_PARAM_ERR, "to detach a QP that is not in %pI6c", gid);
}

void cx_attachments_free(struct cx_adapter *cx)
{
	struct attachment *entry, *next;

	list_for_each_entry_safe(entry, next, &cx->attachments, node)
		attachment_free(cx, entry);
}

/* @looped says that this very port sent the packet. */
void cx_receive_multicast(struct shca *hca, const struct shca_packet *pkt, bool looped)
{
	struct attachment *entry;
	bool wanted = false;

	list_for_each_entry(entry, &hca->connectx->attachments, node) {
		if (!is_for(entry, &pkt->grh.dgid))
			continue;
		wanted = true;
		if (!looped || !entry->qp->blocks_loopback || entry->qp->source_qpn != pkt->src_qpn)
			cx_ud_receive(entry->qp, pkt);
	}
	if (!wanted && !looped)
		shca_inc(hca, SHCA_DROP_NO_QP);
}
