/* SPDX-License-Identifier: GPL-2.0 */
/* A receive queue that several of a channel's connections share. */
#ifndef IPOIB_SRQ_H
#define IPOIB_SRQ_H

#include "queue/recvq.h"

/* What a shared receive queue has beyond its buffers */
struct ipoib_srq {
	struct ib_srq *ibsrq;
	struct ipoib_recvq *rq;
	u32 ring;			/* the ring size that ipoib_srq_join() was asked for */
	unsigned long flags;
	struct delayed_work work;	/* arms the limit event */

	/* These change under the channel's lock. */
	struct list_head node;		/* in ch->srqs, while the SRQ takes new connections */
	unsigned int users;		/* how many QPs use it... */
	unsigned int cq_users[IPOIB_MAX_CQS];	/* ...and how many of them on each CQ */
	bool lost;			/* a QP has left without being drained */
};

struct ipoib_srq *ipoib_srq_join(struct ipoib_channel *ch, u32 ring, struct ipoib_budget *budget);
void ipoib_srq_note_loss(struct ipoib_srq *srq);
void ipoib_srq_leave(struct ipoib_srq *srq);
void ipoib_srq_adjust(struct ipoib_srq *srq);

#endif
