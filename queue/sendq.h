/* SPDX-License-Identifier: GPL-2.0 */
/* A QP's send ring, and the backlog of what does not fit in it. */
#ifndef IPOIB_SENDQ_H
#define IPOIB_SENDQ_H

#include "packet/fit.h"
#include "queue/backlog.h"
#include "queue/send_slot.h"

/* How long a peer that takes nothing may tie up the send buffers of sockets. */
#define IPOIB_ORPHAN_DELAY	(HZ / 10)

struct ipoib_qp;

enum ipoib_sendq_state {
	IPOIB_SENDQ_CLOSED,	/* takes no packets */
	IPOIB_SENDQ_PAUSED,	/* takes them, and posts none */
	IPOIB_SENDQ_RUNNING,
};

/* The counters run freely: tail <= posted <= head <= tail + window. */
struct ipoib_sendq {
	spinlock_t lock;	/* everything here */
	enum ipoib_sendq_state state;
	u32 head;		/* next slot to fill */
	u32 posted;		/* first slot that the HCA has not been given */
	u32 signalled;		/* follows the last slot that asked for a completion */
	u32 tail;		/* oldest slot that the HCA may still own */
	u32 window;
	u32 size;
	bool must_signal;	/* a slot after the last signalled one holds an skb */
	bool watched;		/* the progress timer runs */
	u16 stalls;		/* its ticks since the last completion */
	struct ipoib_send_slot *slots;
	struct ib_device *hca;
	struct ipoib_limits limits;
	u32 qkey;
	u64 tag;
	u64 bytes;		/* ever staged */

	struct ipoib_backlog backlog;

	u32 watched_tail;
	struct timer_list progress;
	struct ipoib_ah *marker_ah;
	struct completion failed;	/* a send has, and qp->status says why */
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
