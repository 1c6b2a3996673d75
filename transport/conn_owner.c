// SPDX-License-Identifier: GPL-2.0
/* What a peer does with a connection that it has opened: send, fence, doubt and release it. */

#include "transport/conn_state.h"
#include "transport/handover.h"

/*
 * A peer that we hear from gets this fraction of the usual time to acknowledge.
 * That is 1.6 s, and outlasts a late ACK time-out or two RNR waits of a Linux peer.
 */
#define IPOIB_HEARD_FRACTION	5
/* No peer restarts faster, so a connection used within this time is newer than the restart. */
#define IPOIB_SHORTEST_RESTART	(3 * HZ)

/* As ipoib_sendq_xmit(). */
struct ipoib_sendq *ipoib_conn_xmit(struct ipoib_conn *conn, struct sk_buff **packets, bool more)
{
	return ipoib_sendq_xmit(&conn->qp.sq, packets, (struct ipoib_dest){}, more);
}

/* An established connection queues its packets, and sends none until its owner runs this queue. */
struct ipoib_sendq *ipoib_conn_sendq(struct ipoib_conn *conn)
{
	return &conn->qp.sq;
}

/* The peer answers once it has delivered all that was queued before this call. */
void ipoib_conn_send_fence(struct ipoib_conn *conn)
{
	clear_bit(CONN_FENCE_ANSWERED, &conn->events);
	conn->fence_sent = true;
	conn->fence_end = READ_ONCE(conn->qp.sq.head) - 1;
	ipoib_sendq_fence(&conn->qp.sq);
}

bool ipoib_conn_fence_answered(const struct ipoib_conn *conn)
{
	return test_bit(CONN_FENCE_ANSWERED, &conn->events);
}

/*
 * Whether the peer has delivered all that a paused connection has posted. This sends the
 * fence that shows it, and the owner calls again when it is kicked or the ring has room.
 */
bool ipoib_conn_delivered(struct ipoib_conn *conn)
{
	struct ipoib_sendq *sq = &conn->qp.sq;

	if (conn->fence_sent && !READ_ONCE(sq->fence_wanted)) {
		/* One fence at a time, since an answer does not say which fence it is for. */
		if (!ipoib_conn_fence_answered(conn))
			return false;
		if (conn->fence_end == READ_ONCE(sq->head))
			return true;
	}
	clear_bit(CONN_FENCE_ANSWERED, &conn->events);
	conn->fence_sent = ipoib_sendq_fence_ring(sq);
	conn->fence_end = READ_ONCE(sq->head);
	return false;
}

/* Runs the send queue of a connection that senders have just begun to use in place of UD. */
void ipoib_conn_take_over(struct ipoib_conn *conn)
{
	conn->handover = ipoib_handover_start(&conn->qp.sq);
}

static void ipoib_conn_end_handover(struct ipoib_conn *conn)
{
	ipoib_handover_free(conn->handover);
	conn->handover = NULL;
}

/*
 * Pauses a connection that has ended. Returns whether packets that took another way now
 * would overtake those in its ring, and are better kept back for a moment.
 */
bool ipoib_conn_wind_down(struct ipoib_conn *conn)
{
	struct ipoib_sendq *sq = &conn->qp.sq;
	bool busy;

	ipoib_conn_end_handover(conn);
	busy = ipoib_sendq_wind_down(sq);
	if (test_bit(CONN_STOP_LINGERING, &conn->events) ||
	    ipoib_conn_ended(conn) == IPOIB_END_STALLED)
		return false;
	if (!conn->attr.automatic || !READ_ONCE(sq->bytes))
		return busy;

	/*
	 * An automatic connection often ends under traffic, and the peer's stack may lag
	 * behind its adapter. So wait for the answer to a fence.
	 */
	if (!conn->wind_down_until)
		conn->wind_down_until = (jiffies + IPOIB_SENDER_LINGER) | 1;
	return !READ_ONCE(sq->progress.stalls) && time_before(jiffies, conn->wind_down_until) &&
	       !ipoib_conn_delivered(conn);
}

/* Whether the peer has acknowledged nothing for another second. */
bool ipoib_conn_test_and_clear_stalled(struct ipoib_conn *conn)
{
	return test_and_clear_bit(CONN_STALLED, &conn->events);
}

/* Whether the peer has spoken, and has acknowledged nothing since. */
static bool ipoib_conn_in_doubt(const struct ipoib_conn *conn)
{
	return test_bit_acquire(CONN_HEARD, &conn->events) &&
	       READ_ONCE(conn->heard_tail) == READ_ONCE(conn->qp.sq.tail);
}

/*
 * The peer has sent ARP, ND or a REQ. That alone means nothing, but if it then
 * leaves our sends unacknowledged, it has restarted. The owner serializes calls.
 *
 * A quiet connection has nothing to put to that test, and silence at some later send
 * could be the fabric's. If the peer has @announced itself, the owner replaces the
 * connection.
 */
void ipoib_conn_heard_from_peer(struct ipoib_conn *conn, bool announced)
{
	/* An automatic connection gives up at its first stall anyway. */
	if (conn->attr.automatic)
		return;

	if (!ipoib_sendq_busy(&conn->qp.sq)) {
		/* An unused connection stays, or announcements could keep replacing it. */
		if (announced && READ_ONCE(conn->qp.sq.bytes) &&
		    ipoib_conn_idle_for(conn, IPOIB_SHORTEST_RESTART))
			ipoib_conn_end(conn, IPOIB_END_ANNOUNCED);
		return;
	}
	if (ipoib_conn_in_doubt(conn))
		return;

	WRITE_ONCE(conn->heard_at, jiffies);
	WRITE_ONCE(conn->heard_tail, READ_ONCE(conn->qp.sq.tail));
	/* Pairs with ipoib_conn_in_doubt(). */
	smp_mb__before_atomic();
	set_bit(CONN_HEARD, &conn->events);
	ipoib_conn_run_in(conn, IPOIB_STALL_TIME);
}

/* When the peer gave the sign of life that cast doubt on the connection, in jiffies. */
unsigned long ipoib_conn_heard_at(const struct ipoib_conn *conn)
{
	return READ_ONCE(conn->heard_at);
}

void ipoib_conn_check_doubt(struct ipoib_conn *conn)
{
	const struct ipoib_progress *progress = &conn->qp.sq.progress;
	u32 ticks = progress->max_stalls / IPOIB_HEARD_FRACTION;

	if (!ipoib_conn_in_doubt(conn) || !ipoib_sendq_busy(&conn->qp.sq))
		return;
	if (READ_ONCE(progress->stalls) >= ticks &&
	    time_after_eq(jiffies, READ_ONCE(conn->heard_at) + ticks * IPOIB_STALL_TIME))
		ipoib_conn_end(conn, IPOIB_END_FORGOTTEN);
	else
		ipoib_conn_run_in(conn, IPOIB_STALL_TIME);
}

/*
 * Lets an opened connection be freed. The owner has seen it end, has closed
 * its send queue, and has removed every pointer by which senders find it.
 */
void ipoib_conn_release(struct ipoib_conn *conn)
{
	ipoib_conn_end_handover(conn);
	spin_lock_bh(&conn->owner_lock);
	conn->owner = NULL;
	/* The last packets were posted only now, so their time to finish starts here. */
	WRITE_ONCE(conn->closing_since, jiffies);
	ipoib_conn_kick(conn);
	spin_unlock_bh(&conn->owner_lock);
}
