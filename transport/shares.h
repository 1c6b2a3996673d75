/* SPDX-License-Identifier: GPL-2.0 */
/* What each remote port holds of an interface's accepted connections. Under the caller's mutex. */
#ifndef IPOIB_SHARES_H
#define IPOIB_SHARES_H

#include <linux/rbtree.h>
#include <linux/xarray.h>

/**
 * struct ipoib_share - the connections and REQs of one remote port
 * @lid: the port's LID
 * @members: all of them; the share exists as long as there is one
 * @admitted: those that count against the limit, oldest first
 * @nr_admitted: how many those are
 * @nr_requests: how many REQs wait, or were rejected and are not yet freed
 * @by_size: in the tree that is ordered by @nr_admitted
 */
struct ipoib_share {
	u32 lid;
	struct list_head members;
	struct list_head admitted;
	unsigned int nr_admitted;
	unsigned int nr_requests;
	struct rb_node by_size;
};

struct ipoib_shares {
	struct xarray by_lid;
	struct rb_root_cached by_size;	/* the largest first */
};

void ipoib_shares_init(struct ipoib_shares *shares);
struct ipoib_share *ipoib_shares_find(struct ipoib_shares *shares, u32 lid);
struct ipoib_share *ipoib_shares_largest(struct ipoib_shares *shares);

struct ipoib_share *ipoib_share_join(struct ipoib_shares *shares, u32 lid,
				     struct list_head *member);
void ipoib_share_leave(struct ipoib_shares *shares, struct ipoib_share *share,
		       struct list_head *member);
void ipoib_share_admit(struct ipoib_shares *shares, struct ipoib_share *share,
		       struct list_head *node);
void ipoib_share_dismiss(struct ipoib_shares *shares, struct ipoib_share *share,
			 struct list_head *node);

#endif
