/* SPDX-License-Identifier: GPL-2.0 */
/* Our membership of one multicast group. */
#ifndef IPOIB_GROUP_H
#define IPOIB_GROUP_H

#include <linux/hashtable.h>
#include <rdma/ib_sa.h>

#include "ipoib_hold.h"

#define IPOIB_SEND_ONLY_TIME	(60 * HZ)
#define IPOIB_JOIN_RETRY	(HZ / 2)

struct ipoib_group {
	struct hlist_node hash;
	union ib_gid mgid;
	struct ipoib_ah __rcu *ah;
	unsigned long created;
	unsigned long last_used;
	struct ipoib_mcast *mcast;

	/* Under mcast->lock. */
	struct ipoib_hold hold;
	bool answered;
	int status;
	int error;			/* of the last join, if it left no AH */
	struct ib_sa_mcmember_rec answer;

	/* The work item's own, though reports peek. */
	struct list_head node;
	enum ipoib_group_state state;
	struct ib_sa_multicast *membership;
	bool listed;			/* we want to receive it */
	bool as_guest;
	u8 join_state;
	u8 failures;
	u16 mlid;
	u16 attached_lid;
	unsigned long join_after;

	struct rcu_head rcu;
};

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

struct ipoib_group *ipoib_group_find(struct ipoib_mcast *mcast, const union ib_gid *mgid);
struct ipoib_group *ipoib_group_add(struct ipoib_mcast *mcast, const union ib_gid *mgid);
unsigned long ipoib_group_tend(struct ipoib_group *group, bool may_join);
void ipoib_group_unhash(struct ipoib_group *group);
void ipoib_group_free(struct ipoib_group *group);

static inline void ipoib_mcast_kick(struct ipoib_mcast *mcast)
{
	lockdep_assert_held(&mcast->lock);

	if (mcast->broadcast)
		ipoib_kick(&mcast->work);
}

#endif
