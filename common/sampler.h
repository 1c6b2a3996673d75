/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Chooses whom a full table evicts. Keeping a table in order of use would cost every
 * packet a lock. So a search looks at a few members only, and the next search goes on
 * from there. The caller provides the lock.
 */
#ifndef IPOIB_SAMPLER_H
#define IPOIB_SAMPLER_H

#include <linux/jiffies.h>
#include <linux/list.h>

#define IPOIB_SAMPLE_SIZE	8U

struct ipoib_sampler {
	struct list_head members;
	unsigned int count;
};

/* @node starts as an empty list. Adding or removing it twice does no harm. */
static inline void ipoib_sampler_add(struct ipoib_sampler *sampler, struct list_head *node)
{
	if (!list_empty(node))
		return;
	list_add_tail(node, &sampler->members);
	sampler->count++;
}

static inline void ipoib_sampler_remove(struct ipoib_sampler *sampler, struct list_head *node)
{
	if (list_empty(node))
		return;
	list_del_init(node);
	sampler->count--;
}

/* The jiffies since @last_used, which another CPU may just have set to a later time than ours. */
static inline long ipoib_unused_for(unsigned long last_used)
{
	return max_t(long, jiffies - last_used, 0);
}

/*
 * Calls @rate for the next IPOIB_SAMPLE_SIZE members, and returns the one with the highest
 * rating, or NULL if no rating is at least @least. A rating is usually ipoib_unused_for(),
 * or negative for a member that must stay.
 */
static inline struct list_head *ipoib_sampler_pick(struct ipoib_sampler *sampler,
						   long (*rate)(struct list_head *node), long least)
{
	struct list_head *node, *victim = NULL;
	unsigned int i;
	long rating;

	for (i = 0; i < min(sampler->count, IPOIB_SAMPLE_SIZE); i++) {
		node = sampler->members.next;
		list_rotate_left(&sampler->members);
		rating = rate(node);
		if (rating >= least) {
			victim = node;
			least = rating + 1;
		}
	}
	return victim;
}

#endif
