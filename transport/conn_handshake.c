// SPDX-License-Identifier: GPL-2.0
/* A connection's messages to and from the CM. Its work item takes the steps; see conn.c. */

#include "common/limit.h"
#include "common/stats.h"
#include "transport/conn_state.h"
#include "transport/rc.h"

#define IPOIB_CM_TIMEOUT	18	/* 4.096 us << 18: about a second */
#define IPOIB_CM_RETRIES	7
#define IPOIB_TRANSPORT_RETRIES	7
#define IPOIB_RNR_ENDLESS	7
#define IPOIB_RTU_CHECK		(HZ / 2)

static enum ipoib_end ipoib_end_from_rej(enum ib_cm_rej_reason reason)
{
	switch (reason) {
	case IB_CM_REJ_INVALID_SERVICE_ID:
		return IPOIB_END_NO_SERVICE;
	case IB_CM_REJ_STALE_CONN:
		return IPOIB_END_STALE;
	default:
		return IPOIB_END_REJECTED;
	}
}

static int ipoib_conn_cm_event(struct ib_cm_id *id, const struct ib_cm_event *event)
{
	struct ipoib_conn *conn = id->context;

	switch (event->event) {
	case IB_CM_REP_RECEIVED:
		if (ipoib_wire_get_offer(event->private_data, ipoib_params.use_extension,
					 &conn->attr.remote) &&
		    (!conn->attr.automatic || (conn->attr.remote.features & IPOIB_FEATURE_LANES)))
			ipoib_conn_post_event(conn, CONN_GOT_REP);
		else
			ipoib_conn_end(conn, IPOIB_END_BAD_OFFER);
		break;
	case IB_CM_RTU_RECEIVED:
	case IB_CM_USER_ESTABLISHED:
		ipoib_conn_post_event(conn, CONN_GOT_RTU);
		break;
	case IB_CM_REJ_RECEIVED:
		WRITE_ONCE(conn->detail, ibcm_reject_msg(event->param.rej_rcvd.reason));
		ipoib_conn_end(conn, ipoib_end_from_rej(event->param.rej_rcvd.reason));
		break;
	case IB_CM_DREQ_RECEIVED:
		if (conn->attr.automatic && (*(u8 *)event->private_data & IPOIB_DREQ_STALLED))
			ipoib_conn_end(conn, IPOIB_END_STALLED);
		else
			ipoib_conn_end(conn, IPOIB_END_PEER_CLOSED);
		break;
	case IB_CM_DREP_RECEIVED:
		/*
		 * An extended peer answers our DREQ when its sends are done. The
		 * in-tree driver answers at once and goes on sending until its
		 * time-wait ends, so from a plain peer the DREP proves nothing.
		 */
		if (conn->attr.remote.extended)
			ipoib_conn_post_event(conn, CONN_STOP_LINGERING);
		break;
	case IB_CM_REQ_ERROR:
	case IB_CM_REP_ERROR:
	case IB_CM_DREQ_ERROR:
	case IB_CM_TIMEWAIT_EXIT:
		ipoib_conn_end(conn, IPOIB_END_NO_ANSWER);
		break;
	default:
		break;
	}
	return 0;
}

/*
 * Returns private data without our extension, for an RTU or a REJ. RFC 4755 wants our QPN and
 * MTU in every message of the handshake, even these.
 */
static struct ipoib_private_data ipoib_conn_plain_data(struct ipoib_dev *priv)
{
	struct ipoib_offer offer = ipoib_rc_offer(priv, false);
	struct ipoib_private_data data;

	ipoib_wire_put_offer(&data, &offer);
	return data;
}

/* Builds the private data of our REQ or REP, and remembers which features it offers. */
static struct ipoib_private_data ipoib_conn_make_offer(struct ipoib_conn *conn, bool extended)
{
	struct ipoib_offer offer = ipoib_rc_offer(conn->priv, extended);
	struct ipoib_private_data data;

	offer.lane = conn->attr.accepted ? 0 : conn->attr.lane;
	offer.load = conn->attr.accepted ? 0 : conn->attr.load;
	conn->qp.rx_features = offer.features;
	ipoib_wire_put_offer(&data, &offer);
	return data;
}

/*
 * Sends a REJ on @id. @bad_offer means that the peer's private data was invalid. The REJ is
 * counted as IPOIB_RC_REFUSED, unless it refuses a valid REQ for an automatic connection.
 */
void ipoib_conn_reject_req(struct ipoib_dev *priv, struct ib_cm_id *id,
			   const struct ipoib_conn_attr *attr, bool bad_offer)
{
	struct ipoib_private_data data = ipoib_conn_plain_data(priv);
	enum ib_cm_rej_reason reason = IB_CM_REJ_NO_QP;

	if (bad_offer) {
		ipoib_count(priv, IPOIB_RC_BAD_PRIVATE_DATA);
		reason = IB_CM_REJ_CONSUMER_DEFINED;
	}
	if (bad_offer || !attr->automatic)
		ipoib_count(priv, IPOIB_RC_REFUSED);
	ib_send_cm_rej(id, reason, NULL, 0, &data, sizeof(data));
}

static int ipoib_conn_create_qp(struct ipoib_conn *conn)
{
	int err = ipoib_rc_create(&conn->qp, conn->attr.accepted);

	if (err == -ENOSPC && !conn->qp.cq) {
		ipoib_limit_reached(conn->priv, IPOIB_LIMIT_COMPLETION_QUEUES);
		WRITE_ONCE(conn->detail, ipoib_limit_text(IPOIB_LIMIT_COMPLETION_QUEUES));
	}
	return err;
}

int ipoib_conn_send_req(struct ipoib_conn *conn)
{
	struct ipoib_private_data data = ipoib_conn_make_offer(conn, ipoib_params.use_extension);
	struct ib_cm_req_param req = {
		.primary_path = &conn->attr.path,
		.service_id = cpu_to_be64(conn->attr.service | conn->attr.peer_qpn),
		.qp_type = IB_QPT_RC,
		.starting_psn = conn->psn,
		.private_data = &data,
		.private_data_len = sizeof(data),
		.remote_cm_response_timeout = IPOIB_CM_TIMEOUT,
		.local_cm_response_timeout = IPOIB_CM_TIMEOUT,
		.max_cm_retries = IPOIB_CM_RETRIES,
		.retry_count = IPOIB_TRANSPORT_RETRIES,
		.rnr_retry_count = IPOIB_RNR_ENDLESS,
		.srq = conn->priv->use_srq,
	};
	struct ib_cm_id *id;
	int err;

	err = ipoib_conn_create_qp(conn);
	if (err)
		return err;

	id = ib_create_cm_id(conn->priv->port->hca, ipoib_conn_cm_event, conn);
	if (IS_ERR(id))
		return PTR_ERR(id);
	conn->id = id;

	req.qp_num = conn->qp.ibqp->qp_num;
	err = ib_send_cm_req(id, &req);
	if (err)
		return err;

	ipoib_conn_set_state(conn, IPOIB_CONN_REQUESTED);
	return 0;
}

static int ipoib_conn_start_qp(struct ipoib_conn *conn)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_RTR };
	int mask, err;

	err = ib_cm_init_qp_attr(conn->id, &attr, &mask);
	if (err)
		return err;
	conn->local_qpn = conn->qp.ibqp->qp_num;
	conn->remote_qpn = attr.dest_qp_num;
	if (conn->attr.gap_ns && !conn->attr.remote.extended)
		ipoib_sendq_pace(&conn->qp.sq, conn->attr.gap_ns);

	return ipoib_rc_start(&conn->qp, conn->id, conn->psn, &conn->attr.path, &conn->attr.remote);
}

int ipoib_conn_send_rtu(struct ipoib_conn *conn)
{
	struct ipoib_private_data data = ipoib_conn_plain_data(conn->priv);
	int err;

	err = ipoib_conn_start_qp(conn);
	if (err)
		return err;
	err = ib_send_cm_rtu(conn->id, &data, sizeof(data));
	if (err)
		return err;

	ipoib_count(conn->priv, IPOIB_RC_CONNECTS);
	ipoib_conn_set_state(conn, IPOIB_CONN_ESTABLISHED);
	return 0;
}

/*
 * Creates @conn's QP and sends the REP. Data may overtake the RTU, so the QP is in RTS and has
 * its receive buffers before the REP leaves.
 */
int ipoib_conn_send_rep(struct ipoib_conn *conn)
{
	struct ipoib_private_data data = ipoib_conn_make_offer(conn, conn->attr.remote.extended);
	struct ib_cm_rep_param rep = {
		.starting_psn = conn->psn,
		.private_data = &data,
		.private_data_len = sizeof(data),
		.rnr_retry_count = IPOIB_RNR_ENDLESS,
		.srq = conn->priv->use_srq,
	};
	int err;

	err = ipoib_conn_create_qp(conn);
	if (err)
		return err;
	err = ipoib_conn_start_qp(conn);
	if (err)
		return err;
	ipoib_sendq_run(&conn->qp.sq);

	rep.qp_num = conn->qp.ibqp->qp_num;
	WRITE_ONCE(conn->qp.last_used, jiffies);
	err = ib_send_cm_rep(conn->id, &rep);
	if (err)
		return err;

	ipoib_count(conn->priv, IPOIB_RC_ACCEPTS);
	ipoib_conn_set_state(conn, IPOIB_CONN_REPLIED);
	ipoib_conn_run_in(conn, IPOIB_RTU_CHECK);
	return 0;
}

void ipoib_conn_await_rtu(struct ipoib_conn *conn)
{
	if (test_bit(CONN_GOT_RTU, &conn->events)) {
		ipoib_conn_set_state(conn, IPOIB_CONN_ESTABLISHED);
		return;
	}

	/* The RTU can be lost. Data from the peer proves just as well that it got our REP. */
	if (READ_ONCE(conn->qp.received))
		ib_cm_notify(conn->id, IB_EVENT_COMM_EST);
	ipoib_conn_run_in(conn, IPOIB_RTU_CHECK);
}

/*
 * Gives @conn the CM ID @id, on which a REQ has arrived, and queues the work item that will
 * send the REP. Called from the listener's CM handler.
 */
void ipoib_conn_accept(struct ipoib_conn *conn, struct ib_cm_id *id)
{
	conn->id = id;
	id->context = conn;
	id->cm_handler = ipoib_conn_cm_event;
	ipoib_conn_kick(conn);
}
