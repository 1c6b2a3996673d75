/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A channel is one CPU's worth of data path: a netdev queue pair, a NAPI
 * instance, page pools, and the CQs of the QPs that live on it.
 */
#ifndef IPOIB_CHANNEL_H
#define IPOIB_CHANNEL_H

#include <linux/hashtable.h>
#include <linux/xarray.h>

#include "ipoib.h"
#include "queue/wr_id.h"

#define IPOIB_MAX_CQS		32
#define IPOIB_POLL_BATCH	16

struct ipoib_cq {
	struct ib_cq *ibcq;
	struct ipoib_channel *ch;
	unsigned int index;
	unsigned int size;
	unsigned int reserved;
};

struct ipoib_channel {
	struct napi_struct napi;
	struct ipoib_dev *priv;
	struct page_pool *pool;		/* only NAPI allocates from these */
	struct page_pool *large_pool;	/* NULL if pages are large anyway */
	unsigned int index;
	unsigned int last_cq;
	unsigned int pass;		/* counts the times that NAPI caught up */
	unsigned long unarmed;		/* CQs that NAPI must poll */
	bool gro_used;			/* since GRO was last known to be empty */
	bool gro_flush_wanted;
	struct xarray sendqs;		/* the index tables */
	struct xarray recvqs;
	struct ib_wc wcs[IPOIB_POLL_BATCH];

	struct mutex lock;		/* all below, for writers */
	struct ipoib_recvq *srq;	/* the one that new connections get */
	DECLARE_HASHTABLE(srq_qps, 8);
	struct ipoib_cq cqs[IPOIB_MAX_CQS];
	unsigned int nr_cqs;
	atomic_t generation;
	struct timer_list watchdog;
	bool drain_failed;		/* the last QP to be drained timed out */

	/* The queue that awaits its doorbell. Under the TX queue's lock. */
	struct ipoib_sendq *batch ____cacheline_aligned_in_smp;
};

int ipoib_channels_create(struct ipoib_dev *priv);
void ipoib_channels_destroy(struct ipoib_dev *priv);
void ipoib_channels_add_napi(struct ipoib_dev *priv, unsigned int first, unsigned int end);
void ipoib_channels_del_napi(struct ipoib_dev *priv, unsigned int first, unsigned int end);
int ipoib_channels_start(struct ipoib_dev *priv, unsigned int first, unsigned int end);
void ipoib_channels_stop(struct ipoib_dev *priv, unsigned int first, unsigned int end);
int ipoib_channels_moderate(struct ipoib_dev *priv, u16 frames, u16 usecs);
u64 ipoib_channels_pool_bytes(struct ipoib_dev *priv);

struct ipoib_cq *ipoib_channel_add_cq(struct ipoib_channel *ch, unsigned int size);
int ipoib_channel_add_queue(struct ipoib_channel *ch, struct xarray *table, void *queue, u64 *tag);
void ipoib_channel_mark(struct xarray *table, void *queue, u64 tag, bool marked);

void ipoib_channel_poll_now(struct ipoib_channel *ch);
void ipoib_channel_poll_soon(struct ipoib_channel *ch);
bool ipoib_channel_wait(struct ipoib_channel *ch, struct completion *done, unsigned long deadline);

#endif
