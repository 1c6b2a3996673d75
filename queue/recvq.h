/* SPDX-License-Identifier: GPL-2.0 */
/* A receive queue: an SRQ that a channel's connections share, or one QP's ring. */
#ifndef IPOIB_RECVQ_H
#define IPOIB_RECVQ_H

#include "queue/channel.h"

struct ipoib_qp;

/* Once the queue is in the index table, only NAPI touches its buffers. */
struct ipoib_recvq {
	u64 tag;
	struct ipoib_channel *ch;
	struct ipoib_qp *qp;		/* a ring's owner, */
	struct ib_srq *srq;		/* or the SRQ */
	u32 buffer_size;
	u32 size;			/* the most that the HCA's queue takes */
	u32 target;			/* how many we keep posted; only grows */
	u32 batch;			/* how many we post at once */
	u32 posted;
	u32 allocated;
	struct ib_recv_wr *spare;	/* buffers that are not posted, chained */
	long charged;			/* bytes that a ring has grown by */
	bool closed;

	u32 pass;			/* ch->pass when the burst began */
	u32 burst;
	u32 recent;			/* messages since @since */
	unsigned long since;

	struct completion filled;
	struct completion emptied;

	/* An SRQ's QPs, under ch->lock: in all, and on each CQ. */
	unsigned int users;
	unsigned int cq_users[IPOIB_MAX_CQS];

	struct ipoib_buffer *buffers[];
};

struct ipoib_recvq *ipoib_recvq_create_ring(struct ipoib_qp *qp, u32 buffer_size, u32 size,
					    u32 target);
struct ipoib_recvq *ipoib_recvq_create_srq(struct ipoib_channel *ch, u32 size);
void ipoib_recvq_unlist(struct ipoib_recvq *rq);
void ipoib_recvq_destroy(struct ipoib_recvq *rq);

int ipoib_recvq_fill(struct ipoib_recvq *rq);
void ipoib_recvq_close(struct ipoib_recvq *rq);
u64 ipoib_recvq_posted_bytes(struct ipoib_dev *priv);

void ipoib_recvq_replenish(struct ipoib_recvq *rq);
void ipoib_recvq_complete(struct ipoib_recvq *rq, const struct ib_wc *wc);

#endif
