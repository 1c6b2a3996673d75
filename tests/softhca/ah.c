// SPDX-License-Identifier: GPL-2.0
/*
 * Address handles. A work request names its handle by a number that is not
 * soon used again, and the engine looks it up only when it sends.
 */
#include "queues.h"

#define GRH_VERSION	6
#define GRH_NEXT_BTH	0x1b

int shca_check_ah_attr(struct shca *hca, const struct rdma_ah_attr *attr)
{
	if (attr->type != RDMA_AH_ATTR_TYPE_IB || !rdma_is_port_valid(&hca->ibdev, attr->port_num))
		return -EINVAL;
	if (attr->ah_flags & IB_AH_GRH && attr->grh.sgid_index >= SHCA_GUIDS)
		return -EINVAL;
	return 0;
}

int shca_create_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *init, struct ib_udata *udata)
{
	struct shca *hca = to_shca(ibah->device);
	struct shca_ah *ah = to_shca_ah(ibah);
	unsigned long flags;
	int err;

	might_sleep_if(init->flags & RDMA_CREATE_AH_SLEEPABLE);
	if (shca_verb_fails(hca, SHCA_VERB_CREATE_AH))
		return -ENOMEM;
	err = shca_check_ah_attr(hca, init->ah_attr);
	if (err)
		return err;

	ah->attr = *init->ah_attr;
	ah->attr.grh.sgid_attr = NULL;

	flags = shca_lock();
	err = xa_alloc_cyclic(&hca->ahs, &ah->id, ah, XA_LIMIT(1, INT_MAX), &hca->next_ah,
			      GFP_ATOMIC | __GFP_NOWARN);
	shca_unlock(flags);
	if (err < 0)
		return err;

	shca_inc(hca, SHCA_AHS);
	return 0;
}

int shca_query_ah(struct ib_ah *ibah, struct rdma_ah_attr *attr)
{
	*attr = to_shca_ah(ibah)->attr;
	return 0;
}

int shca_destroy_ah(struct ib_ah *ibah, u32 ah_flags)
{
	struct shca *hca = to_shca(ibah->device);
	unsigned long flags;

	might_sleep_if(ah_flags & RDMA_DESTROY_AH_SLEEPABLE);

	flags = shca_lock();
	xa_erase(&hca->ahs, to_shca_ah(ibah)->id);
	shca_unlock(flags);

	shca_dec(hca, SHCA_AHS);
	return 0;
}

void shca_address_packet(struct shca_packet *pkt, const struct shca_port *port,
			 const struct rdma_ah_attr *attr)
{
	const struct ib_global_route *route = &attr->grh;
	const struct shca_link *link = &port->link;

	pkt->sl = attr->sl;
	pkt->dlid = rdma_ah_get_dlid(attr);
	pkt->slid = link->lid | (rdma_ah_get_path_bits(attr) & (BIT(link->lmc) - 1));
	if (pkt->dlid == SHCA_PERMISSIVE_LID)
		pkt->slid = SHCA_PERMISSIVE_LID;
	if (!(attr->ah_flags & IB_AH_GRH))
		return;

	pkt->flags |= SHCA_PKT_GRH;
	pkt->grh.version_tclass_flow = cpu_to_be32(GRH_VERSION << 28 | route->traffic_class << 20 |
						   (route->flow_label & IB_GRH_FLOWLABEL_MASK));
	pkt->grh.next_hdr = GRH_NEXT_BTH;
	pkt->grh.hop_limit = route->hop_limit;
	pkt->grh.sgid.global.subnet_prefix = link->info.gid_prefix;
	pkt->grh.sgid.global.interface_id = link->guids[route->sgid_index];
	pkt->grh.dgid = route->dgid;
}
