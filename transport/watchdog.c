// SPDX-License-Identifier: GPL-2.0
/*
 * A CQ raises one completion event each time it is armed, and the provider arms it again only
 * in the NAPI poll that follows the event. So one lost event stops the CQ for good. The
 * provider's NAPI instances are on our net device, so we can schedule that poll.
 *
 * The stack's watchdog would not do. It sees only a TX queue that is stopped because its ring
 * is full, and a TCP connection hangs on its first few packets long before that.
 */

#include "common/stats.h"
#include "queue/channel.h"
#include "transport/datagram.h"
#include "transport/watchdog.h"

#define IPOIB_WATCHDOG_TICK	(HZ / 2)
#define IPOIB_TICKS_PER_POLL	2
#define IPOIB_HUNG_TICKS	16	/* 8 s, as our own send queues allow for a completion */

static bool ipoib_napi_is_ours(const struct ipoib_dev *priv, const struct napi_struct *napi)
{
	return (void *)napi >= (void *)priv->channels &&
	       (void *)napi < (void *)(priv->channels + priv->max_channels);
}

/*
 * Schedules the provider's NAPI instances, which then run on this timer's CPU. A busy instance
 * does not stay on that CPU: mlx5 ends a poll that runs on the wrong CPU, and resumes polling
 * at the queue's next interrupt.
 */
static void ipoib_watchdog_poll(struct ipoib_dev *priv)
{
	struct napi_struct *napi;

	rcu_read_lock();
	list_for_each_entry_rcu(napi, &priv->netdev->napi_list, dev_list)
		if (!ipoib_napi_is_ours(priv, napi))
			napi_schedule(napi);
	rcu_read_unlock();
}

/* Returns for how many ticks TX queue @queue has had sends outstanding, and completed none. */
static unsigned int ipoib_watchdog_count_stalls(struct ipoib_dev *priv, unsigned int queue)
{
	const struct dql *dql = &netdev_get_tx_queue(priv->netdev, queue)->dql;
	unsigned int completed = READ_ONCE(dql->num_completed);
	struct ipoib_txq *txq = &priv->txqs[queue];

	txq->stalls = txq->was_busy && completed == txq->completed ? txq->stalls + 1 : 0;
	txq->was_busy = READ_ONCE(dql->num_queued) != completed;
	txq->completed = completed;
	if (txq->stalls == 1)
		ipoib_count(priv, IPOIB_TX_STALLS);
	return txq->stalls;
}

static void ipoib_watchdog_tick(struct timer_list *timer)
{
	struct ipoib_watchdog *watchdog = timer_container_of(watchdog, timer, timer);
	struct ipoib_dev *priv = watchdog->priv;
	unsigned int queue, stalls = 0;

	for (queue = 0; queue < READ_ONCE(priv->netdev->real_num_tx_queues); queue++)
		stalls = max(stalls, ipoib_watchdog_count_stalls(priv, queue));

	/*
	 * Poll if a TX queue has stalled. A receive queue that has lost an event looks just
	 * like an idle one, so a parent also polls at intervals. Children have no receive
	 * queues.
	 */
	if (stalls || (ipoib_is_parent(priv) && ++watchdog->ticks % IPOIB_TICKS_PER_POLL == 0))
		ipoib_watchdog_poll(priv);

	if (stalls == IPOIB_HUNG_TICKS) {
		ipoib_log(priv, "a queue of enhanced datagrams hangs, and is replaced\n");
		WRITE_ONCE(watchdog->hung, true);
		ipoib_datagram_broke(priv);
	}
	watchdog->next_tick = jiffies + IPOIB_WATCHDOG_TICK;
	ipoib_watchdog_resume(watchdog);
}

/* Clears the record of stalls and hangs. Called when the provider has opened new queues. */
void ipoib_watchdog_reset(struct ipoib_watchdog *watchdog)
{
	struct ipoib_dev *priv = watchdog->priv;
	unsigned int queue;

	for (queue = 0; queue < priv->max_txqs; queue++)
		priv->txqs[queue].was_busy = false;
	watchdog->hung = false;
	watchdog->next_tick = jiffies + IPOIB_WATCHDOG_TICK;
}

/*
 * Restarts the timer for the time that was already planned. Every ethtool call pauses the
 * watchdog, so if each resume began a new interval, frequent calls would keep it from ticking.
 */
void ipoib_watchdog_resume(struct ipoib_watchdog *watchdog)
{
	mod_timer(&watchdog->timer, watchdog->next_tick);
}

void ipoib_watchdog_pause(struct ipoib_watchdog *watchdog)
{
	timer_delete_sync(&watchdog->timer);
}

void ipoib_watchdog_init(struct ipoib_watchdog *watchdog, struct ipoib_dev *priv)
{
	watchdog->priv = priv;
	timer_setup(&watchdog->timer, ipoib_watchdog_tick, 0);
}
