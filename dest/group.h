/* SPDX-License-Identifier: GPL-2.0 */
/* Our membership of one multicast group. */
#ifndef IPOIB_GROUP_H
#define IPOIB_GROUP_H

#include <linux/hashtable.h>
#include <linux/siphash.h>
#include <rdma/ib_sa.h>

#include "common/sampler.h"
#include "common/snapshot.h"

/* We leave a send-only group when we have sent nothing to it for this long. */
#define IPOIB_SEND_ONLY_TIME	(60 * HZ)
/* The delay after the first failed join. It doubles with further failures. */
#define IPOIB_JOIN_RETRY	(HZ / 2)

struct ipoib_group;

/**
 * struct ipoib_mcast - the table of an interface's multicast groups
 * @priv: the interface
 * @hash_key: the secret of the hash function
 * @work: joins, leaves and frees the groups
 * @groups: the groups that @work has seen, with the broadcast group first
 * @sa_slow: the last join timed out, so only one join of each join queue may be in flight
 * @lock: protects the members after it
 * @hash: all groups by MGID; senders read it under RCU
 * @fresh: new groups, which @work has yet to move to @groups
 * @broadcast: the broadcast group, or NULL while multicast is stopped
 * @broadcast_rec: the SA's record of the broadcast group
 * @send_only: the groups that are only sent to, and may be evicted
 * @nr_evicted: how many groups were evicted, and have yet to be freed by @work
 * @list_changed: @work must read the interface's multicast list again
 * @fabric_changed: a port event came, so @work must retry failed joins soon
 */
struct ipoib_mcast {
	struct ipoib_dev *priv;
	hsiphash_key_t hash_key;
	struct delayed_work work;

	/* Only the work item uses these. */
	struct list_head groups;
	bool sa_slow;

	spinlock_t lock;		/* protects all below */
	DECLARE_HASHTABLE(hash, 8);
	struct list_head fresh;
	struct ipoib_group *broadcast;
	struct ib_sa_mcmember_rec broadcast_rec;
	struct ipoib_sampler send_only;
	unsigned int nr_evicted;
	bool list_changed;
	bool fabric_changed;
};

/* Under mcast->lock */
struct ipoib_group *ipoib_group_find(struct ipoib_mcast *mcast, const union ib_gid *mgid);
struct ipoib_group *ipoib_group_create(struct ipoib_mcast *mcast, const union ib_gid *mgid);
void ipoib_group_set_listed(struct ipoib_group *group, bool discovery);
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
