// SPDX-License-Identifier: GPL-2.0
/*
 * When a peer's traffic moves from datagrams to a connection, the first RC packets could
 * overtake the last datagrams. A fence cannot prevent that, since the driver at the other end
 * may never see those datagrams: its provider hands them straight to the stack, on whichever
 * CPU their flow hashes to. So the new connection only queues packets until our earlier
 * datagrams have left the adapter, and the peer has had time to deliver them.
 *
 * The link is idle from then until the connection starts, and TCP takes a gap of 2 ms in the
 * ACKs for a loss. A work item could run too late for that, so an hrtimer does the polling.
 */

#include "queue/txq.h"
#include "transport/datagram.h"
#include "transport/handover.h"

#define IPOIB_HANDOVER_POLL_NS	(50 * NSEC_PER_USEC)
/*
 * The time that the peer gets to deliver our last datagrams. It is about twice the longest
 * delay that mlx5's adaptive moderation adds to a receive interrupt (256 us).
 */
#define IPOIB_DELIVERY_NS	(500 * NSEC_PER_USEC)
/*
 * A ring that hangs or is replaced never sends what we wait for. A ring on a congested
 * fabric does, and a switch there may hold a packet for a second.
 */
#define IPOIB_HANDOVER_TIMEOUT	HZ

enum handover_state {
	HANDOVER_QUEUED,	/* datagrams wait in the driver */
	HANDOVER_POSTED,	/* they wait in the adapter */
	HANDOVER_SENT,
};

struct ipoib_handover {
	struct ipoib_dev *priv;
	struct ipoib_sendq *sq;
	struct hrtimer timer;
	enum handover_state state;
	unsigned long deadline;
	unsigned int rings;
	u32 ends[];			/* what each ring's progress.sent must reach */
};

/*
 * Returns whether the adapter has sent all datagrams that were queued before the handover.
 * Once they have all reached its rings, this records in handover->ends how far each ring must
 * get.
 */
static bool ipoib_handover_advance(struct ipoib_handover *handover)
{
	struct ipoib_dev *priv = handover->priv;
	unsigned int i;

	if (handover->state == HANDOVER_QUEUED) {
		for (i = 0; i < handover->rings; i++)
			if (ipoib_datagram_progress(priv, i).waiting)
				return false;
		for (i = 0; i < handover->rings; i++)
			handover->ends[i] = ipoib_datagram_progress(priv, i).posted;
		handover->state = HANDOVER_POSTED;
	}
	for (i = 0; i < handover->rings; i++)
		if (ipoib_ring_after(handover->ends[i], ipoib_datagram_progress(priv, i).sent))
			return false;
	return true;
}

/*
 * Moves @handover to HANDOVER_SENT if the earlier datagrams have left the adapter, or if the
 * deadline has passed. Returns the delay until the timer's next tick, in nanoseconds.
 */
static u64 ipoib_handover_step(struct ipoib_handover *handover)
{
	if (!ipoib_handover_advance(handover) && time_before(jiffies, handover->deadline))
		return IPOIB_HANDOVER_POLL_NS;
	handover->state = HANDOVER_SENT;
	return IPOIB_DELIVERY_NS;
}

static enum hrtimer_restart ipoib_handover_tick(struct hrtimer *timer)
{
	struct ipoib_handover *handover = container_of(timer, struct ipoib_handover, timer);

	if (handover->state == HANDOVER_SENT) {
		ipoib_sendq_run(handover->sq);
		return HRTIMER_NORESTART;
	}
	hrtimer_forward_now(timer, ipoib_handover_step(handover));
	return HRTIMER_RESTART;
}

/*
 * Runs @sq, which is paused, once our earlier datagrams should have been delivered.
 * Senders must already use @sq in place of datagrams. The caller must pass the result to
 * ipoib_handover_free() before it pauses @sq again or frees it.
 */
struct ipoib_handover *ipoib_handover_start(struct ipoib_sendq *sq)
{
	struct ipoib_dev *priv = ipoib_sendq_qp(sq)->ch->priv;
	unsigned int rings = ipoib_datagram_rings(priv);
	struct ipoib_handover *handover;

	handover = kzalloc(struct_size(handover, ends, rings), GFP_NOWAIT | __GFP_NOWARN);
	if (!handover) {
		ipoib_sendq_run(sq);
		return NULL;
	}
	handover->priv = priv;
	handover->sq = sq;
	handover->rings = rings;
	handover->deadline = jiffies + IPOIB_HANDOVER_TIMEOUT;

	ipoib_wait_for_senders(priv);
	ipoib_datagram_mark(priv);
	hrtimer_setup(&handover->timer, ipoib_handover_tick, CLOCK_MONOTONIC,
		      HRTIMER_MODE_REL_SOFT);
	hrtimer_start(&handover->timer, ipoib_handover_step(handover), HRTIMER_MODE_REL_SOFT);
	return handover;
}

void ipoib_handover_free(struct ipoib_handover *handover)
{
	if (handover)
		hrtimer_cancel(&handover->timer);
	kfree(handover);
}
