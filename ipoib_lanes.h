/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The connections that we opened to one peer: at most one for each TX queue,
 * its lane. A queue without a connection of its own borrows the home lane's.
 */
#ifndef IPOIB_LANES_H
#define IPOIB_LANES_H

#include "ipoib_conn.h"

/* Written only under the lock of its TX queue. */
struct ipoib_lane_load {
	unsigned long since;
	unsigned int bytes;
};

/* The peer's work item changes this, holding the peer's lock where senders can see it. */
struct ipoib_lanes {
	struct ipoib_conn __rcu *way[IPOIB_MAX_CHANNELS];	/* what senders use */

	struct ipoib_conn *conns[IPOIB_MAX_CHANNELS] ____cacheline_aligned_in_smp;
	unsigned int home;
	unsigned long in_use;		/* lanes whose connection takes packets */
	unsigned long fenced;		/* and of those, the ones still paused */
	unsigned long wanted;		/* senders set these bits */
	unsigned long fence_deadline;
	unsigned long open_after;
	struct ipoib_lane_load load[IPOIB_MAX_CHANNELS];
};

void ipoib_lanes_init(struct ipoib_lanes *lanes);
struct ipoib_conn *ipoib_lanes_choose(const struct ipoib_lanes *lanes, unsigned int queue);
void ipoib_lanes_publish(struct ipoib_lanes *lanes);
void ipoib_lanes_remove(struct ipoib_lanes *lanes, unsigned int lane, struct sk_buff_head *unsent);
bool ipoib_lanes_borrow(struct ipoib_lanes *lanes, unsigned int queue, unsigned int len);
void ipoib_lanes_spread(struct ipoib_lanes *lanes, spinlock_t *lock, struct delayed_work *owner);

#endif
