// SPDX-License-Identifier: GPL-2.0
/*
 * The life of a connection:
 *
 *	OPENING ---> REQUESTED --+
 *				 +--> ESTABLISHED --> CLOSING --> freed
 *	ADMITTING --> REPLIED ---+
 *
 * and from any state to CLOSING once it has a reason to end. CM and QP
 * callbacks only record what happened and kick the connection's work item.
 */

#include <linux/sched/mm.h>

#include "ipoib_conn.h"
#include "ipoib_rc.h"
#include "ipoib_stats.h"
#include "ipoib_trace.h"

#define IPOIB_CM_TIMEOUT	18	/* about a second */
#define IPOIB_CM_RETRIES	7
#define IPOIB_TRANSPORT_RETRIES	7
#define IPOIB_RNR_ENDLESS	7
#define IPOIB_PSN_MASK		0xffffff

#define IPOIB_CONN_TICK		(HZ / 50)
#define IPOIB_RTU_CHECK		(HZ / 2)
#define IPOIB_STALE_LINGER	(4 * HZ)	/* until a REQ has been repeated */
#define IPOIB_SENDER_LINGER	HZ
#define IPOIB_RECEIVER_LINGER	(6 * HZ)

BLOCKING_NOTIFIER_HEAD(ipoib_conn_chain);

static const char *const ipoib_end_names[] = {
	[IPOIB_END_IDLE]		= "idle",
	[IPOIB_END_EVICTED]		= "evicted to make room",
	[IPOIB_END_OUTDATED]		= "its path or a setting changed",
	[IPOIB_END_RESET]		= "reset by an admin",
	[IPOIB_END_PEER_CLOSED]		= "closed by the peer",
	[IPOIB_END_ABORTED]		= "its link, channel or LID is gone",
	[IPOIB_END_HALF_OPEN]		= "the handshake did not finish",
	[IPOIB_END_NO_ANSWER]		= "the peer does not answer",
	[IPOIB_END_NO_SERVICE]		= "the peer does not listen",
	[IPOIB_END_STALE]		= "the peer knew an older connection",
	[IPOIB_END_REJECTED]		= "rejected by the peer",
	[IPOIB_END_REFUSED]		= "we have no room",
	[IPOIB_END_BAD_OFFER]		= "the peer's private data makes no sense",
	[IPOIB_END_NO_RESOURCES]	= "we have no queue pair or memory for it",
	[IPOIB_END_QP_FAILED]		= "the queue pair failed",
	[IPOIB_END_HUNG]		= "the peer takes no data",
};

/* Why it ends; no words while it does not. */
struct ipoib_words ipoib_conn_why(const struct ipoib_conn *conn)
{
	enum ib_wc_status status = READ_ONCE(conn->qp.status);
	enum ipoib_end end = READ_ONCE(conn->end);
	const char *detail = NULL;

	if (end == IPOIB_END_REJECTED)
		detail = READ_ONCE(conn->rejection);
	if (end == IPOIB_END_QP_FAILED && status) {
		detail = ib_wc_status_msg(status);
		if (status == IB_WC_RETRY_EXC_ERR)
			end = IPOIB_END_NO_ANSWER;
		else if (status == IB_WC_RNR_RETRY_EXC_ERR)
			end = IPOIB_END_HUNG;
	}
	return (struct ipoib_words){ ipoib_end_names[end], detail };
}

/* Adds an established connection to the row of its far end. */
void ipoib_conn_describe(const struct ipoib_conn *conn, struct ipoib_peer_row *row)
{
	row->extended |= conn->remote.extended;
	row->opened += !conn->accepted;
	row->accepted += conn->accepted;
	row->tx_bytes += READ_ONCE(conn->qp.sq.bytes);
	row->rx_bytes += READ_ONCE(conn->qp.rx_bytes);
	row->backlog_bytes += READ_ONCE(conn->qp.sq.backlog_bytes);
	row->last_used = ipoib_later(row->last_used, READ_ONCE(conn->qp.last_used));
}

static void ipoib_conn_set_state(struct ipoib_conn *conn, enum ipoib_conn_state state)
{
	static const u8 may_follow[] = {
		[IPOIB_CONN_REQUESTED]	 = BIT(IPOIB_CONN_OPENING),
		[IPOIB_CONN_REPLIED]	 = BIT(IPOIB_CONN_ADMITTING),
		[IPOIB_CONN_ESTABLISHED] = BIT(IPOIB_CONN_REQUESTED) | BIT(IPOIB_CONN_REPLIED),
		[IPOIB_CONN_CLOSING]	 = U8_MAX & ~BIT(IPOIB_CONN_CLOSING),
	};

	WARN_ON_ONCE(!(may_follow[state] & BIT(conn->state)));
	ipoib_trace(conn, conn->priv->netdev->name, &conn->path.dgid, conn->psn, conn->state, state,
		    ipoib_conn_why(conn).what);
	/* Pairs with ipoib_conn_established(). */
	smp_store_release(&conn->state, state);
	blocking_notifier_call_chain(&ipoib_conn_chain, state, conn);
}

static void ipoib_conn_tell(struct ipoib_conn *conn, enum ipoib_conn_event event)
{
	if (!test_and_set_bit(event, &conn->events))
		ipoib_kick(&conn->work);
}

/* From any context. Returns whether @why is the reason that stands. */
bool ipoib_conn_end(struct ipoib_conn *conn, enum ipoib_end why)
{
	bool first = cmpxchg(&conn->end, IPOIB_END_NONE, why) == IPOIB_END_NONE;

	if (why > IPOIB_END_PEER_CLOSED || (why == IPOIB_END_PEER_CLOSED && conn->accepted))
		ipoib_conn_tell(conn, IPOIB_CONN_STOP_LINGERING);
	if (first)
		ipoib_kick(&conn->work);
	return first;
}

void ipoib_conn_set_seat(struct ipoib_conn *conn, enum ipoib_seat seat)
{
	struct ipoib_cm *cm = conn->priv->cm;

	lockdep_assert_held(&cm->lock);

	cm->seats[conn->seat]--;
	cm->seats[seat]++;
	conn->seat = seat;
}

static void ipoib_conn_qp_event(struct ipoib_qp *qp, enum ipoib_qp_event event)
{
	struct ipoib_conn *conn = container_of(qp, struct ipoib_conn, qp);

	switch (event) {
	case IPOIB_QP_FAILED:
		ipoib_conn_end(conn, IPOIB_END_QP_FAILED);
		break;
	case IPOIB_QP_HUNG:
		ipoib_conn_end(conn, IPOIB_END_HUNG);
		break;
	case IPOIB_QP_STALLED:
		ipoib_conn_tell(conn, IPOIB_CONN_STALLED);
		break;
	case IPOIB_QP_FENCE:
		if (conn->accepted)
			ipoib_sendq_answer_fence(&qp->sq);
		else
			ipoib_conn_tell(conn, IPOIB_CONN_FENCE_ANSWERED);
		break;
	case IPOIB_QP_CAUGHT_UP:
		break;
	}
}

static const struct ipoib_qp_ops ipoib_conn_qp_ops = {
	.event = ipoib_conn_qp_event,
};

static enum ipoib_end ipoib_reject_reason(enum ib_cm_rej_reason reason)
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
					 &conn->remote))
			ipoib_conn_tell(conn, IPOIB_CONN_GOT_REP);
		else
			ipoib_conn_end(conn, IPOIB_END_BAD_OFFER);
		break;
	case IB_CM_RTU_RECEIVED:
	case IB_CM_USER_ESTABLISHED:
		ipoib_conn_tell(conn, IPOIB_CONN_GOT_RTU);
		break;
	case IB_CM_REJ_RECEIVED:
		WRITE_ONCE(conn->rejection, ibcm_reject_msg(event->param.rej_rcvd.reason));
		ipoib_conn_end(conn, ipoib_reject_reason(event->param.rej_rcvd.reason));
		break;
	case IB_CM_DREQ_RECEIVED:
		ipoib_conn_end(conn, IPOIB_END_PEER_CLOSED);
		break;
	case IB_CM_DREP_RECEIVED:
		/* Linux's driver answers at once, and then sends on through its time-wait. */
		if (conn->remote.extended)
			ipoib_conn_tell(conn, IPOIB_CONN_STOP_LINGERING);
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

/* RFC 4755 wants our QPN and MTU in every message of the handshake. */
static struct ipoib_private_data ipoib_conn_plain_data(struct ipoib_dev *priv)
{
	struct ipoib_offer offer = ipoib_rc_offer(priv, false);
	struct ipoib_private_data data;

	ipoib_wire_put_offer(&data, &offer);
	return data;
}

static struct ipoib_private_data ipoib_conn_make_offer(struct ipoib_conn *conn, bool extended)
{
	struct ipoib_offer offer = ipoib_rc_offer(conn->priv, extended);
	struct ipoib_private_data data;

	offer.lane = conn->lane;
	conn->qp.rx_features = offer.features;
	ipoib_wire_put_offer(&data, &offer);
	return data;
}

void ipoib_conn_reject(struct ipoib_dev *priv, struct ib_cm_id *id, enum ipoib_end why)
{
	struct ipoib_private_data data = ipoib_conn_plain_data(priv);
	enum ib_cm_rej_reason reason = IB_CM_REJ_NO_QP;

	if (why == IPOIB_END_BAD_OFFER) {
		ipoib_count(priv, IPOIB_RC_BAD_PRIVATE_DATA);
		reason = IB_CM_REJ_CONSUMER_DEFINED;
	}
	ipoib_count(priv, IPOIB_RC_REFUSED);
	ib_send_cm_rej(id, reason, NULL, 0, &data, sizeof(data));
}

static int ipoib_conn_request(struct ipoib_conn *conn)
{
	struct ipoib_private_data data = ipoib_conn_make_offer(conn, ipoib_params.use_extension);
	struct ib_cm_req_param req = {
		.primary_path = &conn->path,
		.service_id = cpu_to_be64(conn->service_id),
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

	err = ipoib_rc_create(&conn->qp, false);
	if (err)
		return err;

	id = ib_create_cm_id(conn->priv->port->hca, ipoib_conn_cm_event, conn);
	if (IS_ERR(id))
		return PTR_ERR(id);
	conn->id = id;

	req.qp_num = conn->qp.ibqp->qp_num;
	err = ib_send_cm_req(id, &req);
	if (!err)
		ipoib_conn_set_state(conn, IPOIB_CONN_REQUESTED);
	return err;
}

static int ipoib_conn_confirm(struct ipoib_conn *conn)
{
	struct ipoib_private_data data = ipoib_conn_plain_data(conn->priv);
	int err;

	err = ipoib_rc_start(&conn->qp, conn->id, conn->psn, &conn->path, &conn->remote) ?:
	      ib_send_cm_rtu(conn->id, &data, sizeof(data));
	if (err)
		return err;

	ipoib_count(conn->priv, IPOIB_RC_CONNECTS);
	ipoib_conn_set_state(conn, IPOIB_CONN_ESTABLISHED);
	return 0;
}

/* Data may come before the RTU, so the QP is ready and filled before the REP leaves. */
static int ipoib_conn_reply(struct ipoib_conn *conn)
{
	struct ipoib_private_data data = ipoib_conn_make_offer(conn, conn->remote.extended);
	struct ib_cm_rep_param rep = {
		.starting_psn = conn->psn,
		.private_data = &data,
		.private_data_len = sizeof(data),
		.rnr_retry_count = IPOIB_RNR_ENDLESS,
		.srq = conn->priv->use_srq,
	};
	int err;

	err = ipoib_rc_create(&conn->qp, true) ?:
	      ipoib_rc_start(&conn->qp, conn->id, conn->psn, &conn->path, &conn->remote);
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
	return 0;
}

static int ipoib_conn_admit(struct ipoib_conn *conn)
{
	struct ipoib_cm *cm = conn->priv->cm;
	int err;

	mutex_lock(&cm->lock);
	err = cm->admit(conn);
	if (!err) {
		/* However long it has waited, it is not idle: others could evict it at once. */
		WRITE_ONCE(conn->qp.last_used, jiffies);
		ipoib_conn_set_seat(conn, IPOIB_SEAT_TAKEN);
	}
	mutex_unlock(&cm->lock);

	if (!err)
		return ipoib_conn_reply(conn);
	if (err == -EAGAIN)
		ipoib_run_at(&conn->work, jiffies + IPOIB_CONN_TICK);
	else
		ipoib_conn_end(conn, IPOIB_END_REFUSED);
	return 0;
}

static int ipoib_conn_advance(struct ipoib_conn *conn)
{
	int err = 0;

	if (conn->state == IPOIB_CONN_OPENING)
		err = ipoib_conn_request(conn);
	else if (conn->state == IPOIB_CONN_ADMITTING)
		err = ipoib_conn_admit(conn);
	else if (conn->state == IPOIB_CONN_REQUESTED &&
		 test_and_clear_bit(IPOIB_CONN_GOT_REP, &conn->events))
		err = ipoib_conn_confirm(conn);

	if (conn->state != IPOIB_CONN_REPLIED)
		return err;

	if (test_bit(IPOIB_CONN_GOT_RTU, &conn->events)) {
		ipoib_conn_set_state(conn, IPOIB_CONN_ESTABLISHED);
	} else {
		/* Data is as good as an RTU, which can be lost. */
		if (READ_ONCE(conn->qp.received))
			ib_cm_notify(conn->id, IB_EVENT_COMM_EST);
		ipoib_run_at(&conn->work, jiffies + IPOIB_RTU_CHECK);
	}
	return 0;
}

static void ipoib_conn_count_end(struct ipoib_conn *conn)
{
	struct ipoib_dev *priv = conn->priv;

	switch (conn->end) {
	case IPOIB_END_IDLE:
	case IPOIB_END_HALF_OPEN:
		ipoib_count(priv, IPOIB_RC_REAPED);
		break;
	case IPOIB_END_EVICTED:
		ipoib_count(priv, IPOIB_RC_EVICTED);
		break;
	case IPOIB_END_NO_SERVICE:
	case IPOIB_END_STALE:
	case IPOIB_END_REJECTED:
		ipoib_count(priv, IPOIB_RC_REJECTED);
		break;
	case IPOIB_END_QP_FAILED:
	case IPOIB_END_HUNG:
	case IPOIB_END_NO_ANSWER:
	case IPOIB_END_NO_RESOURCES:
		ipoib_count(priv, IPOIB_RC_FAILED);
		break;
	default:
		break;
	}
}

static void ipoib_conn_begin_close(struct ipoib_conn *conn)
{
	struct ipoib_cm *cm = conn->priv->cm;
	bool linger;

	/* The QP's event can overtake the completion that says why it failed. */
	if (conn->end == IPOIB_END_QP_FAILED && ipoib_sendq_busy(&conn->qp.sq))
		ipoib_channel_wait(conn->qp.ch, &conn->qp.sq.failed, jiffies + IPOIB_CONN_TICK);

	ipoib_conn_count_end(conn);
	if (conn->state == IPOIB_CONN_ADMITTING || conn->end == IPOIB_END_BAD_OFFER)
		ipoib_conn_reject(conn->priv, conn->id, conn->end);

	/* An opener finishes its sends first; an acceptor tells the sender to. */
	linger = !test_bit(IPOIB_CONN_STOP_LINGERING, &conn->events);
	if (conn->accepted)
		linger = linger && !ib_send_cm_dreq(conn->id, NULL, 0);
	else
		linger = linger && conn->state == IPOIB_CONN_ESTABLISHED;
	if (!linger)
		set_bit(IPOIB_CONN_STOP_LINGERING, &conn->events);

	mutex_lock(&cm->lock);
	if (conn->seat == IPOIB_SEAT_TAKEN)
		ipoib_conn_set_seat(conn, IPOIB_SEAT_LEAVING);
	mutex_unlock(&cm->lock);

	WRITE_ONCE(conn->closing_since, jiffies);
	ipoib_conn_set_state(conn, IPOIB_CONN_CLOSING);
}

static bool ipoib_conn_lingers(struct ipoib_conn *conn)
{
	unsigned long since = READ_ONCE(conn->closing_since);

	/* The peer objects to this QPN, so keep it from going to the next attempt. */
	if (conn->end == IPOIB_END_STALE && READ_ONCE(conn->priv->cm->running))
		return time_before(jiffies, since + IPOIB_STALE_LINGER);

	if (test_bit(IPOIB_CONN_STOP_LINGERING, &conn->events))
		return false;
	if (conn->accepted)
		return time_before(jiffies, since + IPOIB_RECEIVER_LINGER);

	/* Nothing tells when an unsignalled send is done, so it gets a tick. */
	return time_before(jiffies, since + (ipoib_sendq_busy(&conn->qp.sq) ? IPOIB_SENDER_LINGER :
									      IPOIB_CONN_TICK));
}

/*
 * The work item frees the connection that it belongs to, so first everything
 * that could kick it must go: the CM's callbacks with the ID, NAPI and senders
 * with the grace period in ipoib_qp_quiesce(), QP events and the progress timer
 * with the QP, and the reaper with the list. The owner has let go already.
 */
static void ipoib_conn_free(struct ipoib_conn *conn)
{
	struct ipoib_cm *cm = conn->priv->cm;

	if (conn->id)
		ib_destroy_cm_id(conn->id);
	ipoib_qp_quiesce(&conn->qp);
	ipoib_qp_destroy(&conn->qp);

	mutex_lock(&cm->lock);
	list_del(&conn->node);
	hash_del(&conn->by_gid);
	if (conn->accepted)
		cm->seats[conn->seat]--;
	mutex_unlock(&cm->lock);

	/* From here on the interface may be gone. */
	if (atomic_dec_and_test(&cm->on_channel[conn->qp.ch->index]))
		wake_up_var(cm);

	cancel_delayed_work(&conn->work);
	kfree(conn);
}

/* Returns whether there is an owner. */
static bool ipoib_conn_wake_owner(struct ipoib_conn *conn)
{
	bool owned;

	spin_lock_bh(&conn->owner_lock);
	owned = conn->owner;
	if (owned)
		ipoib_kick(conn->owner);
	spin_unlock_bh(&conn->owner_lock);
	return owned;
}

static void ipoib_conn_work(struct work_struct *work)
{
	struct ipoib_conn *conn = container_of(work, struct ipoib_conn, work.work);
	/* Writeback over NFS may be waiting for this very connection. */
	unsigned int noio = memalloc_noio_save();

	if (!READ_ONCE(conn->end) && ipoib_conn_advance(conn))
		ipoib_conn_end(conn, IPOIB_END_NO_RESOURCES);
	if (READ_ONCE(conn->end) && conn->state != IPOIB_CONN_CLOSING)
		ipoib_conn_begin_close(conn);

	if (!ipoib_conn_wake_owner(conn) && conn->state == IPOIB_CONN_CLOSING) {
		if (ipoib_conn_lingers(conn))
			ipoib_run_at(&conn->work, jiffies + IPOIB_CONN_TICK);
		else
			ipoib_conn_free(conn);
	}
	memalloc_noio_restore(noio);
}

static struct ipoib_conn *ipoib_conn_alloc(struct ipoib_dev *priv, const struct sa_path_rec *path)
{
	struct ipoib_conn *conn = kzalloc(sizeof(*conn), GFP_NOIO);

	if (!conn)
		return NULL;

	conn->priv = priv;
	conn->path = *path;
	conn->born = jiffies;
	/* Nothing else keeps a reused QPN from taking an old connection's packets. */
	conn->psn = get_random_u32() & IPOIB_PSN_MASK;
	spin_lock_init(&conn->owner_lock);
	INIT_DELAYED_WORK(&conn->work, ipoib_conn_work);
	return conn;
}

static void ipoib_conn_launch(struct ipoib_conn *conn, u32 spread)
{
	struct ipoib_dev *priv = conn->priv;
	struct ipoib_channel *ch = &priv->channels[spread % priv->nr_channels];

	lockdep_assert_held(&priv->cm->lock);

	ipoib_qp_init(&conn->qp, ch, &ipoib_conn_qp_ops);
	atomic_inc(&priv->cm->on_channel[ch->index]);
	list_add_tail(&conn->node, &priv->cm->conns);
	ipoib_kick(&conn->work);
}

/* Returns NULL if there is no memory, or the link is stopping. */
struct ipoib_conn *ipoib_conn_open(struct ipoib_dev *priv, const struct sa_path_rec *path,
				   u64 service_id, u8 lane, struct delayed_work *owner)
{
	struct ipoib_conn *conn = ipoib_conn_alloc(priv, path);

	if (!conn)
		return NULL;
	conn->state = IPOIB_CONN_OPENING;
	conn->service_id = service_id;
	conn->peer_qpn = service_id & IPOIB_QPN_MASK;
	conn->lane = lane;
	conn->owner = owner;

	mutex_lock(&priv->cm->lock);
	if (priv->cm->running) {
		ipoib_conn_launch(conn, lane);
	} else {
		kfree(conn);
		conn = NULL;
	}
	mutex_unlock(&priv->cm->lock);
	return conn;
}

/* Takes over the ID of a REQ, which then waits for admission. @hash is its GID's. */
int ipoib_conn_accept(struct ipoib_dev *priv, struct ib_cm_id *id, const struct sa_path_rec *path,
		      const struct ipoib_offer *remote, u32 hash)
{
	struct ipoib_conn *conn = ipoib_conn_alloc(priv, path);

	lockdep_assert_held(&priv->cm->lock);

	if (!conn)
		return -ENOMEM;
	conn->state = IPOIB_CONN_ADMITTING;
	conn->accepted = true;
	conn->remote = *remote;
	conn->peer_qpn = remote->qpn;
	conn->id = id;
	id->cm_handler = ipoib_conn_cm_event;
	id->context = conn;

	priv->cm->seats[IPOIB_SEAT_WAITING]++;
	hash_add(priv->cm->accepted, &conn->by_gid, hash);
	ipoib_conn_launch(conn, (hash + remote->qpn) / 2 + remote->lane);
	return 0;
}

/*
 * The owner's last word, once the connection has ended, its send queue is
 * closed, and only senders already under RCU can find it.
 */
void ipoib_conn_release(struct ipoib_conn *conn)
{
	spin_lock_bh(&conn->owner_lock);
	conn->owner = NULL;
	WRITE_ONCE(conn->closing_since, jiffies);
	ipoib_kick(&conn->work);
	spin_unlock_bh(&conn->owner_lock);
}
