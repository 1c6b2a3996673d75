// SPDX-License-Identifier: GPL-2.0
/* A MAD agent for the SA. It registers for RMPP, so the MAD layer reassembles long replies. */

#include <rdma/ib_cache.h>
#include <rdma/ib_mad.h>

#include "sa/mad.h"

#define IPOIB_SA_TIMEOUT_MS	3000
#define IPOIB_SA_QPN		1

static void ipoib_sa_received(struct ib_mad_agent *agent, struct ib_mad_send_buf *request,
			      struct ib_mad_recv_wc *wc)
{
	const struct ib_mad_hdr *asked = request ? request->mad : NULL;
	const struct ib_mad_hdr *got = &wc->recv_buf.mad->mad_hdr;
	struct ipoib_sa *sa = agent->context;

	if (asked && got->method == IB_SA_METHOD_GET_TABLE_RESP && got->attr_id == asked->attr_id)
		sa->ops->reply(sa, wc);
	ib_free_recv_mad(wc);
}

/* The MAD layer completes a request only after its reply, its time-out or its cancellation. */
static void ipoib_sa_sent(struct ib_mad_agent *agent, struct ib_mad_send_wc *wc)
{
	struct ipoib_sa *sa = agent->context;

	rdma_destroy_ah(wc->send_buf->ah, RDMA_DESTROY_AH_SLEEPABLE);
	ib_free_send_mad(wc->send_buf);
	sa->ops->done(sa);
}

static struct ib_ah *ipoib_sa_create_ah(struct ipoib_sa *sa, struct ipoib_port *port)
{
	struct rdma_ah_attr attr = { .type = rdma_ah_find_type(port->hca, port->num) };
	struct ib_port_attr port_attr;
	int err;

	/* We support neither Omni-Path's SA, nor ports that need a GRH to reach the SA. */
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
	return rdma_create_ah(sa->agent->qp->pd, &attr, RDMA_CREATE_AH_SLEEPABLE);
}

static void ipoib_sa_fill(struct ipoib_sa *sa, struct ib_sa_mad *mad,
			  const struct ipoib_sa_question *question)
{
	mad->mad_hdr.base_version = IB_MGMT_BASE_VERSION;
	mad->mad_hdr.mgmt_class = IB_MGMT_CLASS_SUBN_ADM;
	mad->mad_hdr.class_version = IB_SA_CLASS_VERSION;
	mad->mad_hdr.method = IB_SA_METHOD_GET_TABLE;
	mad->mad_hdr.attr_id = htons(question->attribute);
	mad->mad_hdr.tid = cpu_to_be64((u64)sa->agent->hi_tid << 32 | ++sa->sequence);
	mad->sa_hdr.comp_mask = question->mask;
	memcpy(mad->data, question->record, sizeof(question->record));
}

/* Sends a GetTable query. If this returns 0, ->done() will be called exactly once. */
int ipoib_sa_ask(struct ipoib_sa *sa, struct ipoib_port *port,
		 const struct ipoib_sa_question *question)
{
	struct ib_mad_send_buf *request;
	struct ib_mad_agent *agent;
	u16 pkey_index;
	int err;

	if (!sa->agent) {
		agent = ib_register_mad_agent(port->hca, port->num, IB_QPT_GSI, NULL,
					      IB_MGMT_RMPP_VERSION, ipoib_sa_sent,
					      ipoib_sa_received, sa, 0);
		if (IS_ERR(agent))
			return PTR_ERR(agent);
		sa->agent = agent;
	}

	err = ib_find_cached_pkey(port->hca, port->num, IB_DEFAULT_PKEY_FULL, &pkey_index);
	if (err)
		return err;

	request = ib_create_send_mad(sa->agent, IPOIB_SA_QPN, pkey_index, 0, IB_MGMT_SA_HDR,
				     IB_MGMT_SA_DATA, GFP_KERNEL, IB_MGMT_BASE_VERSION);
	if (IS_ERR(request))
		return PTR_ERR(request);

	request->ah = ipoib_sa_create_ah(sa, port);
	if (IS_ERR(request->ah)) {
		err = PTR_ERR(request->ah);
		goto free_request;
	}
	request->timeout_ms = IPOIB_SA_TIMEOUT_MS;
	ipoib_sa_fill(sa, request->mad, question);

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

/* Cancels the query in flight, if any, and waits for its callbacks. @sa can be used again. */
void ipoib_sa_close(struct ipoib_sa *sa)
{
	if (sa->agent)
		ib_unregister_mad_agent(sa->agent);
	sa->agent = NULL;
}

/* Describes the error of an ib_sa query or join to an admin. Returns NULL for 0. */
const char *ipoib_sa_strerror(int err)
{
	switch (err) {
	case 0:
		return NULL;
	case -ETIMEDOUT:
		return "the subnet manager does not answer";
	case -EINVAL:
		return "the subnet manager refused";
	case -EPROTO:
		return "the subnet manager's answer makes no sense";
	default:
		return "the adapter failed a command, or memory is short";
	}
}
