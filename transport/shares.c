// SPDX-License-Identifier: GPL-2.0
/*
 * A port is known by its LID. A REQ may name any GID, and so claim any number of
 * shares. It may name any LID too, but the REP goes there, so that such a
 * connection stays idle and is the first to be evicted.
 */

#include <linux/slab.h>

#include "ipoib.h"
#include "transport/shares.h"

void ipoib_shares_init(struct ipoib_shares *shares)
{
	xa_init(&shares->by_lid);
	shares->by_size = RB_ROOT_CACHED;
}

struct ipoib_share *ipoib_shares_find(struct ipoib_shares *shares, u32 lid)
{
	return xa_load(&shares->by_lid, lid);
}

struct ipoib_share *ipoib_shares_largest(struct ipoib_shares *shares)
{
	return rb_entry_safe(rb_first_cached(&shares->by_size), struct ipoib_share, by_size);
}

static bool ipoib_share_larger(struct rb_node *a, const struct rb_node *b)
{
	return rb_entry(a, struct ipoib_share, by_size)->nr_admitted >
	       rb_entry(b, struct ipoib_share, by_size)->nr_admitted;
}

static struct ipoib_share *ipoib_share_create(struct ipoib_shares *shares, u32 lid)
{
	struct ipoib_share *share = kzalloc(sizeof(*share), GFP_NOIO);

	if (!share || xa_insert(&shares->by_lid, lid, share, GFP_NOIO)) {
		kfree(share);
		return NULL;
	}
	share->lid = lid;
	INIT_LIST_HEAD(&share->members);
	INIT_LIST_HEAD(&share->admitted);
	rb_add_cached(&share->by_size, &shares->by_size, ipoib_share_larger);
	return share;
}

/* Adds @member to the share of @lid, and returns that. Returns NULL if there is no memory. */
struct ipoib_share *ipoib_share_join(struct ipoib_shares *shares, u32 lid,
				     struct list_head *member)
{
	struct ipoib_share *share = ipoib_shares_find(shares, lid);

	if (!share)
		share = ipoib_share_create(shares, lid);
	if (share)
		list_add_tail(member, &share->members);
	return share;
}

void ipoib_share_leave(struct ipoib_shares *shares, struct ipoib_share *share,
		       struct list_head *member)
{
	list_del(member);
	if (!list_empty(&share->members))
		return;
	rb_erase_cached(&share->by_size, &shares->by_size);
	xa_erase(&shares->by_lid, share->lid);
	kfree(share);
}

static void ipoib_share_resize(struct ipoib_shares *shares, struct ipoib_share *share, int change)
{
	rb_erase_cached(&share->by_size, &shares->by_size);
	share->nr_admitted += change;
	rb_add_cached(&share->by_size, &shares->by_size, ipoib_share_larger);
}

void ipoib_share_admit(struct ipoib_shares *shares, struct ipoib_share *share,
		       struct list_head *node)
{
	list_add_tail(node, &share->admitted);
	ipoib_share_resize(shares, share, 1);
}

void ipoib_share_dismiss(struct ipoib_shares *shares, struct ipoib_share *share,
			 struct list_head *node)
{
	list_del(node);
	ipoib_share_resize(shares, share, -1);
}
