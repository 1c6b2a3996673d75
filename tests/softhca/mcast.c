// SPDX-License-Identifier: GPL-2.0
/* Which QPs are attached to which multicast groups. */
#include <linux/jhash.h>

#include "queues.h"

struct attachment {
	struct hlist_node node;
	struct shca_qp *qp;
	union ib_gid gid;
	u16 mlid;
};

static u32 gid_hash(const union ib_gid *gid)
{
	return jhash(gid->raw, sizeof(gid->raw), 0);
}

static bool is_for(const struct attachment *entry, const union ib_gid *gid)
{
	return !memcmp(&entry->gid, gid, sizeof(*gid));
}

/* With a NULL @qp, finds any attachment to the group. */
static struct attachment *find(struct shca *hca, const union ib_gid *gid, const struct shca_qp *qp)
{
	struct attachment *entry;

	hash_for_each_possible(hca->attachments, entry, node, gid_hash(gid))
		if (is_for(entry, gid) && (!qp || entry->qp == qp))
			return entry;
	return NULL;
}

int shca_attach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 mlid)
{
	struct shca_qp *qp = to_shca_qp(ibqp);
	struct shca *hca = qp->hca;
	struct attachment *entry, *group;
	unsigned long flags;
	int err;

	err = shca_verb_enter(hca, SHCA_VERB_ATTACH_MCAST);
	if (err)
		return err;
	entry = kmalloc(sizeof(*entry), GFP_KERNEL);
	if (!entry)
		return -ENOMEM;
	*entry = (struct attachment){ .qp = qp, .gid = *gid, .mlid = mlid };

	flags = shca_lock();
	group = find(hca, gid, NULL);
	if (shca_is_rdmavt(hca) &&
	    (qp->attr.qp_state == IB_QPS_RESET || (group && group->mlid != mlid))) {
		err = -EINVAL;
	} else if (!group && hca->nr_groups == hca->opt.max_groups) {
		err = -ENOMEM;
	} else if (!find(hca, gid, qp)) {
		hca->nr_groups += !group;
		hash_add(hca->attachments, &entry->node, gid_hash(gid));
		shca_inc(hca, SHCA_MCAST_ATTACHMENTS);
		entry = NULL;
	}
	shca_unlock(flags);

	kfree(entry);
	return err;
}

int shca_detach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 mlid)
{
	struct shca_qp *qp = to_shca_qp(ibqp);
	struct shca *hca = qp->hca;
	struct attachment *entry;
	unsigned long flags;
	int err = -EINVAL;

	shca_verb_sleep(hca);

	flags = shca_lock();
	entry = find(hca, gid, qp);
	if (entry) {
		hash_del(&entry->node);
		hca->nr_groups -= !find(hca, gid, NULL);
		shca_dec(hca, SHCA_MCAST_ATTACHMENTS);
		kfree(entry);
		err = 0;
	}
	shca_unlock(flags);
	return err;
}

static bool blocks_loopback(const struct shca_qp *qp, const struct shca_packet *pkt)
{
	return qp->create_flags & IB_QP_CREATE_BLOCK_MULTICAST_LOOPBACK &&
	       qp->ibqp.qp_num == pkt->src_qpn;
}

/* @looped says that this very port sent the packet. */
void shca_mcast_receive(struct shca_port *port, const struct shca_packet *pkt, bool looped)
{
	const union ib_gid *gid = &pkt->grh.dgid;
	struct attachment *entry;
	bool wanted = false;

	lockdep_assert_held(&shca_fabric_lock);

	hash_for_each_possible(port->hca->attachments, entry, node, gid_hash(gid)) {
		if (!is_for(entry, gid) || entry->mlid != pkt->dlid || entry->qp->port != port)
			continue;
		wanted = true;
		if (!looped || !blocks_loopback(entry->qp, pkt))
			shca_ud_receive(entry->qp, pkt);
	}
	if (!wanted && !looped)
		shca_inc(port->hca, SHCA_DROP_NO_QP);
}
