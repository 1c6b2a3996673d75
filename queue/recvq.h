/* SPDX-License-Identifier: GPL-2.0 */
/* A receive queue: an SRQ that a channel's connections share, or one QP's ring. */
#ifndef IPOIB_RECVQ_H
#define IPOIB_RECVQ_H

#include "queue/channel.h"

struct ipoib_qp;

/**
 * struct ipoib_recvq - a receive queue and its buffers
 * @tag: identifies the queue in its work request IDs
 * @ch: the channel that polls it
 * @qp: the owner of a ring; NULL for an SRQ
 * @srq: the verbs object of an SRQ; NULL for a ring
 * @buffer_size: the bytes in each buffer
 * @size: the most buffers that the HCA's queue can hold
 * @target: how many buffers we keep posted; it only grows
 * @batch: how many buffers must be used up before we post more
 * @posted: how many buffers are posted
 * @allocated: how many entries of @buffers are in use
 * @spare: the buffers that are not posted, chained by their work requests
 * @charged: the bytes that a ring's growth has charged to its QP's budget
 * @closed: nothing more is posted to the ring
 * @pass: the value of @ch->pass when the current burst began
 * @burst: the messages in that burst
 * @recent: the messages since @since
 * @since: when we began to count @recent, in jiffies
 * @filled: completed once @target buffers have been posted
 * @emptied: completed when a closed ring has got all its buffers back
 * @users: how many QPs use the SRQ; under @ch->lock
 * @cq_users: how many of them use each of the channel's CQs; under @ch->lock
 * @buffers: all buffers, by the slot number in their work request IDs
 *
 * While the queue is in the channel's table, only NAPI touches its buffers, so they need
 * no lock. Anyone else who needs something done marks the queue, and waits for NAPI.
 */
struct ipoib_recvq {
	u64 tag;
	struct ipoib_channel *ch;
	struct ipoib_qp *qp;
	struct ib_srq *srq;
	u32 buffer_size;
	u32 size;
	u32 target;
	u32 batch;
	u32 posted;
	u32 allocated;
	struct ib_recv_wr *spare;
	long charged;
	bool closed;

	u32 pass;
	u32 burst;
	u32 recent;
	unsigned long since;

	struct completion filled;
	struct completion emptied;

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
