// SPDX-License-Identifier: GPL-2.0
/*
 * We are a full member of the broadcast group and of those in the interface's
 * multicast list, and a send-only member of any other that we send to. One work
 * item handles all groups, so that it can limit the load that they put on the SA.
 */

#include <linux/rtnetlink.h>

#include "common/limit.h"
#include "dest/group.h"
#include "dest/mcast.h"

/*
 * The most groups of the multicast list that we join. The groups of neighbour discovery
 * are counted apart, so that no other groups can keep them out. In the initial namespace
 * the limit is the number of multicast LIDs that a subnet can have. Elsewhere it is a
 * multiple of max_groups.
 */
#define IPOIB_MAX_LISTED		16384
#define IPOIB_CONTAINER_LISTED_FACTOR	2

#define IPOIB_MGID_SIGNATURE_IPV6	0x601b

/*
 * Returns @gid with our present P_Key in it. The stack builds a group's address
 * only once, and the P_Key may have changed since.
 */
static union ib_gid ipoib_mgid(struct ipoib_dev *priv, const u8 *gid)
{
	union ib_gid mgid;

	memcpy(&mgid, gid, sizeof(mgid));
	mgid.raw[IPOIB_MGID_PKEY] = priv->pkey >> 8;
	mgid.raw[IPOIB_MGID_PKEY + 1] = priv->pkey;
	return mgid;
}

/* Whether we must not join @mgid: umcast is set, and another user of this port has joined it. */
static bool ipoib_mcast_left_to_user(struct ipoib_dev *priv, union ib_gid *mgid)
{
	struct ib_sa_mcmember_rec rec;

	return READ_ONCE(priv->umcast) &&
	       !ib_sa_get_mcmember_rec(priv->port->hca, priv->port->num, mgid, &rec);
}

/* Whether @mgid stands for a solicited-node group, or that of all nodes or all routers. */
static bool ipoib_mgid_is_discovery(const union ib_gid *mgid)
{
	u64 group_id = be64_to_cpu(mgid->global.interface_id);

	if ((mgid->raw[2] << 8 | mgid->raw[3]) != IPOIB_MGID_SIGNATURE_IPV6)
		return false;
	return group_id >> 24 == 0x1ff || group_id == 1 || group_id == 2;
}

/*
 * Marks the groups in the interface's multicast list, and creates those that are missing.
 * If memory is short, it leaves list_changed set and is called again.
 *
 * At the limit the oldest entries keep their groups, and newer entries get none. An evicted
 * send-only group comes back with the next packet that we send to it. Nothing would bring
 * back a group that is only listened to, so evicting it would cut its listener off for
 * good.
 */
static void ipoib_mcast_read_list(struct ipoib_mcast *mcast)
	__must_hold(&mcast->lock)
{
	bool host = net_eq(dev_net(mcast->priv->netdev), &init_net);
	unsigned int limit = host ? IPOIB_MAX_LISTED :
				    IPOIB_CONTAINER_LISTED_FACTOR * ipoib_params.max_groups;
	unsigned int nr_ordinary = 0, nr_discovery = 0;
	struct netdev_hw_addr *entry;
	struct ipoib_group *group;

	mcast->list_changed = false;
	ipoib_groups_clear_listed(mcast);

	netdev_for_each_mc_addr(entry, mcast->priv->netdev) {
		union ib_gid mgid = ipoib_mgid(mcast->priv,
					       entry->addr + offsetof(struct ipoib_addr, gid));
		bool discovery = ipoib_mgid_is_discovery(&mgid);
		unsigned int *count = discovery ? &nr_discovery : &nr_ordinary;

		/*
		 * Skip addresses whose multicast prefix or scope differs from the
		 * broadcast GID's.
		 */
		if (memcmp(&mgid, ipoib_broadcast_gid(mcast->priv), IPOIB_MGID_SCOPE + 1))
			continue;
		if (*count >= limit) {
			ipoib_limit_reached(mcast->priv, IPOIB_LIMIT_GROUPS);
			continue;
		}

		group = ipoib_group_find(mcast, &mgid);
		if (!group && ipoib_mcast_left_to_user(mcast->priv, &mgid))
			continue;
		if (!group)
			group = ipoib_group_create(mcast, &mgid);
		if (group) {
			ipoib_group_set_listed(group, discovery);
			(*count)++;
		} else {
			mcast->list_changed = true;
		}
	}
}

static void ipoib_mcast_work(struct work_struct *work)
{
	struct ipoib_mcast *mcast = container_of(work, struct ipoib_mcast, work.work);
	struct ipoib_group *broadcast;
	unsigned int noio = memalloc_noio_save();
	unsigned long delay;

	netif_addr_lock_bh(mcast->priv->netdev);
	spin_lock(&mcast->lock);
	broadcast = mcast->broadcast;
	if (broadcast && mcast->list_changed)
		ipoib_mcast_read_list(mcast);
	if (broadcast && mcast->fabric_changed) {
		mcast->fabric_changed = false;
		ipoib_groups_forget_failures(mcast);
	}
	list_splice_tail_init(&mcast->fresh, &mcast->groups);
	delay = mcast->list_changed ? IPOIB_JOIN_RETRY : IPOIB_SEND_ONLY_TIME;
	spin_unlock(&mcast->lock);
	netif_addr_unlock_bh(mcast->priv->netdev);

	if (broadcast) {
		delay = min(delay, ipoib_groups_update(mcast, broadcast));
		ipoib_run_at(&mcast->work, jiffies + delay);
	}
	memalloc_noio_restore(noio);
}

/*
 * Consumes @skb, which is for the multicast link address @addr. Returns the send queue that
 * may now need a doorbell, or NULL.
 */
struct ipoib_sendq *ipoib_mcast_xmit(struct ipoib_dev *priv, struct sk_buff *skb,
				     const struct ipoib_addr *addr, bool more)
{
	union ib_gid mgid = ipoib_mgid(priv, addr->gid);

	return ipoib_group_xmit(priv->mcast, skb, &mgid, more);
}

/* The interface's multicast list has changed. */
void ipoib_mcast_sync(struct ipoib_dev *priv)
{
	spin_lock_bh(&priv->mcast->lock);
	priv->mcast->list_changed = true;
	ipoib_mcast_kick(priv->mcast);
	spin_unlock_bh(&priv->mcast->lock);
}

/* A port event came, so a join that failed may work now. */
void ipoib_mcast_retry_joins(struct ipoib_dev *priv)
{
	spin_lock_bh(&priv->mcast->lock);
	priv->mcast->fabric_changed = true;
	ipoib_mcast_kick(priv->mcast);
	spin_unlock_bh(&priv->mcast->lock);
}

/*
 * Copies the SA's record of the broadcast group to @rec and returns 0, if we can send to that
 * group. Otherwise returns the error of the failed join, or -EINPROGRESS if none has failed.
 */
int ipoib_mcast_broadcast(struct ipoib_dev *priv, struct ib_sa_mcmember_rec *rec)
{
	struct ipoib_mcast *mcast = priv->mcast;
	int err;

	spin_lock_bh(&mcast->lock);
	err = ipoib_group_status(mcast->broadcast);
	if (!err)
		*rec = mcast->broadcast_rec;
	spin_unlock_bh(&mcast->lock);
	return err;
}

void ipoib_mcast_list(struct ipoib_dev *priv, struct ipoib_snapshot *snap)
{
	spin_lock_bh(&priv->mcast->lock);
	ipoib_groups_list(priv->mcast, snap);
	spin_unlock_bh(&priv->mcast->lock);
}

/* Starts to join the broadcast group, and then the others. Does nothing if already started. */
int ipoib_mcast_start(struct ipoib_dev *priv)
{
	union ib_gid mgid = ipoib_mgid(priv, ipoib_broadcast_gid(priv));
	struct ipoib_mcast *mcast = priv->mcast;

	ASSERT_RTNL();

	if (mcast->broadcast)
		return 0;

	spin_lock_bh(&mcast->lock);
	mcast->broadcast = ipoib_group_create(mcast, &mgid);
	list_splice_init(&mcast->fresh, &mcast->groups);
	mcast->list_changed = true;
	ipoib_mcast_kick(mcast);
	spin_unlock_bh(&mcast->lock);
	return mcast->broadcast ? 0 : -ENOMEM;
}

/*
 * Leaves and frees every group, and cancels the joins in flight. Once
 * mcast->broadcast is NULL, senders create no groups and nothing kicks the work
 * item, so it stays cancelled.
 */
void ipoib_mcast_stop(struct ipoib_dev *priv)
{
	struct ipoib_mcast *mcast = priv->mcast;

	ASSERT_RTNL();

	spin_lock_bh(&mcast->lock);
	mcast->broadcast = NULL;
	spin_unlock_bh(&mcast->lock);
	cancel_delayed_work_sync(&mcast->work);
	ipoib_groups_free(mcast);
}

int ipoib_mcast_create(struct ipoib_dev *priv)
{
	struct ipoib_mcast *mcast = kzalloc(sizeof(*mcast), GFP_KERNEL);

	if (!mcast)
		return -ENOMEM;

	mcast->priv = priv;
	get_random_bytes(&mcast->hash_key, sizeof(mcast->hash_key));
	spin_lock_init(&mcast->lock);
	INIT_LIST_HEAD(&mcast->send_only.members);
	INIT_LIST_HEAD(&mcast->groups);
	INIT_LIST_HEAD(&mcast->fresh);
	INIT_DELAYED_WORK(&mcast->work, ipoib_mcast_work);
	priv->mcast = mcast;
	return 0;
}

void ipoib_mcast_destroy(struct ipoib_dev *priv)
{
	kfree(priv->mcast);
}
