/* SPDX-License-Identifier: GPL-2.0 */
/* A queue pair with its send and receive queues. UD and RC both build on it. */
#ifndef IPOIB_QP_H
#define IPOIB_QP_H

#include <linux/hash.h>
#include <linux/rhashtable.h>

#include "queue/recvq.h"
#include "queue/sendq.h"

enum ipoib_qp_event {
	IPOIB_QP_FAILED,	/* the QP is in error, or a send could not be posted */
	IPOIB_QP_STALLED,	/* no send has completed for another second */
	IPOIB_QP_HUNG,		/* no send has completed for so long that we give up */
	IPOIB_QP_TOO_FAR,	/* an automatic connection's ring is too short for its round trip */
	IPOIB_QP_NO_BUFFERS,	/* the peer keeps running out of buffers; see queue/pacing.c */
	IPOIB_QP_EVICT,		/* the QP may hold an SRQ buffer that we cannot replace */
	IPOIB_QP_FENCE,		/* an empty message came; reported from NAPI with no lock held */
};

struct ipoib_qp;

/**
 * struct ipoib_qp_ops - callbacks from a QP to its transport
 * @event: reports an event. It may be called in any context, with locks of the HCA's
 *	driver or the send queue's lock held.
 * @rx_filter: for UD. NAPI calls it for each datagram that has a GRH or is not IPv4, with
 *	the start of the receive buffer in @data. It returns false to drop the packet.
 */
struct ipoib_qp_ops {
	void (*event)(struct ipoib_qp *qp, enum ipoib_qp_event event);
	bool (*rx_filter)(struct ipoib_qp *qp, struct sk_buff *skb, const void *data,
			  const struct ib_wc *wc);
};

/**
 * struct ipoib_qp - a queue pair on a channel
 * @ibqp: the verbs object
 * @node: its entry in @ch->srq_qps, if it uses an SRQ
 * @ch: the channel that polls it
 * @ops: the transport's callbacks
 * @traffic: where its packets and bytes are counted
 * @rq: its own receive ring, or the SRQ that it shares
 * @last_used: when it last sent or received, in jiffies
 * @rx_bytes: the bytes that it has passed to the stack
 * @rx_packets: the packets that it has passed to the stack
 * @header_offset: where the IPoIB header starts in a buffer; UD has a GRH before it
 * @rx_features: the IPOIB_FEATURE_* bits that we offered to the peer
 * @max_inline: the largest message that the HCA takes within a work request
 * @extended: its messages start with a &struct ipoib_ext_header
 * @verifies_checksums: IB_WC_IP_CSUM_OK can be trusted
 * @received: at least one message has arrived
 * @ready: it has reached RTS, so it must be drained
 * @halted: its owner has moved it to the error state, so the drain need not
 * @status: why a send failed; flush errors are not recorded
 * @sq: the send queue
 * @cq: the CQ for both sends and receives, so that one drain marker follows both
 * @cq_entries: what it reserves in @cq, not counting the buffers of an SRQ
 * @ring_budget: what its ring's growth, or its SRQ, is charged to; NULL for neither
 * @cap: the sizes that it was created with
 * @last_wqe: completed by IB_EVENT_QP_LAST_WQE_REACHED
 */
struct ipoib_qp {
	struct ib_qp *ibqp;
	struct rhash_head node;
	struct ipoib_channel *ch;
	const struct ipoib_qp_ops *ops;
	struct pcpu_sw_netstats __percpu *traffic;
	struct ipoib_recvq *rq;
	unsigned long last_used;
	u64 rx_bytes;
	u32 rx_packets;

	u32 header_offset;
	u32 rx_features;
	u32 max_inline;
	bool extended;
	bool verifies_checksums;
	bool received;
	bool ready;
	bool halted;
	enum ib_wc_status status;

	struct ipoib_sendq sq;

	struct ipoib_cq *cq;
	u32 cq_entries;
	struct ipoib_budget *ring_budget;
	struct ib_qp_cap cap;
	struct completion last_wqe;
};

void ipoib_qp_init(struct ipoib_qp *qp, struct ipoib_channel *ch, const struct ipoib_qp_ops *ops);
int ipoib_qp_use_srq(struct ipoib_qp *qp, u32 size);
int ipoib_qp_create(struct ipoib_qp *qp, struct ib_qp_init_attr *attr);
bool ipoib_qp_quiesce(struct ipoib_qp *qp);
void ipoib_qp_free_queues(struct ipoib_qp *qp);
void ipoib_qp_destroy(struct ipoib_qp *qp);

static inline struct ipoib_qp *ipoib_sendq_qp(struct ipoib_sendq *sq)
{
	return container_of(sq, struct ipoib_qp, sq);
}

/*
 * An event or a flushed receive has shown that @qp is in error. For a paced QP the usual cause is
 * an RNR NAK, which only the failed send can tell from a fault. So that send reports it instead,
 * or the next one if the QP was idle.
 */
static inline void ipoib_qp_report_error(struct ipoib_qp *qp)
{
	if (!ipoib_sendq_is_paced(&qp->sq))
		qp->ops->event(qp, IPOIB_QP_FAILED);
}

/*
 * rhashtable picks a bucket by the low bits of a hash, but hash_long() mixes its high bits
 * best. So the two halves are swapped.
 */
static inline u32 ipoib_srq_qps_hash(const void *key, u32 len, u32 seed)
{
	return ror32(hash_long(*(const unsigned long *)key ^ seed, 32), 16);
}

static inline int ipoib_srq_qps_compare(struct rhashtable_compare_arg *arg, const void *obj)
{
	const struct ib_qp *const *ibqp = arg->key;
	const struct ipoib_qp *qp = obj;

	return qp->ibqp != *ibqp;
}

static const struct rhashtable_params ipoib_srq_qps_params = {
	.head_offset = offsetof(struct ipoib_qp, node),
	.key_offset = offsetof(struct ipoib_qp, ibqp),
	.key_len = sizeof(struct ib_qp *),
	.hashfn = ipoib_srq_qps_hash,
	.obj_cmpfn = ipoib_srq_qps_compare,
	.nelem_hint = 8,
	.automatic_shrinking = true,
};

/*
 * Finds the QP of a completion on an SRQ, under RCU. On some HCAs a completion can
 * outlive its QP, so @ibqp is only compared and never dereferenced.
 */
static inline struct ipoib_qp *ipoib_qp_find(struct ipoib_channel *ch, const struct ib_qp *ibqp)
{
	return rhashtable_lookup(&ch->srq_qps, &ibqp, ipoib_srq_qps_params);
}

#endif
