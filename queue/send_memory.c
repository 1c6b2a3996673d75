// SPDX-License-Identifier: GPL-2.0
/* The shares of max_send_buffer, and the queue of rings that wait for theirs. */

#include "queue/send_memory.h"

int ipoib_send_memory_create(struct ipoib_dev *priv)
{
	struct ipoib_send_memory *memory = kzalloc(sizeof(*memory), GFP_KERNEL);
	u32 part = ipoib_params.max_send_buffer * (SZ_1M / 32);

	if (!memory)
		return -ENOMEM;

	/* By default the backlogs hold what TCP Small Queues let 100 flows have at MTU 65520. */
	memory->backlog.limit = 22 * part;
	memory->ring_limit = 7 * part;
	memory->pending.limit = 3 * part;
	priv->send_memory = memory;
	return 0;
}

void ipoib_send_memory_destroy(struct ipoib_dev *priv)
{
	kfree(priv->send_memory);
}

void ipoib_ring_memory_init(struct ipoib_ring_memory *memory)
{
	spin_lock_init(&memory->lock);
	INIT_LIST_HEAD(&memory->starved);
	memory->completed_at = jiffies;
}

/* Adds @waiter at the end of the queue, unless it waits already. Bottom halves must be off. */
void ipoib_ring_memory_wait(struct ipoib_ring_memory *memory, struct list_head *waiter)
{
	spin_lock(&memory->lock);
	if (list_empty(waiter))
		list_add_tail(waiter, &memory->starved);
	spin_unlock(&memory->lock);
}

void ipoib_ring_memory_cancel(struct ipoib_ring_memory *memory, struct list_head *waiter)
{
	spin_lock(&memory->lock);
	list_del_init(waiter);
	spin_unlock(&memory->lock);
}

/* Removes and returns the first waiter, or returns NULL. */
struct list_head *ipoib_ring_memory_next(struct ipoib_ring_memory *memory)
{
	struct list_head *waiter = NULL;

	spin_lock(&memory->lock);
	if (!list_empty(&memory->starved)) {
		waiter = memory->starved.next;
		list_del_init(waiter);
	}
	spin_unlock(&memory->lock);
	return waiter;
}
