/* SPDX-License-Identifier: GPL-2.0 */
/* Packets that wait for a slot in a send ring. The send queue's lock protects them. */
#ifndef IPOIB_BACKLOG_H
#define IPOIB_BACKLOG_H

#include "queue/ah.h"

/* The limit for one destination, in bytes of truesize. It is well above wmem_default. */
#define IPOIB_MAX_BACKLOG	SZ_2M

struct ipoib_backlog {
	struct sk_buff_head packets;
	u32 bytes;
};

void ipoib_backlog_init(struct ipoib_backlog *backlog);
void ipoib_backlog_add(struct ipoib_backlog *backlog, struct sk_buff *skb, struct ipoib_dest dest);
struct sk_buff *ipoib_backlog_take(struct ipoib_backlog *backlog, struct ipoib_dest *dest);
void ipoib_backlog_orphan(struct ipoib_backlog *backlog);

/* May be called without the lock. */
static inline bool ipoib_backlog_empty(const struct ipoib_backlog *backlog)
{
	return skb_queue_empty_lockless(&backlog->packets);
}

#endif
