/* SPDX-License-Identifier: GPL-2.0 */
/* A queue pair on a channel, with its queues: what UD and RC have in common. */
#ifndef IPOIB_QP_H
#define IPOIB_QP_H

#include "queue/recvq.h"
#include "queue/sendq.h"

enum ipoib_qp_event {
	IPOIB_QP_FAILED,
	IPOIB_QP_STALLED,	/* no send has completed for another second */
	IPOIB_QP_HUNG,		/* and it is time to give up */
	IPOIB_QP_CAUGHT_UP,	/* the backlog is gone */
	IPOIB_QP_FENCE,		/* an empty message came; in NAPI, with no lock held */
};

struct ipoib_qp;

struct ipoib_qp_ops {
	/* In any context, and under the HCA's locks or the send queue's. */
	void (*event)(struct ipoib_qp *qp, enum ipoib_qp_event event);
	/* Optional. Sees each packet and the start of its buffer; false drops it. */
	bool (*rx_filter)(struct ipoib_qp *qp, struct sk_buff *skb, const void *data,
		       const struct ib_wc *wc);
};

struct ipoib_qp {
	struct ib_qp *ibqp;
	struct hlist_node node;		/* in ch->srq_qps */
	struct ipoib_channel *ch;
	const struct ipoib_qp_ops *ops;
	struct pcpu_sw_netstats __percpu *traffic;
	struct ipoib_recvq *rq;
	unsigned long last_used;
	u64 rx_bytes;

	u32 header_offset;		/* UD: room for the GRH */
	u32 rx_features;
	bool extended;
	bool received;			/* anything, ever */
	bool ready;			/* it reached RTS, so it needs a drain */
	enum ib_wc_status status;	/* why a send failed */

	struct ipoib_sendq sq;

	struct ipoib_cq *cq;		/* for sends and receives, so one marker orders both */
	u32 cq_entries;
	struct ipoib_budget *ring_budget;	/* what its own ring may grow by, or NULL */
	struct ib_qp_cap cap;
	struct completion last_wqe;
};

void ipoib_qp_init(struct ipoib_qp *qp, struct ipoib_channel *ch, const struct ipoib_qp_ops *ops);
int ipoib_qp_use_srq(struct ipoib_qp *qp, u32 size);
int ipoib_qp_create(struct ipoib_qp *qp, struct ib_qp_init_attr *attr);
void ipoib_qp_quiesce(struct ipoib_qp *qp);
void ipoib_qp_free_queues(struct ipoib_qp *qp);
void ipoib_qp_destroy(struct ipoib_qp *qp);

/* Finds the QP of an SRQ completion. @ibqp may dangle, so it is only a key. */
static inline struct ipoib_qp *ipoib_qp_find(struct ipoib_channel *ch, const struct ib_qp *ibqp)
{
	struct ipoib_qp *qp;

	hash_for_each_possible_rcu(ch->srq_qps, qp, node, (unsigned long)ibqp)
		if (qp->ibqp == ibqp)
			return qp;
	return NULL;
}

#endif
