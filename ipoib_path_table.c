// SPDX-License-Identifier: GPL-2.0
/* SA GetTable of PathRecord, through a MAD agent that reassembles the reply. */

#include <rdma/ib_cache.h>
#include <rdma/ib_mad.h>

#include "ipoib_path_table.h"

#define IPOIB_TABLE_TIMEOUT_MS	3000

static void ipoib_path_table_read(struct ipoib_path_table *table, struct ib_mad_recv_wc *wc)
{
	const struct ib_sa_mad *first = (const void *)wc->recv_buf.mad;
	struct ipoib_table_reader reader;
	struct ib_mad_recv_buf *segment;

	if (first->mad_hdr.method != IB_SA_METHOD_GET_TABLE_RESP || first->mad_hdr.status ||
	    first->mad_hdr.attr_id != htons(IB_SA_ATTR_PATH_REC) || wc->mad_len < IB_MGMT_SA_HDR ||
	    !ipoib_wire_table_begin(&reader, wc->mad_len - IB_MGMT_SA_HDR,
				    ntohs(first->sa_hdr.attr_offset)))
		return;

	list_for_each_entry(segment, &wc->rmpp_list, list) {
		const u8 *data = ((const struct ib_sa_mad *)segment->mad)->data;
		u32 len = IB_MGMT_SA_DATA;

		while (ipoib_wire_table_next(&reader, &data, &len)) {
			struct sa_path_rec rec = { .rec_type = SA_PATH_REC_TYPE_IB };

			ib_sa_unpack_path(reader.record, &rec);
			table->ops->record(table, &rec);
		}
	}
	table->answered = true;
}

static void ipoib_path_table_received(struct ib_mad_agent *agent, struct ib_mad_send_buf *request,
				      struct ib_mad_recv_wc *wc)
{
	if (request)
		ipoib_path_table_read(agent->context, wc);
	ib_free_recv_mad(wc);
}

/* Comes last: after the reply, a time-out or a cancellation. */
static void ipoib_path_table_sent(struct ib_mad_agent *agent, struct ib_mad_send_wc *wc)
{
	struct ipoib_path_table *table = agent->context;

	rdma_destroy_ah(wc->send_buf->ah, RDMA_DESTROY_AH_SLEEPABLE);
	ib_free_send_mad(wc->send_buf);
	table->ops->done(table, table->answered);
}

static struct ib_ah *ipoib_path_table_sm_ah(struct ipoib_path_table *table, struct ipoib_port *port)
{
	struct rdma_ah_attr attr = { .type = rdma_ah_find_type(port->hca, port->num) };
	struct ib_port_attr port_attr;
	int err;

	/* Omni-Path has records of its own, and these ports need a GRH to reach the SA. */
	if (rdma_cap_opa_mad(port->hca, port->num) || rdma_is_grh_required(port->hca, port->num))
		return ERR_PTR(-EOPNOTSUPP);

	err = ib_query_port(port->hca, port->num, &port_attr);
	if (err)
		return ERR_PTR(err);
	if (port_attr.state != IB_PORT_ACTIVE)
		return ERR_PTR(-ENETDOWN);

	rdma_ah_set_dlid(&attr, port_attr.sm_lid);
	rdma_ah_set_sl(&attr, port_attr.sm_sl);
	rdma_ah_set_port_num(&attr, port->num);
	return rdma_create_ah(table->agent->qp->pd, &attr, RDMA_CREATE_AH_SLEEPABLE);
}

static void ipoib_path_table_fill(struct ipoib_path_table *table, struct ib_sa_mad *mad,
				  struct sa_path_rec *source)
{
	mad->mad_hdr.base_version = IB_MGMT_BASE_VERSION;
	mad->mad_hdr.mgmt_class = IB_MGMT_CLASS_SUBN_ADM;
	mad->mad_hdr.class_version = IB_SA_CLASS_VERSION;
	mad->mad_hdr.method = IB_SA_METHOD_GET_TABLE;
	mad->mad_hdr.attr_id = htons(IB_SA_ATTR_PATH_REC);
	mad->mad_hdr.tid = cpu_to_be64((u64)table->agent->hi_tid << 32 | ++table->sequence);
	mad->sa_hdr.comp_mask = IB_SA_PATH_REC_SGID | IB_SA_PATH_REC_PKEY |
				IB_SA_PATH_REC_NUMB_PATH | IB_SA_PATH_REC_TRAFFIC_CLASS;
	ib_sa_pack_path(source, mad->data);
}

/* Takes GID, P_Key and traffic class from @source. Unless this fails, ->done() follows. */
int ipoib_path_table_query(struct ipoib_path_table *table, struct ipoib_port *port,
			   struct sa_path_rec *source)
{
	struct ib_mad_send_buf *request;
	struct ib_mad_agent *agent;
	u16 pkey_index;
	int err;

	if (!table->agent) {
		agent = ib_register_mad_agent(port->hca, port->num, IB_QPT_GSI, NULL,
					      IB_MGMT_RMPP_VERSION, ipoib_path_table_sent,
					      ipoib_path_table_received, table, 0);
		if (IS_ERR(agent))
			return PTR_ERR(agent);
		table->agent = agent;
	}

	err = ib_find_cached_pkey(port->hca, port->num, IB_DEFAULT_PKEY_FULL, &pkey_index);
	if (err)
		return err;

	request = ib_create_send_mad(table->agent, 1, pkey_index, 0, IB_MGMT_SA_HDR,
				     IB_MGMT_SA_DATA, GFP_KERNEL, IB_MGMT_BASE_VERSION);
	if (IS_ERR(request))
		return PTR_ERR(request);

	request->ah = ipoib_path_table_sm_ah(table, port);
	if (IS_ERR(request->ah)) {
		err = PTR_ERR(request->ah);
		goto free_request;
	}
	request->timeout_ms = IPOIB_TABLE_TIMEOUT_MS;
	ipoib_path_table_fill(table, request->mad, source);

	table->answered = false;
	err = ib_post_send_mad(request, NULL);
	if (err)
		goto destroy_ah;
	return 0;

destroy_ah:
	rdma_destroy_ah(request->ah, RDMA_DESTROY_AH_SLEEPABLE);
free_request:
	ib_free_send_mad(request);
	return err;
}

/* Cancels the query, and waits for its callbacks. */
void ipoib_path_table_close(struct ipoib_path_table *table)
{
	if (table->agent)
		ib_unregister_mad_agent(table->agent);
}
