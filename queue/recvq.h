/* SPDX-License-Identifier: GPL-2.0 */
/* A receive queue: an SRQ that a channel's connections share, or one QP's ring. */
#ifndef IPOIB_RECVQ_H
#define IPOIB_RECVQ_H

#include "common/budget.h"
#include "queue/channel.h"

/*
 * A queue with at least this many buffers can afford to let used ones collect, and to post
 * them as one chain of work requests. A smaller queue posts each buffer again at once.
 */
#define IPOIB_CHAIN_DEPTH	32

struct ipoib_qp;

/*
 * While the queue is in the channel's table, only NAPI touches its buffers, so they need
 * no lock. Anyone else who needs something done marks the queue, and waits for NAPI.
 */
struct ipoib_recvq {
	u64 tag;			/* identifies the queue in its work request IDs */
	struct ipoib_channel *ch;
	struct ipoib_qp *qp;		/* the owner of a ring; NULL for an SRQ */
	struct ipoib_srq *srq;		/* the state that only an SRQ has; NULL for a ring */
	u32 buffer_size;
	u32 size;			/* the most buffers that the HCA's queue can hold */
	u32 target;			/* how many buffers we keep posted */
	u32 batch;			/* how many must be used up before we post more */
	u32 posted;			/* how many were posted and have not completed */
	u32 allocated;			/* how many exist; above @target while it shrinks */
	struct ib_recv_wr *spare;	/* the buffers that are not posted */
	bool closed;			/* nothing more is posted to the ring */

	/* The load, by which @target moves between @floor and @depth. Times are in jiffies. */
	u32 floor;
	u32 depth;
	u32 spares;			/* an SRQ's extra buffers above @floor; srq.c says why */
	u32 pass;			/* @ch->pass when the present burst began */
	u32 burst;			/* the messages in the present burst */
	u32 recent;			/* the messages that came after @since */
	unsigned long since;
	u32 needed;			/* the greatest target called for since @reviewed_at */
	unsigned long reviewed_at;
	unsigned long last_used;

	struct ipoib_budget *budget;	/* what buffers are charged to; NULL if it never grows */
	bool has_grown;			/* tried to grow, so it counts in @budget->grown */
	u32 paid;			/* buffers paid for; a ring's creator pays for @floor */
	u32 free_slot;			/* no entry of @buffers before this one is free */
	struct completion filled;	/* @target buffers have been posted */
	struct completion emptied;	/* a closed ring has got all its buffers back */
	struct ipoib_buffer *buffers[];	/* by the slot number in their work request IDs */
};

struct ipoib_recvq *ipoib_recvq_create_ring(struct ipoib_qp *qp, u32 buffer_size, u32 size,
					    u32 target);
struct ipoib_recvq *ipoib_recvq_alloc(struct ipoib_channel *ch, u32 buffer_size, u32 size,
				      u32 first, struct ipoib_budget *budget);
void ipoib_recvq_unlist(struct ipoib_recvq *rq);
void ipoib_recvq_destroy(struct ipoib_recvq *rq);

int ipoib_recvq_fill(struct ipoib_recvq *rq);
void ipoib_recvq_close(struct ipoib_recvq *rq);
u64 ipoib_recvq_posted_bytes(struct ipoib_dev *priv);

void ipoib_recvq_mark(struct ipoib_recvq *rq);
bool ipoib_recvq_charge(struct ipoib_recvq *rq, u32 buffers, long reserve);
bool ipoib_recvq_exceeds_part(const struct ipoib_recvq *rq);

/* For NAPI */
void ipoib_recvq_grow(struct ipoib_recvq *rq, u32 wanted);
void ipoib_recvq_replenish(struct ipoib_recvq *rq);
const struct ib_wc *ipoib_recvq_complete(struct ipoib_recvq *rq, const struct ib_wc *wc,
					 const struct ib_wc *end);

/* Growing queues must leave this much of @budget free, for the first buffers of new queues. */
static inline long ipoib_recvq_reserve(const struct ipoib_budget *budget)
{
	return budget->limit / 4;
}

#endif
