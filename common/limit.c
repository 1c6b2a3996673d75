// SPDX-License-Identifier: GPL-2.0
/*
 * A limit counts as reached until a minute after it last held something back. Only the
 * start of that time is logged, so an overload gives one line however long it lasts, and
 * ipoibctl shows it meanwhile.
 */

#include "common/limit.h"

#define IPOIB_LIMIT_MEMORY	(60 * HZ)

/* Each text begins with the name that ipoibctl shows. A retired limit has no text. */
static const char *const ipoib_limit_texts[] = {
	[IPOIB_LIMIT_SEND_MEMORY]	   = "send-memory (max_send_buffer)",
	[IPOIB_LIMIT_RECEIVE_MEMORY]	   = "receive-memory (max_receive_buffer)",
	[IPOIB_LIMIT_ACCEPTED_CONNECTIONS] = "accepted-connections",
	[IPOIB_LIMIT_OPENED_CONNECTIONS]   = "opened-connections",
	[IPOIB_LIMIT_COMPLETION_QUEUES]	   = "completion-queues",
	[IPOIB_LIMIT_PEERS]		   = "peers",
	[IPOIB_LIMIT_GROUPS]		   = "groups",
	[IPOIB_LIMIT_PATHS]		   = "paths",
};

static_assert(ARRAY_SIZE(ipoib_limit_texts) == IPOIB_NR_LIMITS);

const char *ipoib_limit_text(enum ipoib_limit limit)
{
	return ipoib_limit_texts[limit];
}

static bool ipoib_limit_is_recent(unsigned long reached_at)
{
	return reached_at &&
	       time_in_range_open(jiffies | 1, reached_at, reached_at + IPOIB_LIMIT_MEMORY);
}

/*
 * Records that @priv has hit @limit, and logs a warning if the previous hit was not within
 * IPOIB_LIMIT_MEMORY. It may be called in any context, and is cheap enough to call for every
 * packet that is dropped.
 */
void ipoib_limit_reached(struct ipoib_dev *priv, enum ipoib_limit limit)
{
	unsigned long *reached_at = &priv->limit_reached_at[limit];
	unsigned long now = jiffies | 1;

	if (READ_ONCE(*reached_at) != now && !ipoib_limit_is_recent(xchg(reached_at, now)))
		netdev_warn(priv->netdev, "limit reached: %s\n", ipoib_limit_text(limit));
}

/* Returns a bit for each limit that counts as reached. */
u32 ipoib_limits_recent(const struct ipoib_dev *priv)
{
	unsigned int i;
	u32 recent = 0;

	for (i = 0; i < IPOIB_NR_LIMITS; i++)
		if (ipoib_limit_is_recent(READ_ONCE(priv->limit_reached_at[i])))
			recent |= BIT(i);
	return recent;
}
