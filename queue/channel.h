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
#include "queue/send_memory.h"
#include "queue/wr_id.h"

#define IPOIB_MAX_CQS		32
#define IPOIB_POLL_BATCH	16

struct ipoib_recvq;

/**
 * struct ipoib_cq - one of a channel's completion queues
 * @ibcq: the verbs object
 * @ch: the channel that polls it
 * @index: its position in @ch->cqs, and its bit in @ch->unarmed
 * @size: how many completions it can hold
 * @reserved: how many of those are reserved by the QPs that use it
 */
struct ipoib_cq {
	struct ib_cq *ibcq;
	struct ipoib_channel *ch;
	unsigned int index;
	unsigned int size;
	unsigned int reserved;
};

/**
 * struct ipoib_channel - a NAPI instance and everything that it polls
 * @napi: the NAPI instance
 * @priv: the interface
 * @pool: pages for receive buffers and skb heads; only NAPI allocates from it
 * @large_pool: the same for large pieces; NULL if a single page is large enough
 * @index: the number of the channel, and of its netdev queues
 * @node: the NUMA node of its memory
 * @last_cq: the CQ that was polled last
 * @pass: how many polls have ended with budget left, that is, with the CQs empty
 * @live_cqs: a bit for each CQ that NAPI may touch
 * @unarmed: a bit for each CQ that NAPI must poll and then arm again
 * @tasks: a bit for each kind of work, beside completions, that the next poll has
 * @refilled: how many receive buffers were posted in this second
 * @gro_used: GRO may hold packets, since it was given one after our last flush
 * @gro_flush_wanted: flush GRO as soon as the CQs are empty
 * @load: the state of adaptive moderation
 * @moderation: the interface's setting
 * @srq_qps: the QPs that use an SRQ, by the address of their &struct ib_qp
 * @sendqs: the send queues, by the index in their work request IDs
 * @recvqs: the receive queues, likewise
 * @wcs: the completions that NAPI is processing
 * @lock: serializes changes to @moderation, @srqs, @cqs, @nr_cqs and @live_cqs
 * @srqs: the SRQs that take new connections; others may still be in use
 * @cqs: the completion queues
 * @nr_cqs: how many of them exist
 * @generation: the generation in the tag of the newest queue
 * @watchdog: schedules NAPI if no interrupt does
 * @ticked_at: when it last had NAPI review the receive memory, in jiffies
 * @drain_failed: the last attempt to drain a QP failed
 * @keep_pools: the HCA may still write to buffers of a stopped QP; under RTNL
 * @fq: the fair queue that holds the backlogs of its send queues
 * @ring_memory: what their rings hold
 */
struct ipoib_channel {
	struct napi_struct napi;
	struct ipoib_dev *priv;
	struct page_pool *pool;
	struct page_pool *large_pool;
	unsigned int index;
	int node;
	unsigned int last_cq;
	unsigned int pass;
	unsigned long live_cqs;
	unsigned long unarmed;
	unsigned long tasks;
	unsigned int refilled;
	bool gro_used;
	bool gro_flush_wanted;
	struct ipoib_channel_load load;
	struct ipoib_moderation moderation;
	struct rhashtable srq_qps;
	struct xarray sendqs;
	struct xarray recvqs;
	struct ib_wc wcs[IPOIB_POLL_BATCH];

	struct mutex lock;	/* NAPI reads what this protects without taking it */
	struct list_head srqs;
	struct ipoib_cq cqs[IPOIB_MAX_CQS];
	unsigned int nr_cqs;
	atomic_t generation;
	struct timer_list watchdog;
	unsigned long ticked_at;
	bool drain_failed;
	bool keep_pools;

	struct ipoib_fq *fq;
	struct ipoib_ring_memory ring_memory ____cacheline_aligned_in_smp;
};

int ipoib_channels_create(struct ipoib_dev *priv);
void ipoib_channels_destroy(struct ipoib_dev *priv);
void ipoib_channels_add_napi(struct ipoib_dev *priv, unsigned int first, unsigned int end);
void ipoib_channels_del_napi(struct ipoib_dev *priv, unsigned int first, unsigned int end);
int ipoib_channels_start(struct ipoib_dev *priv, unsigned int first, unsigned int end);
void ipoib_channels_stop(struct ipoib_dev *priv, unsigned int first, unsigned int end);
void ipoib_channels_trim_cqs(struct ipoib_dev *priv);
u64 ipoib_channels_pool_bytes(struct ipoib_dev *priv);

struct ipoib_cq *ipoib_channel_add_cq(struct ipoib_channel *ch, unsigned int size);
int ipoib_channel_add_queue(struct ipoib_channel *ch, struct xarray *table, void *queue, u64 *tag);
void ipoib_channel_mark(struct ipoib_channel *ch, struct xarray *table, void *queue, u64 tag);
void ipoib_channel_watch(struct ipoib_channel *ch, struct ipoib_recvq *rq, u64 tag, bool watched);

void ipoib_channel_poll_now(struct ipoib_channel *ch);
void ipoib_channel_poll_soon(struct ipoib_channel *ch);
bool ipoib_channel_wait(struct ipoib_channel *ch, struct completion *done, unsigned long deadline);
bool ipoib_channel_wait_event(struct ipoib_channel *ch, struct completion *done,
			      unsigned long deadline);

#endif
