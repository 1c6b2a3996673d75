// SPDX-License-Identifier: GPL-2.0
/* What a channel owns: its CQs, its page pools and the tables of its queues. */

#include <linux/rtnetlink.h>

#include "queue/channel.h"
#include "queue/qp.h"
#include "queue/rx.h"

/* By default, this is enough for the UD QP, an SRQ and a peer or two. */
#define IPOIB_FIRST_CQ_SIZE	1280
#define IPOIB_LARGE_CQ_SIZE	131072
#define IPOIB_POOL_BYTES	SZ_4M
/*
 * The pool of large pieces can keep all buffers of a full SRQ of the default size. A page
 * that the pool has no room for is unmapped and freed, and under an IOMMU it is costly to
 * map its replacement.
 */
#define IPOIB_LARGE_POOL_BYTES	SZ_16M
#define IPOIB_IDLE_POOL_BYTES	SZ_256K
#define IPOIB_TRIM_PAGES	256	/* the most pages that a pool gives back in a second */
#define IPOIB_BUSY_RATE		1024	/* pools are trimmed below this many messages a second */
#define IPOIB_RETRY_DELAY	(HZ / 50)
#define IPOIB_WATCHDOG_DELAY	(HZ / 2)	/* rounded up to the next whole second */
#define IPOIB_SLOW_NAPI_TIMEOUT	(30 * HZ)

static void ipoib_cq_interrupt(struct ib_cq *ibcq, void *context)
{
	struct ipoib_cq *cq = context;

	set_bit(cq->index, &cq->ch->unarmed);
	napi_schedule(&cq->ch->napi);
}

/*
 * Requests an interrupt for the next completion on @cq. If completions may be waiting already,
 * it also schedules NAPI, as the interrupt would.
 */
void ipoib_cq_arm(struct ipoib_cq *cq)
{
	if (ib_req_notify_cq(cq->ibcq, IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS) > 0)
		ipoib_cq_interrupt(cq->ibcq, cq);
}

static void ipoib_cq_event(struct ib_event *event, void *context)
{
	struct ipoib_cq *cq = context;

	ipoib_log(cq->ch->priv, "channel %u: %s\n", cq->ch->index, ib_event_msg(event->event));
}

/*
 * Sets IPOIB_MARKED on @queue's entry in @table, so that the next poll of @ch serves the queue.
 * @tag gives the entry's index. It does not schedule NAPI.
 */
void ipoib_channel_mark(struct ipoib_channel *ch, struct xarray *table, void *queue, u64 tag)
{
	unsigned long index = ipoib_wr_index(tag);

	xa_lock_bh(table);
	/* NAPI may still use a queue that has left the table, and whose index was reused. */
	if (xa_load(table, index) == queue)
		__xa_set_mark(table, index, IPOIB_MARKED);
	xa_unlock_bh(table);

	/* Pairs with the xchg() in ipoib_poll_do_tasks(). */
	smp_mb__before_atomic();
	set_bit(IPOIB_TASK_MARKED, &ch->tasks);
}

static bool ipoib_pool_has_surplus(struct page_pool *pool, u32 page_size)
{
	return pool && compat_page_pool_has_more(pool, IPOIB_IDLE_POOL_BYTES / page_size);
}

static void ipoib_pool_trim(struct page_pool *pool, u32 page_size)
{
	if (pool)
		compat_page_pool_shrink(pool, IPOIB_IDLE_POOL_BYTES / page_size, IPOIB_TRIM_PAGES);
}

/* Gives some free pages back to the kernel. Only NAPI may take pages from a pool. */
void ipoib_channel_trim_pools(struct ipoib_channel *ch)
{
	ipoib_pool_trim(ch->pool, PAGE_SIZE);
	ipoib_pool_trim(ch->large_pool, IPOIB_LARGE_PIECE);
}

/* Schedules NAPI to poll every CQ, as if each had raised an interrupt. */
void ipoib_channel_poll_now(struct ipoib_channel *ch)
{
	unsigned long cqs = ipoib_channel_live(ch, ULONG_MAX);
	unsigned int i;

	/*
	 * Unlike set_bit(), test_and_set_bit() is ordered when it sets the bit. So if
	 * ipoib_poll() sees the bit of a new CQ in ch->unarmed, it also sees that CQ in
	 * ch->live_cqs.
	 */
	for_each_set_bit(i, &cqs, IPOIB_MAX_CQS)
		test_and_set_bit(i, &ch->unarmed);
	local_bh_disable();
	if (napi_schedule_prep(&ch->napi)) {
		WRITE_ONCE(ch->away, true);
		__napi_schedule(&ch->napi);
	}
	local_bh_enable();
}

/*
 * Schedules a poll after a short delay. NAPI uses this to retry a failed refill,
 * since a receive queue without buffers will raise no interrupt.
 */
void ipoib_channel_poll_soon(struct ipoib_channel *ch)
{
	timer_reduce(&ch->watchdog, jiffies + IPOIB_RETRY_DELAY);
}

/*
 * Arms the CQs again every second, or one lost interrupt would stop a CQ for good. We arm
 * rather than poll, because a poll would run on the timer's CPU and not on the CPU of the
 * CQ's vector.
 */
static void ipoib_channel_watchdog(struct timer_list *timer)
{
	struct ipoib_channel *ch = timer_container_of(ch, timer, watchdog);
	unsigned long armed = ipoib_channel_live(ch, ~READ_ONCE(ch->unarmed));
	unsigned int i, refilled = READ_ONCE(ch->refilled);

	timer_reduce(timer, round_jiffies_up(jiffies + IPOIB_WATCHDOG_DELAY));
	for_each_set_bit(i, &armed, IPOIB_MAX_CQS)
		ipoib_cq_arm(&ch->cqs[i]);

	if (refilled - ch->refilled_before < IPOIB_BUSY_RATE &&
	    (ipoib_pool_has_surplus(ch->pool, PAGE_SIZE) ||
	     ipoib_pool_has_surplus(ch->large_pool, IPOIB_LARGE_PIECE)))
		set_bit(IPOIB_TASK_TRIM, &ch->tasks);
	ch->refilled_before = refilled;

	if (READ_ONCE(ch->tasks))
		ipoib_channel_poll_now(ch);
}

static bool ipoib_channel_await(struct ipoib_channel *ch, struct completion *done,
				unsigned long deadline, bool poll)
{
	while (!ipoib_hca_failed(ch->priv)) {
		if (poll)
			ipoib_channel_poll_now(ch);
		if (wait_for_completion_timeout(done, IPOIB_RETRY_DELAY))
			return true;
		if (!time_before(jiffies, deadline))
			break;
	}
	return false;
}

/*
 * Waits until NAPI completes @done. Returns false if @deadline passes first, or the HCA
 * dies. It keeps scheduling NAPI, so it works even if the HCA raises no more interrupts.
 *
 * On an overloaded host it may be NAPI that is late, and not the HCA. So we give up only
 * when a poll that began after @deadline has emptied the CQs. For that, ch->pass must
 * advance by two, as the first advance may come from a poll that began earlier.
 */
bool ipoib_channel_wait(struct ipoib_channel *ch, struct completion *done, unsigned long deadline)
{
	unsigned int pass;

	if (ipoib_channel_await(ch, done, deadline, true))
		return true;

	pass = READ_ONCE(ch->pass);
	deadline = jiffies + IPOIB_SLOW_NAPI_TIMEOUT;
	while (READ_ONCE(ch->pass) - pass < 2 && !ipoib_hca_failed(ch->priv) &&
	       time_before(jiffies, deadline))
		if (ipoib_channel_await(ch, done, jiffies, true))
			return true;
	return false;
}

/* Like ipoib_channel_wait(), for a @done that an HCA event completes without NAPI. */
bool ipoib_channel_wait_event(struct ipoib_channel *ch, struct completion *done,
			      unsigned long deadline)
{
	return ipoib_channel_await(ch, done, deadline, false);
}

/*
 * Adds @queue to @table, and sets the @tag that its work request IDs must carry.
 * The index is reserved first, so that NAPI never finds a queue without its tag.
 */
int ipoib_channel_add_queue(struct ipoib_channel *ch, struct xarray *table, void *queue, u64 *tag)
{
	u32 index;
	int err;

	err = xa_alloc_bh(table, &index, NULL, XA_LIMIT(0, FIELD_MAX(IPOIB_WR_INDEX)), GFP_KERNEL);
	if (err)
		return err;

	*tag = ipoib_wr_tag(index, atomic_inc_return(&ch->generation));
	xa_store_bh(table, index, queue, GFP_KERNEL);
	return 0;
}

/*
 * Adds a CQ with at least @size entries. Not every HCA can resize a CQ, so a
 * channel grows by adding more, and their size doubles up to IPOIB_LARGE_CQ_SIZE.
 */
struct ipoib_cq *ipoib_channel_add_cq(struct ipoib_channel *ch, unsigned int size)
{
	struct ipoib_dev *priv = ch->priv;
	struct ib_device *hca = priv->port->hca;
	struct ib_cq_init_attr attr = {};
	struct ipoib_cq *cq;
	struct ib_cq *ibcq;

	lockdep_assert_held(&ch->lock);

	if (ch->nr_cqs == IPOIB_MAX_CQS || size > hca->attrs.max_cqe)
		return ERR_PTR(-ENOSPC);

	cq = &ch->cqs[ch->nr_cqs];
	cq->ch = ch;
	cq->index = ch->nr_cqs;
	cq->reserved = 0;
	cq->size = min_t(u64, (u64)IPOIB_FIRST_CQ_SIZE << cq->index, IPOIB_LARGE_CQ_SIZE);
	cq->size = clamp_t(u32, cq->size, size, hca->attrs.max_cqe);

	attr.cqe = cq->size;
	attr.comp_vector = ipoib_hca_vector(priv, ch->index);
	ibcq = ib_create_cq(hca, ipoib_cq_interrupt, ipoib_cq_event, cq, &attr);
	if (IS_ERR(ibcq))
		return ERR_CAST(ibcq);
	cq->ibcq = ibcq;
	ipoib_moderation_add_cq(ch, ibcq);

	ch->nr_cqs++;
	/* Pairs with ipoib_channel_live(). The poll has NAPI arm the new CQ. */
	smp_store_release(&ch->live_cqs, ch->live_cqs | BIT(cq->index));
	ipoib_channel_poll_now(ch);
	return cq;
}

/*
 * Destroys unused CQs from the end of @ch->cqs, until it reaches one that a QP uses or only
 * @keep are left. So the UD QP keeps its CQ while the interface is down, even if @keep is 0.
 */
static void ipoib_channel_trim_cqs(struct ipoib_channel *ch, unsigned int keep)
{
	unsigned int count;

	mutex_lock(&ch->lock);
	for (count = ch->nr_cqs; count > keep && !ch->cqs[count - 1].reserved; count--)
		WRITE_ONCE(ch->live_cqs, ch->live_cqs & ~BIT(count - 1));
	/*
	 * With a nonzero @keep the channel may be running, so NAPI may still be polling the
	 * CQs that have just left ch->live_cqs.
	 */
	if (keep && count < ch->nr_cqs)
		synchronize_net();
	while (ch->nr_cqs > count)
		ib_destroy_cq(ch->cqs[--ch->nr_cqs].ibcq);
	mutex_unlock(&ch->lock);
}

/* Destroys each channel's trailing CQs that no QP uses any more, but never its first CQ. */
void ipoib_channels_trim_cqs(struct ipoib_dev *priv)
{
	unsigned int i;

	for (i = 0; i < priv->max_channels; i++)
		ipoib_channel_trim_cqs(&priv->channels[i], 1);
}

static struct page_pool *ipoib_channel_create_pool(struct ipoib_channel *ch, u32 page_size,
						   u32 bytes)
{
	struct ib_device *hca = ch->priv->port->hca;
	struct page_pool_params params = {
		.flags = PP_FLAG_PAGE_FRAG,
		.order = get_order(page_size),
		.pool_size = bytes / page_size,
		.nid = ch->node,
	};

	if (!ib_uses_virt_dma(hca)) {
		params.flags |= PP_FLAG_DMA_MAP | PP_FLAG_DMA_SYNC_DEV;
		params.dev = hca->dma_device;
		params.dma_dir = DMA_FROM_DEVICE;
		params.max_len = page_size;
	}
	compat_page_pool_set_napi(&params, &ch->napi);
	return page_pool_create(&params);
}

static void ipoib_channel_destroy_pools(struct ipoib_channel *ch)
{
	/*
	 * The UD QP could not be stopped, so the HCA may still write to its buffers.
	 * Destroying a pool would unmap their pages, although they are in use.
	 */
	if (ch->keep_pools)
		return;

	page_pool_destroy(ch->large_pool);
	page_pool_destroy(ch->pool);
	ch->large_pool = NULL;
	ch->pool = NULL;
}

static int ipoib_channel_create_pools(struct ipoib_channel *ch)
{
	struct page_pool *pool;

	if (ch->keep_pools)
		return 0;

	pool = ipoib_channel_create_pool(ch, PAGE_SIZE, IPOIB_POOL_BYTES);
	if (IS_ERR(pool))
		return PTR_ERR(pool);
	ch->pool = pool;
	if (!get_order(IPOIB_LARGE_PIECE))
		return 0;

	pool = ipoib_channel_create_pool(ch, IPOIB_LARGE_PIECE, IPOIB_LARGE_POOL_BYTES);
	if (IS_ERR(pool)) {
		ipoib_channel_destroy_pools(ch);
		return PTR_ERR(pool);
	}
	ch->large_pool = pool;
	return 0;
}

static u64 ipoib_pool_bytes(const struct page_pool *pool, u32 page_size)
{
	return pool ? (u64)compat_page_pool_inflight(pool) * page_size : 0;
}

/*
 * Returns how many bytes the page pools of @priv have allocated. That counts pages in posted
 * buffers, free pages in the pools, and pages in skbs that the stack holds.
 */
u64 ipoib_channels_pool_bytes(struct ipoib_dev *priv)
{
	unsigned int i;
	u64 bytes = 0;

	ASSERT_RTNL();

	for (i = 0; netif_running(priv->netdev) && i < priv->nr_channels; i++)
		bytes += ipoib_pool_bytes(priv->channels[i].pool, PAGE_SIZE) +
			 ipoib_pool_bytes(priv->channels[i].large_pool, IPOIB_LARGE_PIECE);
	return bytes;
}

static void ipoib_channel_set_napi(struct ipoib_channel *ch, struct napi_struct *napi)
{
	/* With enhanced datagrams, the netdev's queues belong to the provider's NAPI instances. */
	if (ch->priv->provider)
		return;
	netif_queue_set_napi(ch->priv->netdev, ch->index, NETDEV_QUEUE_TYPE_RX, napi);
	netif_queue_set_napi(ch->priv->netdev, ch->index, NETDEV_QUEUE_TYPE_TX, napi);
}

static int ipoib_channel_start(struct ipoib_channel *ch)
{
	int err;

	err = ipoib_channel_create_pools(ch);
	if (err)
		return err;

	/* Create a CQ now, so that an unusable vector fails here and not at a connection. */
	mutex_lock(&ch->lock);
	if (!ch->nr_cqs)
		err = PTR_ERR_OR_ZERO(ipoib_channel_add_cq(ch, 0));
	mutex_unlock(&ch->lock);
	if (err)
		goto destroy_pools;

	ipoib_channel_set_napi(ch, &ch->napi);
	napi_enable_locked(&ch->napi);
	mod_timer(&ch->watchdog, jiffies + IPOIB_WATCHDOG_DELAY);
	ipoib_channel_poll_now(ch);
	return 0;

destroy_pools:
	ipoib_channel_destroy_pools(ch);
	return err;
}

/* Stops channels @first to @end - 1, which must have no open queue left. */
void ipoib_channels_stop(struct ipoib_dev *priv, unsigned int first, unsigned int end)
{
	unsigned int i;

	for (i = first; i < end; i++) {
		napi_disable_locked(&priv->channels[i].napi);
		ipoib_channel_set_napi(&priv->channels[i], NULL);
	}
	/*
	 * A poll arms its CQs after napi_complete_done(), and napi_disable() does
	 * not wait for that part. A grace period does.
	 */
	synchronize_net();

	for (i = first; i < end; i++) {
		struct ipoib_channel *ch = &priv->channels[i];

		timer_delete_sync(&ch->watchdog);
		ipoib_moderation_stop(ch);
		ipoib_channel_trim_cqs(ch, 0);
		ipoib_channel_destroy_pools(ch);
	}
}

int ipoib_channels_start(struct ipoib_dev *priv, unsigned int first, unsigned int end)
{
	unsigned int i;
	int err;

	for (i = first; i < end; i++) {
		err = ipoib_channel_start(&priv->channels[i]);
		if (err) {
			ipoib_channels_stop(priv, first, i);
			return err;
		}
	}
	return 0;
}

static int ipoib_channel_init(struct ipoib_dev *priv, unsigned int index)
{
	struct ipoib_channel *ch = &priv->channels[index];

	ch->priv = priv;
	ch->index = index;
	ch->node = ipoib_hca_node(priv, index);
	xa_init_flags(&ch->sendqs, XA_FLAGS_ALLOC | XA_FLAGS_LOCK_BH);
	xa_init_flags(&ch->recvqs, XA_FLAGS_ALLOC | XA_FLAGS_LOCK_BH);
	mutex_init(&ch->lock);
	INIT_LIST_HEAD(&ch->srqs);
	ipoib_moderation_init(ch);
	timer_setup(&ch->watchdog, ipoib_channel_watchdog, 0);
	return rhashtable_init(&ch->srq_qps, &ipoib_srq_qps_params);
}

/* Frees @priv->channels, of which the first @count were initialized. */
static void ipoib_channels_free(struct ipoib_dev *priv, unsigned int count)
{
	while (count--)
		rhashtable_destroy(&priv->channels[count].srq_qps);
	kvfree(priv->channels);
}

int ipoib_channels_create(struct ipoib_dev *priv)
{
	unsigned int i;
	int err;

	priv->channels = kvzalloc_node(array_size(priv->max_channels, sizeof(*priv->channels)),
				       GFP_KERNEL, ipoib_hca_node(priv, 0));
	if (!priv->channels)
		return -ENOMEM;

	for (i = 0; i < priv->max_channels; i++) {
		err = ipoib_channel_init(priv, i);
		if (err) {
			ipoib_channels_free(priv, i);
			return err;
		}
	}
	return 0;
}

void ipoib_channels_destroy(struct ipoib_dev *priv)
{
	/* Channel 0 may have kept its CQs and pools for the UD QP, which is gone now. */
	ipoib_channel_trim_cqs(&priv->channels[0], 0);
	priv->channels[0].keep_pools = false;
	ipoib_channel_destroy_pools(&priv->channels[0]);
	ipoib_channels_free(priv, priv->max_channels);
}
