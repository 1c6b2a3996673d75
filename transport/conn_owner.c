// SPDX-License-Identifier: GPL-2.0
/*
 * The calls for a connection's owner, which is the struct ipoib_peer that opened it. The owner
 * sends packets and fences, tests whether the remote host has restarted and so lost the
 * connection, and releases the connection in the end.
 */

#include "transport/conn_state.h"
#include "transport/handover.h"

/*
 * A peer that sends us ARP, ND or a REQ is up, so it gets only a fifth of the usual time
 * (progress.max_stalls, normally 8 s) to acknowledge our sends. The resulting 1.6 s still
 * outlasts one ACK time-out of our HCA, even if that fires late, or two of the 655 ms RNR waits
 * that the in-tree driver asks for.
 */
#define IPOIB_HEARD_FRACTION	5
/*
 * No host restarts in less time than this. So if a peer announces itself, a connection that was
 * used within this time is taken to be newer than the peer's restart, and is kept.
 */
#define IPOIB_SHORTEST_RESTART	(3 * HZ)

/*
 * Returns @conn's send queue. When @conn becomes established, the queue is paused: it accepts
 * packets, but posts none until the owner starts it with ipoib_sendq_run().
 */
struct ipoib_sendq *ipoib_conn_sendq(struct ipoib_conn *conn)
{
	return &conn->qp.sq;
}

/*
 * Sends a fence on @conn. The peer answers it once it has delivered every packet that was
 * queued on @conn before this call; see ipoib_conn_fence_answered().
 */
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
 * Returns whether the peer has given its stack every packet that @conn has posted. @conn's
 * send queue must be paused. Only the answer to a fence behind those packets proves delivery,
 * so this sends such a fence if needed.
 *
 * If the result is false, the owner must call again when its work item is kicked. If the ring
 * was too full for the fence, it must call again when there is room.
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

/*
 * Starts @conn's paused send queue after a delay, so that its packets do not overtake our
 * earlier datagrams. Senders must already use @conn in place of UD.
 */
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
 * Pauses the send queue of a connection that has ended. Returns true while packets in its ring
 * are still on their way. The owner should then wait before it sends later packets by UD or on
 * another connection, where they could overtake those in the ring.
 */
bool ipoib_conn_wind_down(struct ipoib_conn *conn)
{
	bool lingers = !test_bit(CONN_STOP_LINGERING, &conn->events);
	enum ipoib_end end = ipoib_conn_ended(conn);
	struct ipoib_sendq *sq = &conn->qp.sq;
	bool busy;

	ipoib_conn_end_handover(conn);
	/* A peer that is short of buffers makes the ring stall, but will take all of it. */
	busy = ipoib_sendq_wind_down(sq, lingers && end == IPOIB_END_NO_BUFFERS);
	if (!lingers || end == IPOIB_END_STALLED)
		return false;
	if (!conn->attr.automatic || !READ_ONCE(sq->bytes))
		return busy;

	/*
	 * An automatic connection often ends while traffic flows. A completion shows only that
	 * the peer's adapter has a packet, so a later datagram could still reach the peer's
	 * stack first. So wait for the answer to a fence, unless the sends stall or time runs
	 * out.
	 */
	if (!conn->wind_down_until)
		conn->wind_down_until = (jiffies + IPOIB_SENDER_LINGER) | 1;
	return !READ_ONCE(sq->progress.stalls) && time_before(jiffies, conn->wind_down_until) &&
	       !ipoib_conn_delivered(conn);
}

/*
 * Returns whether the send queue has reported a stall since the last call. It reports one for
 * each second in which the peer acknowledges nothing.
 */
bool ipoib_conn_test_and_clear_stalled(struct ipoib_conn *conn)
{
	return test_and_clear_bit(CONN_STALLED, &conn->events);
}

/* Whether the peer has sent ARP, ND or a REQ, and has acknowledged no send since then. */
static bool ipoib_conn_in_doubt(const struct ipoib_conn *conn)
{
	return test_bit_acquire(CONN_HEARD, &conn->events) &&
	       READ_ONCE(conn->heard_tail) == READ_ONCE(conn->qp.sq.tail);
}

/*
 * Called when the peer has sent ARP, ND or a REQ, so it is up and reachable. If it still
 * leaves our outstanding sends unacknowledged, it must have restarted and lost @conn;
 * ipoib_conn_check_doubt() watches for that. The owner serializes calls.
 *
 * @announced means that the peer sent gratuitous ARP or ND, as a host does after a restart.
 * That matters if @conn has no send outstanding, and so cannot be tested now. A missing ACK
 * for a much later send could be the fabric's fault. So we end such an idle connection if
 * @announced is set, and the owner replaces it.
 */
void ipoib_conn_heard_from_peer(struct ipoib_conn *conn, bool announced)
{
	/* An automatic connection gives up at its first stall anyway. */
	if (conn->attr.automatic)
		return;

	if (!ipoib_sendq_busy(&conn->qp.sq)) {
		/*
		 * Keep a connection that has never sent a packet. Otherwise each further
		 * announcement could end the replacement as well.
		 */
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

/*
 * Returns the time, in jiffies, that ipoib_conn_heard_from_peer() last recorded: when the peer
 * sent ARP, ND or a REQ while @conn had unacknowledged sends.
 */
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
	/*
	 * Closing the send queue may have posted the last packets only just now. Restart the
	 * linger time, so that they have all of it to complete.
	 */
	WRITE_ONCE(conn->closing_since, jiffies);
	ipoib_conn_kick(conn);
	spin_unlock_bh(&conn->owner_lock);
}
