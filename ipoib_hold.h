/* SPDX-License-Identifier: GPL-2.0 */
/* Packets that wait, in order, for a path, a connection or a group. */
#ifndef IPOIB_HOLD_H
#define IPOIB_HOLD_H

#include "ipoib_stats.h"

/* Its owner's lock protects it. */
struct ipoib_hold {
	struct sk_buff_head packets;
	unsigned int bytes;
	unsigned long since;
	bool orphaned;
};

void ipoib_hold_init(struct ipoib_hold *hold);
bool ipoib_hold_add(struct ipoib_dev *priv, struct ipoib_hold *hold, struct sk_buff *skb);
void ipoib_hold_take(struct ipoib_dev *priv, struct ipoib_hold *hold, struct sk_buff_head *list);
void ipoib_hold_drop(struct ipoib_dev *priv, struct ipoib_hold *hold, enum ipoib_counter why);
bool ipoib_hold_age(struct ipoib_hold *hold);

static inline bool ipoib_hold_empty(const struct ipoib_hold *hold)
{
	return skb_queue_empty(&hold->packets);
}

#endif
