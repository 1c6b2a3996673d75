/* SPDX-License-Identifier: GPL-2.0 */
/* A receive queue: an SRQ that a channel's connections share, or one QP's ring. */
#ifndef IPOIB_RECVQ_H
#define IPOIB_RECVQ_H

#include "common/budget.h"
#include "queue/channel.h"

/* From this depth on, a queue can spare enough buffers to post them in chains. */
#define IPOIB_CHAIN_DEPTH	32

struct ipoib_qp;

/**
 * struct ipoib_recvq - a receive queue and its buffers
 * @tag: identifies the queue in its work request IDs
 * @ch: the channel that polls it
 * @qp: the owner of a ring; NULL for an SRQ
 * @srq: the rest of an SRQ; NULL for a ring
 * @buffer_size: the bytes in each buffer
 * @size: the most buffers that the HCA's queue can hold
 * @target: how many buffers we keep posted
 * @batch: how many buffers must be used up before we post more
 * @posted: how many buffers have been posted and have not completed
 * @allocated: how many buffers exist; above @target while the queue shrinks
 * @spare: the buffers that are not posted, chained by their work requests
 * @closed: nothing more is posted to the ring
 * @pass: the value of @ch->pass when the current burst began
 * @burst: the messages in that burst
 * @peak: the longest burst in this second, unless @overrun is set
 * @recent: the messages since @since
 * @since: when we began to count @recent, in jiffies
 * @overrun: a burst in this second may have used up all buffers
 * @busy: there was steady traffic in this second
 * @starved: the budget refused to let the queue grow in this second
 * @calm: for how many seconds half of @target would have done
 * @first: the @target that it starts with
 * @floor: the least that @target decays to
 * @depth: the most that bursts raise @target to
 * @budget: what its buffers are charged to; NULL if it never grows
 * @paid: how many buffers are paid for; a ring's @first are paid by its creator
 * @free_slot: no entry of @buffers before this one is free
 * @filled: completed once @target buffers have been posted
 * @emptied: completed when a closed ring has got all its buffers back
 * @buffers: all buffers, by the slot number in their work request IDs
 *
 * While the queue is in the channel's table, only NAPI touches its buffers, so they need
 * no lock. Anyone else who needs something done marks the queue, and waits for NAPI.
 */
struct ipoib_recvq {
	u64 tag;
	struct ipoib_channel *ch;
	struct ipoib_qp *qp;
	struct ipoib_srq *srq;
	u32 buffer_size;
	u32 size;
	u32 target;
	u32 batch;
	u32 posted;
	u32 allocated;
	struct ib_recv_wr *spare;
	bool closed;

	u32 pass;
	u32 burst;
	u32 peak;
	u32 recent;
	unsigned long since;
	bool overrun;
	bool busy;
	bool starved;
	u8 calm;

	u32 first;
	u32 floor;
	u32 depth;
	struct ipoib_budget *budget;
	u32 paid;
	u32 free_slot;

	struct completion filled;
	struct completion emptied;

	struct ipoib_buffer *buffers[];
};

struct ipoib_recvq *ipoib_recvq_create_ring(struct ipoib_qp *qp, u32 buffer_size, u32 size,
					    u32 target);
struct ipoib_recvq *ipoib_recvq_alloc(struct ipoib_channel *ch, u32 buffer_size, u32 size,
				      u32 first, struct ipoib_budget *budget);
int ipoib_recvq_enlist(struct ipoib_recvq *rq);
void ipoib_recvq_unlist(struct ipoib_recvq *rq);
void ipoib_recvq_destroy(struct ipoib_recvq *rq);

int ipoib_recvq_fill(struct ipoib_recvq *rq);
void ipoib_recvq_close(struct ipoib_recvq *rq);
u64 ipoib_recvq_posted_bytes(struct ipoib_dev *priv);

void ipoib_recvq_mark(struct ipoib_recvq *rq);
bool ipoib_recvq_charge(struct ipoib_recvq *rq, u32 buffers, long reserve);

/* For NAPI */
bool ipoib_recvq_grow(struct ipoib_recvq *rq, u32 target);
bool ipoib_recvq_grow_by_one(struct ipoib_recvq *rq);
void ipoib_recvq_replenish(struct ipoib_recvq *rq);
void ipoib_recvq_tick(struct ipoib_recvq *rq);
const struct ib_wc *ipoib_recvq_complete(struct ipoib_recvq *rq, const struct ib_wc *wc,
					 const struct ib_wc *end);

/* Growth leaves this much of max_receive_buffer to the first buffers of new queues. */
static inline long ipoib_recvq_reserve(const struct ipoib_budget *budget)
{
	return budget->limit / 4;
}

/* Whether a burst in this second has taken much of the queue. */
static inline bool ipoib_recvq_had_burst(const struct ipoib_recvq *rq)
{
	return rq->overrun || rq->peak > rq->target / 4;
}

#endif
