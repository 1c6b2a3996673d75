/* SPDX-License-Identifier: GPL-2.0 */
/* How max_send_buffer is divided among the places where outgoing packets wait. */
#ifndef IPOIB_SEND_MEMORY_H
#define IPOIB_SEND_MEMORY_H

#include "common/budget.h"
#include "ipoib.h"

/* The most that waits for a destination which takes nothing. It is well above wmem_default. */
#define IPOIB_MAX_SILENT_BYTES	SZ_2M

/**
 * struct ipoib_send_memory - an interface's limits for outgoing packets, in truesize
 * @backlog: packets that wait for room in a ring
 * @pending: packets that wait for a path, a connection or a group
 * @ring_limit: packets in rings; each channel gets an equal share
 *
 * The shares are fixed because only a backlog can give memory back on demand. A
 * packet in a ring belongs to the HCA until it completes.
 */
struct ipoib_send_memory {
	struct ipoib_budget backlog;
	struct ipoib_budget pending;
	u32 ring_limit;
};

/**
 * struct ipoib_ring_memory - what the send rings of one channel hold
 * @bytes: the truesize of their packets
 * @completed: the queues that the present poll has completed sends of; only NAPI uses it
 * @completed_at: when a poll last did so, in jiffies
 * @lock: protects @starved
 * @starved: send queues whose ring is empty, and that wait their turn for memory
 */
struct ipoib_ring_memory {
	atomic_t bytes;
	struct ipoib_sendq *completed;
	unsigned long completed_at;
	spinlock_t lock;	/* see above */
	struct list_head starved;
};

int ipoib_send_memory_create(struct ipoib_dev *priv);
void ipoib_send_memory_destroy(struct ipoib_dev *priv);

void ipoib_ring_memory_init(struct ipoib_ring_memory *memory);
void ipoib_ring_memory_wait(struct ipoib_ring_memory *memory, struct list_head *waiter);
void ipoib_ring_memory_cancel(struct ipoib_ring_memory *memory, struct list_head *waiter);
struct list_head *ipoib_ring_memory_next(struct ipoib_ring_memory *memory);

static inline bool ipoib_ring_memory_has_waiters(const struct ipoib_ring_memory *memory)
{
	return !list_empty(&memory->starved);
}

/* Whether a channel uses less than its share, divided by @divisor. */
static inline bool ipoib_ring_memory_below(const struct ipoib_dev *priv,
					   const struct ipoib_ring_memory *memory, u32 divisor)
{
	u64 scaled = (u64)atomic_read(&memory->bytes) * READ_ONCE(priv->nr_channels) * divisor;

	return scaled < priv->send_memory->ring_limit;
}

#endif
