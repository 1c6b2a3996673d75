/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A channel is the part of the data path that one CPU serves: a netdev RX and TX
 * queue, a NAPI instance, page pools, and the CQs of the QPs that are assigned to
 * it. With enhanced datagrams, the netdev queues are the provider's.
 */
#ifndef IPOIB_CHANNEL_H
#define IPOIB_CHANNEL_H

#include <linux/rhashtable-types.h>
#include <linux/xarray.h>

#include "ipoib.h"
#include "queue/hca.h"
#include "queue/moderation.h"
#include "queue/wr_id.h"

#define IPOIB_MAX_CQS		32
#define IPOIB_POLL_BATCH	16

/*
 * Set on a queue in ch->recvqs or ch->sendqs when the next poll has work to do for
 * it that no completion will trigger. A marked receive queue is refilled, and a
 * marked send queue answers a fence.
 */
#define IPOIB_MARKED		XA_MARK_1

/* Bits in ch->tasks */
enum {
	IPOIB_TASK_MARKED,	/* a queue has been marked */
	IPOIB_TASK_TRIM,	/* the pools have more free pages than a quiet channel needs */
	IPOIB_TASK_ALL_CQS,	/* poll the armed CQs too */
};

/**
 * struct ipoib_cq - one of a channel's completion queues
 * @ibcq: the verbs object
 * @ch: the channel that polls it
 * @index: its position in @ch->cqs, and its bit in @ch->unarmed
 * @size: how many completions it can hold
 * @reserved: how many of these entries are reserved by the QPs that use the CQ
 */
struct ipoib_cq {
	struct ib_cq *ibcq;
	struct ipoib_channel *ch;
	unsigned int index;
	unsigned int size;
	unsigned int reserved;
};

struct ipoib_channel {
	/* Senders read these, and nobody writes them. */
	struct ipoib_dev *priv;
	unsigned int index;		/* also the index of the channel's netdev queues */
	int node;			/* the NUMA node of its memory */

	/* What NAPI works with */
	struct napi_struct napi ____cacheline_aligned_in_smp;
	struct page_pool *pool;		/* for receive buffers and skb heads */
	struct page_pool *large_pool;	/* for large pieces; NULL if one page is large enough */
	unsigned long large_failed_at;	/* when there was no large piece to be had, in jiffies */
	unsigned long live_cqs;		/* a bit for each CQ that NAPI may touch */
	unsigned long unarmed;		/* a bit for each CQ that NAPI must poll and then arm */
	unsigned long tasks;
	unsigned int last_cq;		/* the CQ that was polled last */
	unsigned int pass;		/* how many polls have ended with the CQs empty */
	unsigned int refilled;		/* how many receive buffers have been posted */
	bool away;			/* NAPI was not scheduled by a CQ, so may be on any CPU */
	bool gro_used;			/* GRO was given a packet after our last flush */
	bool gro_flush_wanted;		/* flush GRO as soon as the CQs are empty */
	struct ipoib_sendq *completed;	/* send queues with skbs that this poll completed */
	struct ipoib_channel_load load;
	struct ipoib_moderation moderation;
	struct rhashtable srq_qps;	/* the QPs that use an SRQ, by their struct ib_qp */
	struct xarray sendqs;		/* by the index in their work request IDs */
	struct xarray recvqs;		/* likewise */
	struct ib_wc wcs[IPOIB_POLL_BATCH];

	struct mutex lock;		/* to change @moderation, @live_cqs and the next three */
	struct list_head srqs;		/* the SRQs that take new connections */
	struct ipoib_cq cqs[IPOIB_MAX_CQS];
	unsigned int nr_cqs;
	/*
	 * Incremented for each new queue and put into its work request IDs, so that a late
	 * completion is not credited to a newer queue at the same index.
	 */
	atomic_t generation;
	struct timer_list watchdog;
	unsigned int refilled_before;	/* @refilled when the watchdog last ran */
	bool drain_failed;		/* the last attempt to drain a QP failed */
	bool keep_pools;		/* a stopped QP may still write to buffers; under RTNL */
};

int ipoib_channels_create(struct ipoib_dev *priv);
void ipoib_channels_destroy(struct ipoib_dev *priv);
int ipoib_channels_start(struct ipoib_dev *priv, unsigned int first, unsigned int end);
void ipoib_channels_stop(struct ipoib_dev *priv, unsigned int first, unsigned int end);
void ipoib_channels_trim_cqs(struct ipoib_dev *priv);
u64 ipoib_channels_pool_bytes(struct ipoib_dev *priv);

struct ipoib_cq *ipoib_channel_add_cq(struct ipoib_channel *ch, unsigned int size);
int ipoib_channel_add_queue(struct ipoib_channel *ch, struct xarray *table, void *queue, u64 *tag);
void ipoib_channel_mark(struct ipoib_channel *ch, struct xarray *table, void *queue, u64 tag);
void ipoib_channel_trim_pools(struct ipoib_channel *ch);
void ipoib_cq_arm(struct ipoib_cq *cq);

void ipoib_channel_poll_now(struct ipoib_channel *ch);
void ipoib_channel_poll_soon(struct ipoib_channel *ch);
bool ipoib_channel_wait(struct ipoib_channel *ch, struct completion *done, unsigned long deadline);
bool ipoib_channel_wait_event(struct ipoib_channel *ch, struct completion *done,
			      unsigned long deadline);

/*
 * Returns those bits of @cqs whose CQs exist. A bit in ch->unarmed does not prove that,
 * because a CQ's interrupt can set the bit even while ipoib_channels_trim_cqs() removes the
 * CQ.
 */
static inline unsigned long ipoib_channel_live(struct ipoib_channel *ch, unsigned long cqs)
{
	/* Pairs with ipoib_channel_add_cq(). */
	return cqs & smp_load_acquire(&ch->live_cqs);
}

#endif
