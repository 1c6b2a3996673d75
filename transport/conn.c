// SPDX-License-Identifier: GPL-2.0
/*
 * The life of a connection:
 *
 *	OPENING ---> REQUESTED --+
 *				 +--> ESTABLISHED --> CLOSING --> freed
 *	ADMITTING --> REPLIED ---+
 *
 * OPENING and ADMITTING are about to send the REQ and the REP. REPLIED receives already, while
 * it waits for the RTU. Any state leads to CLOSING once the connection has a reason to end.
 *
 * Only the connection's work item changes its state. Everyone else, the CM's and
 * the QP's callbacks included, records what happened and kicks the work item. So
 * the state machine needs no lock. In the end it hands the connection to a second
 * work item, which drains and frees it.
 *
 * Firmware may run one command at a time, in order of arrival. If a thousand
 * connections issued theirs together, a join would wait for them all. So a port's
 * workqueue runs only a few of the state machines at once, and the port's teardown
 * semaphore lets only a few draining connections issue commands.
 */

#include <linux/sched/mm.h>

#include "common/load.h"
#include "common/stats.h"
#include "common/trace.h"
#include "sa/path.h"
#include "transport/conn_state.h"
#include "transport/rc.h"

#define IPOIB_PSN_MASK		0xffffff

#define IPOIB_CONN_TICK		(HZ / 50)
/*
 * How long we keep the QP, and so its QPN, after the peer has rejected our REQ as stale.
 * This leaves time for the next attempt's REQ, and for the CM to repeat it if it is lost.
 */
#define IPOIB_STALE_LINGER	(4 * HZ)
#define IPOIB_RECEIVER_LINGER	(6 * HZ)

/* The states that each one may follow */
static const unsigned int ipoib_conn_may_follow[] = {
	[IPOIB_CONN_REQUESTED]	 = BIT(IPOIB_CONN_OPENING),
	[IPOIB_CONN_REPLIED]	 = BIT(IPOIB_CONN_ADMITTING),
	[IPOIB_CONN_ESTABLISHED] = BIT(IPOIB_CONN_REQUESTED) | BIT(IPOIB_CONN_REPLIED),
	[IPOIB_CONN_CLOSING]	 = U8_MAX & ~BIT(IPOIB_CONN_CLOSING),
};

BLOCKING_NOTIFIER_HEAD(ipoib_conn_chain);

#define END_ORDERLY	BIT(0)	/* packets that are in flight may still arrive */
#define END_LOCAL	BIT(1)	/* our own doing, which says nothing about the peer */
#define END_ERROR	BIT(2)

static const struct {
	const char *text;
	unsigned int flags;
} ipoib_ends[] = {
	[IPOIB_END_IDLE]	 = { "idle", END_ORDERLY },
	[IPOIB_END_ANNOUNCED]	 = { "replaced, as the peer may have restarted", END_ORDERLY },
	[IPOIB_END_EVICTED]	 = { "evicted to make room", END_ORDERLY },
	[IPOIB_END_OUTDATED]	 = { "its path or a setting changed", END_ORDERLY | END_LOCAL },
	[IPOIB_END_RESET]	 = { "reset by an admin", END_ORDERLY | END_LOCAL },
	[IPOIB_END_PEER_CLOSED]	 = { "closed by the peer", END_ORDERLY },
	[IPOIB_END_ABORTED]	 = { "its link, channel or LID is gone", END_LOCAL },
	[IPOIB_END_HALF_OPEN]	 = { "the handshake did not finish", END_ERROR },
	[IPOIB_END_NO_ANSWER]	 = { "the peer does not answer", END_ERROR },
	[IPOIB_END_NO_SERVICE]	 = { "the peer does not listen", END_ERROR },
	[IPOIB_END_STALE]	 = { "the peer knew an older connection", END_ERROR },
	[IPOIB_END_REJECTED]	 = { "rejected by the peer", END_ERROR },
	[IPOIB_END_BAD_OFFER]	 = { "the peer's private data makes no sense", END_ERROR },
	[IPOIB_END_NO_RESOURCES] = { "we have no queue pair or memory for it", END_ERROR },
	[IPOIB_END_QP_FAILED]	 = { "the queue pair failed", END_ERROR },
	[IPOIB_END_HUNG]	 = { "the peer takes no data", END_ERROR },
	[IPOIB_END_FORGOTTEN]	 = { "the peer is up, but has lost the connection", END_ERROR },
	[IPOIB_END_CALM]	 = { "no longer busy", END_ORDERLY },
	[IPOIB_END_TOO_FAR]	 = { "datagrams are faster at this distance", END_ORDERLY },
	[IPOIB_END_STALLED]	 = { "it stalled, so UD took over", END_ORDERLY | END_ERROR },
	[IPOIB_END_NO_BUFFERS]	 = { "replaced, as the peer ran out of buffers", END_ORDERLY },
};

/*
 * Whether @end has a local cause, which says nothing about the peer. A new connection may then
 * be opened at once.
 */
bool ipoib_end_is_local(enum ipoib_end end)
{
	return ipoib_ends[end].flags & END_LOCAL;
}

bool ipoib_end_is_error(enum ipoib_end end)
{
	return ipoib_ends[end].flags & END_ERROR;
}

/* Whether @end is an error, not counting a peer that refuses us or does not listen. */
bool ipoib_end_is_failure(enum ipoib_end end)
{
	return ipoib_end_is_error(end) && end != IPOIB_END_NO_SERVICE && end != IPOIB_END_REJECTED;
}

const struct ipoib_conn_attr *ipoib_conn_attr(const struct ipoib_conn *conn)
{
	return &conn->attr;
}

bool ipoib_conn_established(const struct ipoib_conn *conn)
{
	/* Pairs with ipoib_conn_set_state(), so that the caller sees attr.remote. */
	return smp_load_acquire(&conn->state) == IPOIB_CONN_ESTABLISHED;
}

/* Whether @conn is still in its handshake, has not ended, and has received no data. */
bool ipoib_conn_half_open(const struct ipoib_conn *conn)
{
	return !ipoib_conn_established(conn) && !ipoib_conn_ended(conn) &&
	       !READ_ONCE(conn->qp.received);
}

/* When the connection last sent or received, in jiffies. */
unsigned long ipoib_conn_last_used(const struct ipoib_conn *conn)
{
	enum ipoib_conn_state state = READ_ONCE(conn->state);

	/*
	 * In these states the work item has yet to set up the QP, which may take long if the
	 * firmware is busy. That wait must not count as idle time.
	 */
	if (state == IPOIB_CONN_OPENING || state == IPOIB_CONN_ADMITTING)
		return jiffies;
	return READ_ONCE(conn->qp.last_used);
}

/*
 * Returns the traffic that the connection has carried in its life, in the unit of struct
 * ipoib_load: KiB, plus one for each packet. The count wraps.
 */
u32 ipoib_conn_traffic(const struct ipoib_conn *conn)
{
	const struct ipoib_qp *qp = &conn->qp;

	if (conn->attr.accepted)
		return READ_ONCE(qp->rx_bytes) / IPOIB_PACKET_LOAD + READ_ONCE(qp->rx_packets);
	return READ_ONCE(qp->sq.bytes) / IPOIB_PACKET_LOAD + READ_ONCE(qp->sq.head) -
	       IPOIB_RING_START;
}

/*
 * Returns the part of ipoib_conn_traffic() that was sent as single packets, which are neither
 * GSO nor small enough to be copied. Datagrams would have carried these more cheaply; see
 * ipoib_promotion_count().
 */
u32 ipoib_conn_single_traffic(const struct ipoib_conn *conn)
{
	return READ_ONCE(conn->qp.sq.single_load) / IPOIB_PACKET_LOAD;
}

/* Whether @conn's receive queue holds buffers that other queues need. */
bool ipoib_conn_hoards_buffers(const struct ipoib_conn *conn)
{
	return ipoib_conn_established(conn) && ipoib_recvq_exceeds_part(conn->qp.rq);
}

/* Why the connection ends, or IPOIB_END_NONE. */
enum ipoib_end ipoib_conn_ended(const struct ipoib_conn *conn)
{
	return READ_ONCE(conn->end);
}

/* Returns why @conn ends, as text for an admin. The text is NULL if @conn has not ended. */
struct ipoib_reason ipoib_conn_end_reason(const struct ipoib_conn *conn)
{
	enum ib_wc_status status = READ_ONCE(conn->qp.status);
	enum ipoib_end end = ipoib_conn_ended(conn);
	const char *detail = NULL;

	if (end == IPOIB_END_REJECTED || end == IPOIB_END_NO_RESOURCES)
		detail = READ_ONCE(conn->detail);
	if (end == IPOIB_END_QP_FAILED && status) {
		detail = ib_wc_status_msg(status);
		if (status == IB_WC_RETRY_EXC_ERR)
			end = IPOIB_END_NO_ANSWER;
		else if (status == IB_WC_RNR_RETRY_EXC_ERR)
			end = IPOIB_END_HUNG;
	}
	return (struct ipoib_reason){ ipoib_ends[end].text, detail };
}

/* Adds the QPNs, flags and counters of @conn to @info, the report on its peer. */
void ipoib_conn_describe(const struct ipoib_conn *conn, struct ipoib_peer_info *info)
{
	ipoib_peer_info_add_qpns(info, conn->local_qpn, conn->remote_qpn);
	if (conn->attr.accepted)
		info->accepted++;
	else
		info->opened++;
	info->extended |= conn->attr.remote.extended;
	info->automatic |= conn->attr.automatic;
	info->tx_bytes += READ_ONCE(conn->qp.sq.bytes);
	info->rx_bytes += READ_ONCE(conn->qp.rx_bytes);
	info->backlog_bytes += READ_ONCE(conn->qp.sq.backlog.bytes);
	info->last_used = ipoib_later(info->last_used, ipoib_conn_last_used(conn));
}

bool ipoib_conn_follows_route(struct ipoib_conn *conn, struct sa_path_rec *path)
{
	return ipoib_path_same_route(&conn->attr.path, path);
}

void ipoib_conn_set_state(struct ipoib_conn *conn, enum ipoib_conn_state state)
{
	struct ipoib_conn_change change = {
		.netdev = conn->priv->netdev,
		.attr = &conn->attr,
		.state = state,
		.reason = ipoib_conn_end_reason(conn),
	};

	WARN_ON_ONCE(!(ipoib_conn_may_follow[state] & BIT(conn->state)));
	ipoib_trace(conn, change.netdev->name, &conn->attr.path.dgid, conn->psn,
		    conn->state, state, change.reason.what);
	/* Pairs with ipoib_conn_established(). */
	smp_store_release(&conn->state, state);
	blocking_notifier_call_chain(&ipoib_conn_chain, 0, &change);
}

/* Queues the work item of the peer that owns @conn. Returns false if @conn has no owner. */
static bool ipoib_conn_kick_owner(struct ipoib_conn *conn)
{
	bool owned;

	spin_lock_bh(&conn->owner_lock);
	owned = conn->owner;
	if (owned)
		ipoib_kick(conn->owner);
	spin_unlock_bh(&conn->owner_lock);
	return owned;
}

/**
 * ipoib_conn_end() - give a connection a reason to end
 * @conn: the connection
 * @why: the reason
 *
 * A later reason does not replace the first, but if it is not an orderly one,
 * it stops the connection from waiting for packets in flight.
 *
 * Context: Any.
 * Return: whether @why is the first reason.
 */
bool ipoib_conn_end(struct ipoib_conn *conn, enum ipoib_end why)
{
	bool first = cmpxchg(&conn->end, IPOIB_END_NONE, why) == IPOIB_END_NONE;
	/*
	 * An opener sends its DREQ only when its sends are done. So an acceptor that gets a
	 * DREQ has no more packets to wait for.
	 */
	bool sender_done = why == IPOIB_END_PEER_CLOSED && conn->attr.accepted;

	if (why == IPOIB_END_ABORTED)
		ipoib_conn_post_event(conn, CONN_ABORTED);
	if (!(ipoib_ends[why].flags & END_ORDERLY) || sender_done)
		ipoib_conn_post_event(conn, CONN_STOP_LINGERING);
	if (first)
		ipoib_conn_kick(conn);
	return first;
}

static void ipoib_conn_qp_event(struct ipoib_qp *qp, enum ipoib_qp_event event)
{
	struct ipoib_conn *conn = container_of(qp, struct ipoib_conn, qp);

	switch (event) {
	case IPOIB_QP_FAILED:
		/* See ipoib_conn_awaits_status(). */
		if (!ipoib_conn_end(conn, IPOIB_END_QP_FAILED) && READ_ONCE(qp->status))
			ipoib_conn_kick(conn);
		break;
	case IPOIB_QP_HUNG:
		ipoib_conn_end(conn, conn->attr.automatic ? IPOIB_END_STALLED : IPOIB_END_HUNG);
		break;
	case IPOIB_QP_TOO_FAR:
		ipoib_conn_end(conn, IPOIB_END_TOO_FAR);
		break;
	case IPOIB_QP_NO_BUFFERS:
		ipoib_conn_end(conn, IPOIB_END_NO_BUFFERS);
		break;
	case IPOIB_QP_EVICT:
		ipoib_conn_end(conn, IPOIB_END_EVICTED);
		break;
	case IPOIB_QP_STALLED:
		ipoib_conn_post_event(conn, CONN_STALLED);
		break;
	case IPOIB_QP_FENCE:
		/*
		 * The opener holds packets back until its fence is answered. So act here and
		 * not in conn->work, which may be queued behind the handshakes of other
		 * connections.
		 */
		if (conn->attr.accepted)
			ipoib_sendq_answer_fence(&qp->sq);
		else if (!test_and_set_bit(CONN_FENCE_ANSWERED, &conn->events))
			ipoib_conn_kick_owner(conn);
		break;
	}
}

static const struct ipoib_qp_ops ipoib_conn_qp_ops = {
	.event = ipoib_conn_qp_event,
};

/*
 * Takes the next step in @conn's handshake, if the CM message that it needs has arrived. Once
 * @conn is established, checks whether the peer has lost it. Ends @conn if a step fails.
 */
static void ipoib_conn_advance(struct ipoib_conn *conn)
{
	int err = 0;

	switch (conn->state) {
	case IPOIB_CONN_OPENING:
		err = ipoib_conn_send_req(conn);
		break;
	case IPOIB_CONN_REQUESTED:
		if (test_bit_acquire(CONN_GOT_REP, &conn->events))
			err = ipoib_conn_send_rtu(conn);
		break;
	case IPOIB_CONN_ADMITTING:
		err = ipoib_conn_send_rep(conn);
		break;
	case IPOIB_CONN_REPLIED:
		ipoib_conn_await_rtu(conn);
		break;
	case IPOIB_CONN_ESTABLISHED:
		ipoib_conn_check_doubt(conn);
		break;
	case IPOIB_CONN_CLOSING:
		break;
	}
	if (err)
		ipoib_conn_end(conn, IPOIB_END_NO_RESOURCES);
}

static void ipoib_conn_count_end(struct ipoib_conn *conn)
{
	struct ipoib_dev *priv = conn->priv;

	/* Hosts with another driver always reject this service, so that is not counted. */
	if (conn->attr.service == IPOIB_SERVICE_UNFLAGGED && conn->end == IPOIB_END_NO_SERVICE)
		return;
	/* Nor is it counted when an automatic connection is refused or evicted. */
	if (conn->attr.automatic && !ipoib_end_is_failure(conn->end))
		return;

	switch (conn->end) {
	case IPOIB_END_IDLE:
	case IPOIB_END_HALF_OPEN:
		ipoib_count(priv, IPOIB_RC_REAPED);
		break;
	case IPOIB_END_EVICTED:
		ipoib_count(priv, IPOIB_RC_EVICTED);
		break;
	case IPOIB_END_NO_BUFFERS:
		ipoib_count(priv, IPOIB_RC_PACED);
		break;
	case IPOIB_END_NO_SERVICE:
	case IPOIB_END_STALE:
	case IPOIB_END_REJECTED:
		ipoib_count(priv, IPOIB_RC_REJECTED);
		break;
	case IPOIB_END_QP_FAILED:
	case IPOIB_END_HUNG:
	case IPOIB_END_FORGOTTEN:
	case IPOIB_END_NO_ANSWER:
	case IPOIB_END_NO_RESOURCES:
	case IPOIB_END_STALLED:
		ipoib_count(priv, IPOIB_RC_FAILED);
		break;
	default:
		break;
	}
}

/*
 * The QP's error event can arrive before the failed send's completion, whose status tells the
 * admin what went wrong. So closing waits for that completion, for up to IPOIB_CONN_TICK.
 * Returns true while it must wait; the work item will then run again.
 */
static bool ipoib_conn_awaits_status(struct ipoib_conn *conn)
{
	if (conn->end != IPOIB_END_QP_FAILED || !ipoib_sendq_busy(&conn->qp.sq) ||
	    completion_done(&conn->qp.sq.failed))
		return false;

	if (!conn->awaited_status) {
		conn->awaited_status = true;
		WRITE_ONCE(conn->closing_since, jiffies);
		ipoib_channel_poll_now(conn->qp.ch);
	}
	if (jiffies - READ_ONCE(conn->closing_since) >= IPOIB_CONN_TICK)
		return false;
	ipoib_conn_run_in(conn, IPOIB_CONN_TICK);
	return true;
}

static void ipoib_conn_begin_close(struct ipoib_conn *conn)
{
	u8 flags = conn->end == IPOIB_END_STALLED ? IPOIB_DREQ_STALLED : 0;
	bool linger;

	ipoib_conn_count_end(conn);
	if (conn->state == IPOIB_CONN_ADMITTING || conn->end == IPOIB_END_BAD_OFFER)
		ipoib_conn_reject_req(conn->priv, conn->id, &conn->attr,
				      conn->end == IPOIB_END_BAD_OFFER);

	/*
	 * An orderly end loses no packet. An opener lingers to finish its sends.
	 * An acceptor sends a DREQ, and lingers to receive until the peer stops.
	 */
	if (test_bit(CONN_STOP_LINGERING, &conn->events))
		linger = false;
	else if (conn->attr.accepted)
		linger = !ib_send_cm_dreq(conn->id, &flags, sizeof(flags));
	else
		linger = conn->state == IPOIB_CONN_ESTABLISHED;
	if (!linger)
		set_bit(CONN_STOP_LINGERING, &conn->events);

	conn->ops->closing(conn->context);
	WRITE_ONCE(conn->closing_since, jiffies);
	ipoib_conn_set_state(conn, IPOIB_CONN_CLOSING);
}

/* Returns how long a closing connection keeps its QP, in jiffies from conn->closing_since. */
static unsigned long ipoib_conn_linger_time(struct ipoib_conn *conn)
{
	/*
	 * The peer still has an old connection from this QPN. HCAs reuse the
	 * lowest free number, so the next attempt would get the same QPN and the
	 * same REJ if we freed it now.
	 */
	if (conn->end == IPOIB_END_STALE && !test_bit(CONN_ABORTED, &conn->events))
		return IPOIB_STALE_LINGER;

	if (test_bit(CONN_STOP_LINGERING, &conn->events))
		return 0;
	if (conn->attr.accepted)
		return IPOIB_RECEIVER_LINGER;
	if (ipoib_sendq_busy(&conn->qp.sq))
		return IPOIB_SENDER_LINGER;
	/* The last sends may be unsignalled and so never report their end. Allow them a tick. */
	return IPOIB_CONN_TICK;
}

/*
 * Halts, drains and destroys @conn's QP. port->teardown limits how many connections issue
 * firmware commands at once. The drain can take seconds and issues no command, so it runs
 * without that semaphore.
 */
static void ipoib_conn_destroy_qp(struct ipoib_conn *conn)
{
	struct semaphore *teardown = &conn->priv->port->teardown;

	if (conn->qp.ready) {
		down(teardown);
		ipoib_rc_halt(&conn->qp);
		up(teardown);
	}
	ipoib_qp_quiesce(&conn->qp);

	down(teardown);
	ipoib_qp_destroy(&conn->qp);
	up(teardown);
}

/*
 * Destroys the connection's CM ID and QP, and frees the connection. That is safe only when
 * nothing can queue conn->work again, so each source is cut off, in this order:
 *
 * - The owner has released the connection already.
 * - Destroying the CM ID waits for its callbacks.
 * - ipoib_qp_quiesce() ends with a grace period, after which neither NAPI nor a
 *   sender can hold a pointer to the QP.
 * - Destroying the QP stops its events and its progress timer.
 * - ->destroyed() takes the connection out of the table, where the reaper and
 *   admins find it.
 *
 * Any of them may have queued the work item once more, so the work item is cancelled
 * last.
 */
static void ipoib_conn_drain_work(struct work_struct *work)
{
	struct ipoib_conn *conn = container_of(work, struct ipoib_conn, drain_work);
	unsigned int noio = memalloc_noio_save();

	if (conn->id)
		ib_destroy_cm_id(conn->id);
	ipoib_conn_destroy_qp(conn);
	/* Link-down waits only for this call, so the interface may be gone after it. */
	conn->ops->destroyed(conn->context);
	cancel_delayed_work_sync(&conn->work);
	kfree(conn);
	memalloc_noio_restore(noio);
}

/*
 * Queues conn->drain_work if @conn's linger time has passed, or else schedules another check.
 * @conn must be closing, and have no owner.
 */
static void ipoib_conn_linger(struct ipoib_conn *conn)
{
	long left = READ_ONCE(conn->closing_since) + ipoib_conn_linger_time(conn) - jiffies;

	if (left <= 0) {
		conn->draining = true;
		queue_work(conn->priv->port->drain_wq, &conn->drain_work);
	} else if (ipoib_sendq_busy(&conn->qp.sq)) {
		/* Nothing kicks this work item when the sends complete, so poll for that. */
		ipoib_conn_run_in(conn, IPOIB_CONN_TICK);
	} else {
		ipoib_conn_run_in(conn, left);
	}
}

static void ipoib_conn_work(struct work_struct *work)
{
	struct ipoib_conn *conn = container_of(work, struct ipoib_conn, work.work);
	unsigned int noio;

	if (conn->draining)
		return;

	/* Memory reclaim may be waiting for this very connection, to write to NFS. */
	noio = memalloc_noio_save();
	if (!ipoib_conn_ended(conn))
		ipoib_conn_advance(conn);
	if (ipoib_conn_ended(conn) && conn->state != IPOIB_CONN_CLOSING &&
	    !ipoib_conn_awaits_status(conn))
		ipoib_conn_begin_close(conn);
	memalloc_noio_restore(noio);

	if (conn->state == IPOIB_CONN_ESTABLISHED && !ipoib_conn_ended(conn))
		ipoib_conn_kick_owner(conn);
	else if (conn->state == IPOIB_CONN_CLOSING && !ipoib_conn_kick_owner(conn))
		ipoib_conn_linger(conn);
}

/**
 * ipoib_conn_create() - allocate a connection
 * @priv: the interface
 * @attr: the attributes to copy; the copy gets the remote LID from the path, and the time
 * @ring_budget: what the growth of its receive ring is charged to, if it has one
 * @ops: callbacks
 * @context: their argument
 *
 * The caller goes on with ipoib_conn_open() or ipoib_conn_accept().
 *
 * Return: the connection, or NULL.
 */
struct ipoib_conn *ipoib_conn_create(struct ipoib_dev *priv, const struct ipoib_conn_attr *attr,
				     struct ipoib_budget *ring_budget,
				     const struct ipoib_conn_ops *ops, void *context)
{
	struct ipoib_conn *conn = kzalloc(sizeof(*conn), GFP_NOIO);

	if (!conn)
		return NULL;

	conn->priv = priv;
	conn->ops = ops;
	conn->context = context;
	conn->attr = *attr;
	conn->attr.lid = ntohl(sa_path_get_dlid(&conn->attr.path));
	conn->attr.created = jiffies;
	conn->state = attr->accepted ? IPOIB_CONN_ADMITTING : IPOIB_CONN_OPENING;
	/* QPNs are reused, and only the PSN keeps out the packets of an earlier connection. */
	conn->psn = get_random_u32() & IPOIB_PSN_MASK;
	spin_lock_init(&conn->owner_lock);
	INIT_DELAYED_WORK(&conn->work, ipoib_conn_work);
	INIT_WORK(&conn->drain_work, ipoib_conn_drain_work);
	ipoib_qp_init(&conn->qp, &priv->channels[attr->channel], &ipoib_conn_qp_ops);
	conn->qp.ring_budget = ring_budget;
	conn->qp.sq.progress.optional = attr->automatic && !attr->accepted;
	return conn;
}

/* Starts the handshake. @owner is the work item to kick when @conn needs its owner to act. */
void ipoib_conn_open(struct ipoib_conn *conn, struct delayed_work *owner)
{
	conn->owner = owner;
	ipoib_conn_kick(conn);
}
