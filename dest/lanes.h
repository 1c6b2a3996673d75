/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The connections that we opened to one peer. There is at most one for each TX queue, and
 * we call it that queue's lane; it has nothing to do with InfiniBand's virtual lanes. The
 * first is the home lane, which all other queues share until they get their own.
 *
 * On an interface with a provider, lanes do not follow the TX queues. There "queue" means
 * all the flows for which ipoib_lane_of() returns the same number.
 */
#ifndef IPOIB_LANES_H
#define IPOIB_LANES_H

#include "transport/conn.h"

/*
 * Counts the bytes that a TX queue sends while it shares the peer's home lane. The count began
 * at @since, and restarts after a second. Senders update it without a lock, so it may be too low.
 */
struct ipoib_lane_load {
	unsigned long since;
	unsigned long bytes;
	unsigned long before;	/* in the second before that */
};

/**
 * struct ipoib_lanes - a peer's connections
 * @count: how many there can be, and so the length of each array
 * @by_queue: the send queue that each TX queue uses, for lockless senders
 * @sharing: the queues that send on the home lane and could have their own
 * @busy_bytes: what a queue in @sharing must send in a second to earn its own lane
 * @conns: each lane's connection, from its opening until it is released
 * @home: the home lane
 * @claimed: it is too late for ipoib_lanes_claim_home(): that was called, or lanes were added
 * @in_use: the lanes that take packets
 * @fenced: the lanes in @in_use that only queue packets until the fence is answered
 * @wanted: the lanes that senders have asked for
 * @fence_deadline: when to stop waiting for the answer to the fence
 * @open_after: after a lane has failed, none is opened until then
 * @load: what each queue in @sharing has recently sent
 *
 * Senders write @wanted and @load, and also @home while there is no connection. Only the
 * peer's work item writes the rest, and it changes @in_use under the peer's lock.
 */
struct ipoib_lanes {
	unsigned int count;
	struct ipoib_sendq __rcu **by_queue;
	unsigned long sharing;
	unsigned int busy_bytes;

	struct ipoib_conn **conns;
	unsigned int home;
	bool claimed;
	unsigned long in_use;
	unsigned long fenced;
	unsigned long wanted;
	unsigned long fence_deadline;
	unsigned long open_after;
	struct ipoib_lane_load *load;
};

size_t ipoib_lanes_room(unsigned int count);
void ipoib_lanes_init(struct ipoib_lanes *lanes, unsigned int count, void *room);

/* Under the peer's lock */
struct ipoib_sendq *ipoib_lanes_choose(const struct ipoib_lanes *lanes, unsigned int queue);
void ipoib_lanes_publish(struct ipoib_lanes *lanes);
void ipoib_lanes_use_home(struct ipoib_lanes *lanes);
void ipoib_lanes_use_fenced(struct ipoib_lanes *lanes, unsigned long ready);
void ipoib_lanes_claim_home(struct ipoib_lanes *lanes, unsigned int queue);
void ipoib_lanes_use_none(struct ipoib_lanes *lanes);
void ipoib_lanes_remove(struct ipoib_lanes *lanes, unsigned int lane, struct sk_buff_head *unsent);

/* From the peer's work item, while the home lane is in use */
unsigned long ipoib_lanes_take_wanted(struct ipoib_lanes *lanes);
u32 ipoib_lanes_expected_load(const struct ipoib_lanes *lanes, unsigned int queue);
unsigned long ipoib_lanes_ready(const struct ipoib_lanes *lanes);
void ipoib_lanes_send_fence(struct ipoib_lanes *lanes);
bool ipoib_lanes_check_fence(struct ipoib_lanes *lanes);

bool ipoib_lanes_add_load(struct ipoib_lanes *lanes, unsigned int queue, unsigned int len);

/* Counts a packet of @queue. Returns true if that queue has just earned a lane. */
static inline bool ipoib_lanes_account(struct ipoib_lanes *lanes, unsigned int queue,
				       unsigned int len)
{
	return (READ_ONCE(lanes->sharing) & BIT(queue)) && ipoib_lanes_add_load(lanes, queue, len);
}

#endif
