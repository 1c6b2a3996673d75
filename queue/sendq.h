/* SPDX-License-Identifier: GPL-2.0 */
/* A QP's send ring, and the backlog of what does not fit in it. */
#ifndef IPOIB_SENDQ_H
#define IPOIB_SENDQ_H

#include "packet/fit.h"
#include "queue/backlog.h"
#include "queue/send_slot.h"

/* Packets for an unresponsive peer are orphaned after this long, to unblock their sockets. */
#define IPOIB_ORPHAN_DELAY	(HZ / 10)

struct ipoib_qp;

enum ipoib_sendq_state {
	IPOIB_SENDQ_CLOSED,	/* refuses packets */
	IPOIB_SENDQ_PAUSED,	/* adds all packets to the backlog */
	IPOIB_SENDQ_RUNNING,
};

/**
 * struct ipoib_sendq - the send side of a QP
 * @lock: serializes senders, NAPI and the progress timer
 * @state: whether packets are accepted, and whether they are posted
 * @head: the next slot to fill
 * @posted: the first slot that has not been given to the HCA
 * @signalled: the slot after the last one that asked for a completion
 * @tail: the oldest slot that the HCA may still own
 * @window: how many slots may be in use at once; at most @size
 * @size: the number of slots, a power of two
 * @must_signal: a slot at or after @signalled holds an skb
 * @watched: the progress timer is running
 * @stalls: how many of its ticks in a row have seen no completion
 * @slots: the ring
 * @hca: the device that the slots are mapped for
 * @limits: what a packet must meet to be posted as it is
 * @qkey: the Q_Key for datagrams
 * @tag: identifies the queue in its work request IDs
 * @bytes: the total length of all packets that were put in slots
 * @backlog: packets that wait for a slot
 * @watched_tail: @tail at the timer's previous tick
 * @progress: the timer that notices when sends stop completing
 * @marker_ah: keeps the address handle of the drain marker alive
 * @failed: completed when a send fails; the QP's status then says why
 * @drained: completed when NAPI has seen the drain marker
 *
 * @head, @posted, @signalled and @tail are free-running counters, which are masked to
 * index @slots. Modulo 2^32, tail <= posted <= head <= tail + window.
 */
struct ipoib_sendq {
	spinlock_t lock;	/* protects all fields */
	enum ipoib_sendq_state state;
	u32 head;
	u32 posted;
	u32 signalled;
	u32 tail;
	u32 window;
	u32 size;
	bool must_signal;
	bool watched;
	u16 stalls;
	struct ipoib_send_slot *slots;
	struct ib_device *hca;
	struct ipoib_limits limits;
	u32 qkey;
	u64 tag;
	u64 bytes;

	struct ipoib_backlog backlog;

	u32 watched_tail;
	struct timer_list progress;
	struct ipoib_ah *marker_ah;
	struct completion failed;
	struct completion drained;
};

void ipoib_sendq_init(struct ipoib_sendq *sq);
int ipoib_sendq_alloc(struct ipoib_sendq *sq, u32 size, bool for_packets);
void ipoib_sendq_unlist(struct ipoib_sendq *sq);
void ipoib_sendq_free(struct ipoib_sendq *sq);

void ipoib_sendq_open(struct ipoib_sendq *sq, const struct ipoib_limits *limits, u32 window,
		      u32 qkey);
void ipoib_sendq_run(struct ipoib_sendq *sq);
void ipoib_sendq_close(struct ipoib_sendq *sq, struct sk_buff_head *unsent);
int ipoib_sendq_post_marker(struct ipoib_sendq *sq, bool always);
bool ipoib_sendq_busy(struct ipoib_sendq *sq);
void ipoib_sendq_share_stall(struct ipoib_sendq *sq, const struct ipoib_sendq *other);

struct ipoib_sendq *ipoib_sendq_xmit(struct ipoib_sendq *sq, struct sk_buff *skb,
				     struct ipoib_dest dest, bool more);
void ipoib_sendq_flush(struct ipoib_sendq *sq);
void ipoib_sendq_fence(struct ipoib_sendq *sq);
void ipoib_sendq_answer_fence(struct ipoib_sendq *sq);
void ipoib_sendq_complete(struct ipoib_sendq *sq, const struct ib_wc *wc);

static inline bool ipoib_sendq_congested(const struct ipoib_sendq *sq)
{
	return !ipoib_backlog_empty(&sq->backlog);
}

#endif
