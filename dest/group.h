/* SPDX-License-Identifier: GPL-2.0 */
/* Our membership of one multicast group. */
#ifndef IPOIB_GROUP_H
#define IPOIB_GROUP_H

#include <linux/hashtable.h>
#include <rdma/ib_sa.h>

#include "common/snapshot.h"

#define IPOIB_SEND_ONLY_TIME	(60 * HZ)
#define IPOIB_JOIN_RETRY	(HZ / 2)

struct ipoib_group;

/* An interface's groups. */
struct ipoib_mcast {
	struct ipoib_dev *priv;
	void (*broadcast_changed)(struct ipoib_dev *priv);
	struct delayed_work work;

	/* The work item's own. */
	struct list_head groups;	/* broadcast comes first */
	unsigned int joining;
	bool sa_slow;			/* the last join timed out, so one at a time */

	spinlock_t lock;		/* all below */
	DECLARE_HASHTABLE(hash, 8);
	struct list_head fresh;		/* not yet in @groups */
	struct ipoib_group *broadcast;	/* NULL while stopped */
	struct ib_sa_mcmember_rec broadcast_rec;
	unsigned int count;
	unsigned int nr_listed;
	bool list_changed;
	bool fabric_changed;
};

/* Under mcast->lock */
struct ipoib_group *ipoib_group_find(struct ipoib_mcast *mcast, const union ib_gid *mgid);
struct ipoib_group *ipoib_group_create(struct ipoib_mcast *mcast, const union ib_gid *mgid);
void ipoib_group_set_listed(struct ipoib_group *group);
int ipoib_group_status(const struct ipoib_group *group);
void ipoib_groups_clear_listed(struct ipoib_mcast *mcast);
void ipoib_groups_forget_failures(struct ipoib_mcast *mcast);
void ipoib_groups_list(struct ipoib_mcast *mcast, struct ipoib_snapshot *snap);

struct ipoib_sendq *ipoib_group_xmit(struct ipoib_mcast *mcast, struct sk_buff *skb,
				     const union ib_gid *mgid, bool more);
unsigned long ipoib_groups_update(struct ipoib_mcast *mcast, struct ipoib_group *broadcast);
void ipoib_groups_free(struct ipoib_mcast *mcast);

static inline void ipoib_mcast_kick(struct ipoib_mcast *mcast)
{
	lockdep_assert_held(&mcast->lock);

	if (mcast->broadcast)
		ipoib_kick(&mcast->work);
}

#endif
