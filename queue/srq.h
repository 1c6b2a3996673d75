/* SPDX-License-Identifier: GPL-2.0 */
/* A receive queue that several of a channel's connections share. */
#ifndef IPOIB_SRQ_H
#define IPOIB_SRQ_H

#include "queue/recvq.h"

/**
 * struct ipoib_srq - what a shared receive queue has beyond its buffers
 * @ibsrq: the verbs object
 * @rq: the buffers
 * @node: its entry in the channel's list of SRQs that take new connections
 * @ring: the size that it was asked for
 * @steady: what the first buffers grow to under steady traffic
 * @users: how many QPs use it; changed under the channel's lock
 * @lost: one of them has left without being drained; likewise
 * @cq_users: how many users are on each of the channel's CQs; under the channel's lock
 * @flags: the events that the work items pass on to NAPI
 * @needs_arming: the limit event is not armed, and no work item is about to arm it
 * @unsure: it is armed, but there was no memory to find out whether that came too late
 * @low_work: passes the limit event on to NAPI
 * @arm_work: arms the limit event
 */
struct ipoib_srq {
	struct ib_srq *ibsrq;
	struct ipoib_recvq *rq;
	struct list_head node;
	u32 ring;
	u32 steady;
	unsigned int users;
	bool lost;
	unsigned int cq_users[IPOIB_MAX_CQS];

	unsigned long flags;
	bool needs_arming;
	bool unsure;
	struct work_struct low_work;
	struct work_struct arm_work;
};

struct ipoib_srq *ipoib_srq_join(struct ipoib_channel *ch, u32 ring, struct ipoib_budget *budget);
void ipoib_srq_note_loss(struct ipoib_srq *srq);
void ipoib_srq_leave(struct ipoib_srq *srq);

void ipoib_srq_adjust(struct ipoib_srq *srq);
void ipoib_srq_tick(struct ipoib_srq *srq);

#endif
