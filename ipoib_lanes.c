// SPDX-License-Identifier: GPL-2.0
/*
 * Gives a busy TX queue its own connection to an extended peer. Nothing orders
 * two QPs, so the new one stays paused until the peer has answered a fence on
 * the one that the queue's flows are leaving.
 */

#include "ipoib_lanes.h"

/* A queue earns a connection with this much in a second. Packets weigh as well. */
#define IPOIB_LANE_BYTES	SZ_512K
#define IPOIB_PACKET_WEIGHT	256

#define IPOIB_LANE_RETRY	(10 * HZ)
#define IPOIB_FENCE_TIMEOUT	(5 * HZ)

void ipoib_lanes_init(struct ipoib_lanes *lanes)
{
	lanes->open_after = jiffies;
}

/* NULL if no lane is in use. */
struct ipoib_conn *ipoib_lanes_choose(const struct ipoib_lanes *lanes, unsigned int queue)
{
	if (!lanes->in_use)
		return NULL;
	return lanes->conns[lanes->in_use & BIT(queue) ? queue : lanes->home];
}

void ipoib_lanes_publish(struct ipoib_lanes *lanes)
{
	unsigned int i;

	for (i = 0; i < IPOIB_MAX_CHANNELS; i++)
		rcu_assign_pointer(lanes->way[i], ipoib_lanes_choose(lanes, i));
}

static void ipoib_lanes_lift_fence(struct ipoib_lanes *lanes)
{
	unsigned int i;

	for_each_set_bit(i, &lanes->fenced, IPOIB_MAX_CHANNELS)
		ipoib_sendq_run(&lanes->conns[i]->qp.sq);
	lanes->fenced = 0;
}

/*
 * Closes a lane to senders, who turn to the peer's lock. The caller passes on
 * what is @unsent, publishes, and only then releases the connection.
 */
void ipoib_lanes_remove(struct ipoib_lanes *lanes, unsigned int lane, struct sk_buff_head *unsent)
{
	struct ipoib_conn *conn = lanes->conns[lane];

	ipoib_sendq_close(&conn->qp.sq, unsent);
	lanes->conns[lane] = NULL;
	lanes->in_use &= ~BIT(lane);
	lanes->fenced &= ~BIT(lane);

	if (lane != lanes->home) {
		if (conn->end != IPOIB_END_IDLE && !ipoib_conn_ended_by_us(conn))
			lanes->open_after = jiffies + ipoib_jitter(IPOIB_LANE_RETRY);
	} else if (lanes->in_use) {
		ipoib_lanes_lift_fence(lanes);
		lanes->home = __ffs(lanes->in_use);
	}
}

/* Notes a packet on a borrowed connection. Returns true if the owner must act. */
bool ipoib_lanes_borrow(struct ipoib_lanes *lanes, unsigned int queue, unsigned int len)
{
	struct ipoib_lane_load *load = &lanes->load[queue];

	if (jiffies - load->since > HZ) {
		load->since = jiffies;
		load->bytes = 0;
	}
	if (load->bytes >= IPOIB_LANE_BYTES)
		return false;

	load->bytes += len + IPOIB_PACKET_WEIGHT;
	return load->bytes >= IPOIB_LANE_BYTES && !test_and_set_bit(queue, &lanes->wanted);
}

static void ipoib_lanes_open_wanted(struct ipoib_lanes *lanes, struct delayed_work *owner)
{
	struct ipoib_conn *home = lanes->conns[lanes->home];
	unsigned long wanted = xchg(&lanes->wanted, 0);
	unsigned int i;

	if (time_in_range_open(jiffies, lanes->open_after - IPOIB_LANE_RETRY, lanes->open_after))
		return;

	for_each_set_bit(i, &wanted, IPOIB_MAX_CHANNELS)
		if (!lanes->conns[i])
			lanes->conns[i] = ipoib_conn_open(home->priv, &home->path,
							  home->service_id, i, owner);
}

static void ipoib_lanes_move_flows(struct ipoib_lanes *lanes, spinlock_t *lock)
{
	struct ipoib_conn *home = lanes->conns[lanes->home];
	struct netdev_queue *txq;
	unsigned int i;

	for (i = 0; i < IPOIB_MAX_CHANNELS; i++) {
		if (!lanes->conns[i] || lanes->in_use & BIT(i) ||
		    !ipoib_conn_established(lanes->conns[i]))
			continue;

		/* With the queue's lock held, none of its packets is on its way home. */
		txq = netdev_get_tx_queue(home->priv->netdev, i);
		__netif_tx_lock_bh(txq);
		spin_lock(lock);
		lanes->in_use |= BIT(i);
		lanes->fenced |= BIT(i);
		ipoib_lanes_publish(lanes);
		spin_unlock(lock);
		__netif_tx_unlock_bh(txq);
	}
	if (!lanes->fenced)
		return;

	lanes->fence_deadline = jiffies + IPOIB_FENCE_TIMEOUT;
	clear_bit(IPOIB_CONN_FENCE_ANSWERED, &home->events);
	ipoib_sendq_fence(&home->qp.sq);
}

/* While the home lane is in use. @lock is the peer's, and @owner its work item. */
void ipoib_lanes_spread(struct ipoib_lanes *lanes, spinlock_t *lock, struct delayed_work *owner)
{
	struct ipoib_conn *home = lanes->conns[lanes->home];
	unsigned int i;

	ipoib_lanes_open_wanted(lanes, owner);

	if (test_bit(IPOIB_CONN_FENCE_ANSWERED, &home->events) ||
	    time_after_eq(jiffies, lanes->fence_deadline))
		ipoib_lanes_lift_fence(lanes);
	if (!lanes->fenced)
		ipoib_lanes_move_flows(lanes, lock);

	for_each_set_bit(i, &lanes->fenced, IPOIB_MAX_CHANNELS)
		ipoib_sendq_share_stall(&lanes->conns[i]->qp.sq, &home->qp.sq);
	if (lanes->fenced)
		ipoib_run_at(owner, jiffies + IPOIB_ORPHAN_DELAY / 4);
}
