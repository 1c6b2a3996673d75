// SPDX-License-Identifier: GPL-2.0
/*
 * Gives a busy TX queue its own connection to an extended peer.
 *
 * Nothing orders packets across two QPs, so the queue's flows could overtake
 * their own earlier packets on the home lane. To prevent that, the new lane only
 * queues packets at first, and we send a fence on the home lane: an empty
 * message, unrelated to IB_SEND_FENCE. The peer answers when it has delivered all
 * that came before, and then the new lane starts to send.
 */

#include "common/load.h"
#include "dest/lanes.h"
#include "queue/sendq.h"

/*
 * A queue earns a lane by using a thousandth of the path's rate for a second, which is
 * 50 MB at 400 Gb/s. Each packet counts 256 bytes extra.
 */
#define IPOIB_LANE_BYTES_PER_MBPS	125
#define IPOIB_NEWEST_MBPS		400000
#define IPOIB_PACKET_WEIGHT		256

#define IPOIB_LANE_RETRY	(10 * HZ)
#define IPOIB_FENCE_TIMEOUT	(5 * HZ)

/* The bytes that the arrays for @count lanes take. */
size_t ipoib_lanes_room(unsigned int count)
{
	return count * (2 * sizeof(struct ipoib_conn *) + sizeof(struct ipoib_lane_load));
}

/*
 * Places the arrays by_queue, conns and load in @room, which must be ipoib_lanes_room(@count)
 * zeroed bytes. Senders read by_queue and write load, so conns lies between the two, to keep
 * those writes away from the cache lines that are read.
 */
void ipoib_lanes_init(struct ipoib_lanes *lanes, unsigned int count, void *room)
{
	size_t pointers = count * sizeof(struct ipoib_conn *);

	lanes->count = count;
	lanes->by_queue = room;
	lanes->conns = room + pointers;
	lanes->load = room + 2 * pointers;
	lanes->open_after = jiffies;
}

/* The send queue of the lane that @queue sends on, or NULL if no lane is in use. */
struct ipoib_sendq *ipoib_lanes_choose(const struct ipoib_lanes *lanes, unsigned int queue)
{
	if (!lanes->in_use)
		return NULL;
	return ipoib_conn_sendq(lanes->conns[lanes->in_use & BIT(queue) ? queue : lanes->home]);
}

/* Updates lanes->by_queue and lanes->sharing, which lockless senders read, from lanes->in_use. */
void ipoib_lanes_publish(struct ipoib_lanes *lanes)
{
	struct ipoib_conn *home = lanes->in_use ? lanes->conns[lanes->home] : NULL;
	unsigned long sharing = 0;
	unsigned int i;

	if (home && (ipoib_conn_attr(home)->remote.features & IPOIB_FEATURE_LANES))
		sharing = ~lanes->in_use;
	WRITE_ONCE(lanes->sharing, sharing);

	for (i = 0; i < lanes->count; i++)
		rcu_assign_pointer(lanes->by_queue[i], ipoib_lanes_choose(lanes, i));
}

/*
 * Puts the home lane to use. The caller must queue the peer's pending packets on it before
 * calling ipoib_lanes_publish(), so that lockless senders cannot overtake them.
 */
void ipoib_lanes_use_home(struct ipoib_lanes *lanes)
{
	const struct ipoib_conn_attr *home = ipoib_conn_attr(lanes->conns[lanes->home]);
	int mbps = ib_rate_to_mbps(home->path.rate);

	/* If the kernel does not know the path's rate, assume that it is a new and fast one. */
	if (mbps <= 0)
		mbps = IPOIB_NEWEST_MBPS;
	/*
	 * An automatic connection replaces datagrams, which were spread over all CPUs,
	 * while one lane is served by one CPU. So there a queue earns a lane already at
	 * auto_connect_rate, before that CPU is overloaded.
	 */
	WRITE_ONCE(lanes->busy_bytes, home->automatic ?
		   READ_ONCE(ipoib_params.auto_connect_rate) * SZ_1K :
		   mbps * IPOIB_LANE_BYTES_PER_MBPS);
	lanes->in_use = BIT(lanes->home);
	lanes->claimed = false;
}

/*
 * Makes @queue, the first TX queue to become busy, the owner of the home lane, which is
 * the peer's only connection so far. A single stream then needs no second connection.
 * The other queues still share the home lane. Any of them that becomes busy, including
 * the previous owner, can get a connection of its own.
 */
void ipoib_lanes_claim_home(struct ipoib_lanes *lanes, unsigned int queue)
{
	swap(lanes->conns[queue], lanes->conns[lanes->home]);
	lanes->home = queue;
	lanes->in_use = BIT(queue);
	lanes->claimed = true;
	ipoib_lanes_publish(lanes);
}

/*
 * Puts the lanes in the bitmap @ready to use, but they only queue packets until a fence on the
 * home lane is answered. The caller must then send that fence with ipoib_lanes_send_fence().
 */
void ipoib_lanes_use_fenced(struct ipoib_lanes *lanes, unsigned long ready)
{
	lanes->in_use |= ready;
	lanes->fenced = ready;
	lanes->claimed = true;
	ipoib_lanes_publish(lanes);
}

void ipoib_lanes_use_none(struct ipoib_lanes *lanes)
{
	lanes->in_use = 0;
	ipoib_lanes_publish(lanes);
}

/* A lane that has ended stays paused, so that its packets can still be routed again. */
static void ipoib_lanes_lift_fence(struct ipoib_lanes *lanes)
{
	unsigned int i;

	for_each_set_bit(i, &lanes->fenced, IPOIB_MAX_CHANNELS)
		if (!ipoib_conn_ended(lanes->conns[i]))
			ipoib_sendq_run(ipoib_conn_sendq(lanes->conns[i]));
	lanes->fenced = 0;
}

/*
 * Removes @lane, whose connection has ended. @unsent holds the packets that the connection did
 * not send; if @lane is the home lane, the packets of the fenced lanes are appended. The
 * caller must route @unsent and call ipoib_lanes_publish() before it releases the connection.
 */
void ipoib_lanes_remove(struct ipoib_lanes *lanes, unsigned int lane, struct sk_buff_head *unsent)
{
	enum ipoib_end end = ipoib_conn_ended(lanes->conns[lane]);
	unsigned int i;

	lanes->conns[lane] = NULL;
	lanes->in_use &= ~BIT(lane);
	lanes->fenced &= ~BIT(lane);

	if (lane != lanes->home) {
		if (end != IPOIB_END_IDLE && end != IPOIB_END_ANNOUNCED && !ipoib_end_is_local(end))
			lanes->open_after = jiffies + ipoib_jitter(IPOIB_LANE_RETRY);
		return;
	}

	/*
	 * The home lane is gone, so its fence will never be answered. The fenced lanes have
	 * sent nothing yet, and their packets are newer than the home lane's unsent ones.
	 * So append them to @unsent, to be routed again in order.
	 */
	for_each_set_bit(i, &lanes->fenced, IPOIB_MAX_CHANNELS)
		ipoib_sendq_take_backlog(ipoib_conn_sendq(lanes->conns[i]), unsent);
	ipoib_lanes_lift_fence(lanes);
	if (lanes->in_use)
		lanes->home = __ffs(lanes->in_use);
}

bool ipoib_lanes_add_load(struct ipoib_lanes *lanes, unsigned int queue, unsigned int len)
{
	struct ipoib_lane_load *load = &lanes->load[queue];
	unsigned long bytes = READ_ONCE(load->bytes), age = jiffies - READ_ONCE(load->since);
	unsigned int busy = READ_ONCE(lanes->busy_bytes);

	if (age > HZ) {
		WRITE_ONCE(load->before, age > 2 * HZ ? 0 : bytes);
		WRITE_ONCE(load->since, jiffies);
		bytes = 0;
	}
	len += IPOIB_PACKET_WEIGHT;
	WRITE_ONCE(load->bytes, bytes + len);

	/* Ask for a lane only as the count crosses the threshold, so once a second at most. */
	return bytes < busy && bytes + len >= busy && !test_and_set_bit(queue, &lanes->wanted);
}

/*
 * Estimates the load, in the unit of struct ipoib_load, that an automatic lane for @queue
 * would have. Steady traffic builds up a load of IPOIB_LOAD_DECAY times its KiB per second.
 * We return half of that, because the queue's rate was measured over only one second, which
 * may have been a burst.
 */
u32 ipoib_lanes_expected_load(const struct ipoib_lanes *lanes, unsigned int queue)
{
	const struct ipoib_lane_load *load = &lanes->load[queue];

	return max(READ_ONCE(load->before), READ_ONCE(load->bytes)) / SZ_1K * IPOIB_LOAD_DECAY / 2;
}

/*
 * Clears lanes->wanted and returns its bits: the TX queues that have asked for a lane. Soon
 * after a lane has failed it returns 0 instead, and a queue that stays busy asks again later.
 */
unsigned long ipoib_lanes_take_wanted(struct ipoib_lanes *lanes)
{
	unsigned long wanted = xchg(&lanes->wanted, 0);

	if (time_in_range_open(jiffies, lanes->open_after - IPOIB_LANE_RETRY, lanes->open_after))
		return 0;
	return wanted;
}

/* The lanes that are established, and not yet in use. */
unsigned long ipoib_lanes_ready(const struct ipoib_lanes *lanes)
{
	unsigned long ready = 0;
	unsigned int i;

	for_each_clear_bit(i, &lanes->in_use, lanes->count)
		if (lanes->conns[i] && ipoib_conn_established(lanes->conns[i]))
			ready |= BIT(i);
	return ready;
}

void ipoib_lanes_send_fence(struct ipoib_lanes *lanes)
{
	lanes->fence_deadline = jiffies + IPOIB_FENCE_TIMEOUT;
	ipoib_conn_send_fence(lanes->conns[lanes->home]);
}

/*
 * Lets the fenced lanes start to send if the home lane's fence has been answered, or the
 * answer is overdue. Returns true if any lane is still fenced.
 */
bool ipoib_lanes_check_fence(struct ipoib_lanes *lanes)
{
	struct ipoib_conn *home = lanes->conns[lanes->home];
	struct ipoib_sendq *sq = ipoib_conn_sendq(home);
	unsigned int i;

	for_each_set_bit(i, &lanes->fenced, IPOIB_MAX_CHANNELS)
		ipoib_sendq_follow_stall(ipoib_conn_sendq(lanes->conns[i]), sq);

	/*
	 * Restart the time-out while the fence still waits to be posted on the home lane,
	 * or while that lane is stalled. This cannot go on for ever: a connection that
	 * stays stalled is ended, and ipoib_lanes_remove() then lifts the fence.
	 */
	if (READ_ONCE(sq->fence_wanted) || READ_ONCE(sq->progress.stalls))
		lanes->fence_deadline = jiffies + IPOIB_FENCE_TIMEOUT;
	if (ipoib_conn_fence_answered(home) || time_after_eq(jiffies, lanes->fence_deadline))
		ipoib_lanes_lift_fence(lanes);
	return lanes->fenced;
}
