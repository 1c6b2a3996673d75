// SPDX-License-Identifier: GPL-2.0
/* Sends a GetTable request for PathRecords to the SA, and unpacks the reply. */

#include <rdma/ib_mad.h>

#include "sa/path_bulk.h"

static bool ipoib_is_path_reply(const struct ib_mad_hdr *hdr)
{
	return hdr->method == IB_SA_METHOD_GET_TABLE_RESP && !hdr->status &&
	       hdr->attr_id == htons(IB_SA_ATTR_PATH_REC);
}

/* The reply is a list of MADs, and a record can begin in one and end in the next. */
static void ipoib_path_bulk_read(struct ipoib_sa *sa, struct ib_mad_recv_wc *wc)
{
	struct ipoib_path_bulk *bulk = container_of(sa, struct ipoib_path_bulk, sa);
	const struct ib_sa_mad *first = (const void *)wc->recv_buf.mad;
	struct ipoib_table_reader reader;
	struct ib_mad_recv_buf *segment;

	if (!ipoib_is_path_reply(&first->mad_hdr) || wc->mad_len < IB_MGMT_SA_HDR)
		return;
	if (!ipoib_wire_table_begin(&reader, wc->mad_len - IB_MGMT_SA_HDR,
				    ntohs(first->sa_hdr.attr_offset)))
		return;

	list_for_each_entry(segment, &wc->rmpp_list, list) {
		const u8 *data = ((const struct ib_sa_mad *)segment->mad)->data;
		u32 len = IB_MGMT_SA_DATA;

		while (ipoib_wire_table_next(&reader, &data, &len)) {
			struct sa_path_rec rec = { .rec_type = SA_PATH_REC_TYPE_IB };

			ib_sa_unpack_path(reader.record, &rec);
			bulk->ops->record(bulk, &rec);
		}
	}
	bulk->answered = true;
}

static void ipoib_path_bulk_done(struct ipoib_sa *sa)
{
	struct ipoib_path_bulk *bulk = container_of(sa, struct ipoib_path_bulk, sa);

	bulk->ops->done(bulk, bulk->answered);
}

static const struct ipoib_sa_ops ipoib_path_bulk_sa_ops = {
	.reply	= ipoib_path_bulk_read,
	.done	= ipoib_path_bulk_done,
};

/*
 * Asks for all paths with the source GID, P_Key and traffic class of @source. If
 * this returns 0, ->done() will be called exactly once.
 */
int ipoib_path_bulk_query(struct ipoib_path_bulk *bulk, struct ipoib_port *port,
			  struct sa_path_rec *source)
{
	struct ipoib_sa_question question = {
		.method = IB_SA_METHOD_GET_TABLE,
		.attribute = IB_SA_ATTR_PATH_REC,
		.mask = IB_SA_PATH_REC_SGID | IB_SA_PATH_REC_PKEY | IB_SA_PATH_REC_NUMB_PATH |
			IB_SA_PATH_REC_TRAFFIC_CLASS,
	};

	/* Omni-Path's path records have a different format. */
	if (sa_path_is_opa(source))
		return -EOPNOTSUPP;

	ib_sa_pack_path(source, question.record);
	bulk->sa.ops = &ipoib_path_bulk_sa_ops;
	bulk->answered = false;
	return ipoib_sa_ask(&bulk->sa, port, &question);
}
