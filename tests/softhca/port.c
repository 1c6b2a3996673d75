// SPDX-License-Identifier: GPL-2.0
/* An HCA's port: what leaves it, what enters it, and its attributes. */
#include "mad.h"
#include "queues.h"

static struct shca_port *port_of(struct ib_device *ibdev, u32 num)
{
	return &to_shca(ibdev)->ports[num - 1];
}

/* As at power-on. The link is down. */
void shca_port_reset(struct shca_port *port, __be64 guid)
{
	const struct shca_options *opt = &port->hca->opt;

	shca_link_init(&port->link, guid, ib_mtu_int_to_enum(opt->mtu), opt->pkeys);
	shca_link_set_speed(&port->link, opt->link_mbps);
	port->link.caps = IB_PORT_CLIENT_REG_SUP | IB_PORT_SYS_IMAGE_GUID_SUP | IB_PORT_SL_MAP_SUP;
}

void shca_port_dispatch(struct shca_port *port, enum ib_event_type type)
{
	struct ib_event event = {
		.device = &port->hca->ibdev,
		.element.port_num = port->num,
		.event = type,
	};

	lockdep_assert_held(&shca_fabric_lock);

	/* Port events come from the firmware. */
	if (shca_died_as_mlx5(port->hca) && type != IB_EVENT_DEVICE_FATAL)
		return;
	if (port->hca->connectx)
		cx_port_event(port->hca, type);
	else if (port->hca->registered)
		ib_dispatch_event(&event);
}

static bool owns_lid(const struct shca_port *port, u16 lid)
{
	return port->link.lid && lid >> port->link.lmc == port->link.lid >> port->link.lmc;
}

static bool passes(struct shca_port *port, const struct shca_packet *pkt)
{
	bool smp = shca_is_smp(pkt);
	struct shca *hca = port->hca;

	if (port->link.state < (smp ? IB_PORT_INIT : IB_PORT_ARMED))
		shca_inc(hca, SHCA_DROP_LINK);
	else if (hca->hung >= (smp ? SHCA_HUNG_WITH_SMA : SHCA_HUNG))
		shca_inc(hca, SHCA_DROP_HUNG);
	else if (pkt->mtu > ib_mtu_enum_to_int(port->link.mtu))
		shca_inc(hca, SHCA_DROP_MTU);
	else
		return true;
	return false;
}

static bool is_multicast(const struct shca_packet *pkt)
{
	return shca_is_mlid(pkt->dlid) && pkt->opcode == SHCA_OP_UD &&
	       pkt->dest_qpn == IB_MULTICAST_QPN && pkt->flags & SHCA_PKT_GRH;
}

static void take_multicast(struct shca_port *port, const struct shca_packet *pkt, bool looped)
{
	if (port->hca->connectx)
		cx_receive_multicast(port->hca, pkt, looped);
	else
		shca_mcast_receive(port, pkt, looped);
}

static void take_in(struct shca_port *port, const struct shca_packet *pkt)
{
	bool datagram = pkt->opcode == SHCA_OP_UD;
	struct shca *hca = port->hca;
	struct shca_qp *qp;

	if (!passes(port, pkt))
		return;
	if (is_multicast(pkt)) {
		take_multicast(port, pkt, false);
		return;
	}
	if (!owns_lid(port, pkt->dlid) && !(shca_is_smp(pkt) && pkt->dlid == SHCA_PERMISSIVE_LID)) {
		shca_inc(hca, SHCA_DROP_NO_ROUTE);
		return;
	}
	/* The core destroys QP 0 without waiting for its own handler of a late SMP. */
	if (shca_is_smp(pkt) && hca->leaving) {
		shca_inc(hca, SHCA_DROP_NO_QP);
		return;
	}
	if (hca->connectx) {
		cx_receive(hca, pkt);
		return;
	}

	qp = shca_is_mad(pkt) ? port->mad_qps[pkt->dest_qpn] : xa_load(&hca->qps, pkt->dest_qpn);
	if (!qp || qp->port != port || datagram != shca_qp_is_datagram(qp))
		shca_inc(hca, SHCA_DROP_NO_QP);
	else if (datagram)
		shca_ud_receive(qp, pkt);
	else
		shca_rc_receive(qp, pkt);
}

void shca_port_receive(struct shca_port *port, const struct shca_packet *pkt)
{
	shca_rules_apply(port, pkt, SHCA_RX, take_in);
}

/* The packet has left @port, and has had its delay. */
void shca_port_forward(struct shca_port *port, const struct shca_packet *pkt)
{
	if (owns_lid(port, pkt->dlid)) {
		shca_port_receive(port, pkt);
		return;
	}
	if (is_multicast(pkt))
		take_multicast(port, pkt, true);
	if (!shca_switch_receive(port->switch_port, pkt))
		shca_inc(port->hca, SHCA_DROP_NO_ROUTE);
}

static void put_out(struct shca_port *port, const struct shca_packet *pkt)
{
	if (!passes(port, pkt))
		return;
	if (shca_line_in_use(&port->hca->line) && !shca_is_smp(pkt))
		shca_line_send(port, pkt);
	else
		shca_port_forward(port, pkt);
}

static void count_sa(struct shca *hca, const struct ib_mad_hdr *mad)
{
	const struct ib_rmpp_hdr *rmpp = (const void *)(mad + 1);
	u16 attr = be16_to_cpu(mad->attr_id);

	if (mad->method & IB_MGMT_METHOD_RESP || mad->method == IB_MGMT_METHOD_REPORT)
		return;
	/* The acknowledgements of a long answer look like requests. */
	if (rmpp->rmpp_rtime_flags & IB_MGMT_RMPP_FLAG_ACTIVE &&
	    rmpp->rmpp_type != IB_MGMT_RMPP_TYPE_DATA)
		return;

	shca_inc(hca, SHCA_SA_REQUESTS);
	if (shca_is_get_table(mad))
		shca_inc(hca, SHCA_SA_GET_TABLE);
	else if (attr == IB_SA_ATTR_PATH_REC)
		shca_inc(hca, SHCA_SA_PATH_GET);
	else if (attr == IB_SA_ATTR_MC_MEMBER_REC)
		shca_inc(hca, SHCA_SA_MCAST);
}

static void count_cm(struct shca *hca, const struct ib_mad_hdr *mad)
{
	switch (be16_to_cpu(mad->attr_id)) {
	case SHCA_CM_ATTR_REQ:
		shca_inc(hca, SHCA_CM_REQ);
		break;
	case SHCA_CM_ATTR_REP:
		shca_inc(hca, SHCA_CM_REP);
		break;
	case SHCA_CM_ATTR_RTU:
		shca_inc(hca, SHCA_CM_RTU);
		break;
	case SHCA_CM_ATTR_REJ:
		shca_inc(hca, SHCA_CM_REJ);
		break;
	case SHCA_CM_ATTR_DREQ:
		shca_inc(hca, SHCA_CM_DREQ);
		break;
	}
}

void shca_port_send(struct shca_port *port, const struct shca_packet *pkt)
{
	lockdep_assert_held(&shca_fabric_lock);

	if (shca_is_mad(pkt)) {
		shca_inc(port->hca, SHCA_MAD_TX);
		if (shca_mad_of_class(pkt, IB_MGMT_CLASS_SUBN_ADM))
			count_sa(port->hca, pkt->data);
		else if (shca_mad_of_class(pkt, IB_MGMT_CLASS_CM))
			count_cm(port->hca, pkt->data);
	}
	shca_rules_apply(port, pkt, SHCA_TX, put_out);
}

int shca_query_port(struct ib_device *ibdev, shca_port_num num, struct ib_port_attr *attr)
{
	const struct shca_link *link = &port_of(ibdev, num)->link;
	unsigned long flags;

	shca_verb_sleep(to_shca(ibdev));
	if (shca_died_as_mlx5(to_shca(ibdev)))
		return -ENOLINK;
	if (shca_verb_fails(to_shca(ibdev), SHCA_VERB_QUERY_PORT))
		return -EIO;

	flags = shca_lock();
	*attr = (struct ib_port_attr){
		.subnet_prefix = be64_to_cpu(link->info.gid_prefix),
		.state = link->state,
		.phys_state = shca_link_phys_state(link),
		.max_mtu = link->mtu_cap,
		.active_mtu = link->mtu,
		.phys_mtu = ib_mtu_enum_to_int(link->mtu_cap),
		.gid_tbl_len = SHCA_GUIDS,
		.pkey_tbl_len = link->nr_pkeys,
		.port_cap_flags = link->caps,
		.max_msg_sz = SHCA_MAX_MESSAGE,
		.lid = link->lid,
		.lmc = link->lmc,
		.sm_lid = link->sm_lid,
		.sm_sl = link->sm_sl,
		.subnet_timeout = link->subnet_timeout,
		.max_vl_num = 1,
		.active_width = link->info.link_width_active,
		.active_speed = shca_link_speed(link),
	};
	shca_unlock(flags);
	return 0;
}

int shca_modify_port(struct ib_device *ibdev, shca_port_num num, int mask,
		     struct ib_port_modify *change)
{
	struct shca_link *link = &port_of(ibdev, num)->link;
	unsigned long flags;

	if (mask & ~IB_PORT_RESET_QKEY_CNTR)
		return -EOPNOTSUPP;
	shca_verb_sleep(to_shca(ibdev));

	flags = shca_lock();
	link->caps = (link->caps | change->set_port_cap_mask) & ~change->clr_port_cap_mask;
	shca_unlock(flags);
	return 0;
}

int shca_query_gid(struct ib_device *ibdev, shca_port_num num, int index, union ib_gid *gid)
{
	const struct shca_link *link = &port_of(ibdev, num)->link;
	unsigned long flags;

	if (index < 0 || index >= SHCA_GUIDS)
		return -EINVAL;
	if (shca_died_as_mlx5(to_shca(ibdev)))
		return -ENOLINK;

	flags = shca_lock();
	gid->global.subnet_prefix = link->guids[index] ? link->info.gid_prefix : 0;
	gid->global.interface_id = link->guids[index];
	shca_unlock(flags);
	return 0;
}

int shca_query_pkey(struct ib_device *ibdev, shca_port_num num, u16 index, u16 *pkey)
{
	const struct shca_link *link = &port_of(ibdev, num)->link;

	might_sleep();
	if (index >= link->nr_pkeys)
		return -EINVAL;
	if (shca_died_as_mlx5(to_shca(ibdev)))
		return -ENOLINK;
	*pkey = be16_to_cpu(READ_ONCE(link->pkeys[index]));
	return 0;
}

void shca_port_answer_smp(struct shca_port *entry, struct ib_smp *smp)
{
	u32 modifier = be32_to_cpu(smp->attr_mod) & U8_MAX;
	struct shca_port *port = entry;
	struct shca *hca = entry->hca;
	struct ib_node_info node;
	struct shca_sma_request req = {
		.smp = smp,
		.node = &node,
		.description = hca->ibdev.node_desc,
		.entry_port = entry->num,
	};
	unsigned int type;

	shca_node_info_init(&node, RDMA_NODE_IB_CA, hca->opt.ports, hca->ibdev.node_guid);
	node.port_guid = entry->link.guids[0];
	node.partition_cap = cpu_to_be16(hca->opt.pkeys);
	if (smp->attr_id == IB_SMP_ATTR_PORT_INFO && modifier)
		port = modifier <= hca->opt.ports ? &hca->ports[modifier - 1] : NULL;
	req.link = port ? &port->link : NULL;

	shca_sma_finish(smp, shca_sma_handle(&req));
	if (req.retrain)
		shca_switch_retrain(port->switch_port);
	for_each_set_bit(type, &req.events, BITS_PER_LONG)
		shca_port_dispatch(port, type);
}

int shca_process_mad(struct ib_device *ibdev, int mad_flags, shca_port_num num,
		     const struct ib_wc *wc, const struct ib_grh *grh, const struct ib_mad *in,
		     struct ib_mad *out, size_t *out_size, u16 *out_pkey_index)
{
	const struct ib_smp *smp = (const void *)in;
	unsigned long flags;

	/* SMInfo is the subnet manager's own to answer. */
	if (!shca_sma_is_request(smp) || smp->attr_id == IB_SMP_ATTR_SM_INFO)
		return IB_MAD_RESULT_SUCCESS;

	*out = *in;
	flags = shca_lock();
	shca_port_answer_smp(port_of(ibdev, num), (struct ib_smp *)out);
	shca_unlock(flags);
	return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
}
