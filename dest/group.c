// SPDX-License-Identifier: GPL-2.0
/*
 * The life of a multicast group.
 *
 * A group that is in the interface's multicast list is called listed, and we join
 * it as a full member. Any other group is created by the first packet to it,
 * joined as a send-only member, and freed when no more packets come.
 *
 * The SA's callback only records its answer, and the multicast work item does the
 * rest. A group keeps its address handle while it is joined again, so traffic goes
 * on when the SM restarts.
 *
 * Any user can send to any number of groups, and IPv6 must still find its
 * neighbours. So a full table evicts, only a few joins are with the SA at a time,
 * and the groups of neighbour discovery queue for the SA apart from the others.
 */

#include "common/limit.h"
#include "common/trace.h"
#include "dest/group.h"
#include "dest/pending.h"
#include "packet/ndisc.h"
#include "queue/ah.h"
#include "sa/mad.h"
#include "transport/datagram.h"

/*
 * Joining as a send-only full member creates the group, which takes a multicast LID. Many
 * switches have only 1024, and without a free LID a new host cannot join its solicited-node
 * group. So an interface has at most this many such memberships. It joins further send-only
 * groups as a non-member, which works only if the group exists already.
 */
#define IPOIB_MAX_KEPT_ALIVE	512

/* A group that was sent to this recently is busy. */
#define IPOIB_BUSY_TIME		HZ

#define IPOIB_MAX_JOINS		16	/* in flight, for each join queue */
#define IPOIB_MAX_LEAVES	16	/* of unused groups, in one run of the work item */
#define IPOIB_LEAVE_PAUSE	(HZ / 10)

/* How often the delay between failed joins may double. */
#define IPOIB_BROADCAST_DOUBLINGS 2
#define IPOIB_JOIN_DOUBLINGS	3
#define IPOIB_TIMEOUT_DOUBLINGS	5

/*
 * All hosts see a change of the fabric at once. So that they do not all ask the SA
 * together, each waits a random part of this time before it joins again.
 */
#define IPOIB_REJOIN_SPREAD	(IPOIB_JOIN_RETRY / 4)

#define IPOIB_FULL_MEMBER	BIT(FULLMEMBER_JOIN)
#define IPOIB_SEND_ONLY		BIT(SENDONLY_FULLMEMBER_JOIN)
/*
 * The fallback for an SA without send-only full membership. Such a join neither
 * creates the group nor keeps it alive.
 */
#define IPOIB_SEND_ONLY_NON_MEMBER	BIT(SENDONLY_NONMEBER_JOIN)

/**
 * struct ipoib_group - one multicast group of an interface
 * @hash: in mcast->hash, unless it has been evicted
 * @mgid: the group's address
 * @ah: the address handle for senders, or NULL while we cannot send
 * @created: when it was created, in jiffies
 * @last_used: when a packet was last sent to it, in jiffies
 * @mcast: the table that it is in
 * @sent_to: in mcast->send_only, or empty
 * @discovery: neighbour discovery needs the group
 * @needed_at: when neighbour discovery last asked for the group, in jiffies
 * @pending: packets that wait for the join
 * @answered: @status and @answer are new, and the work item has yet to act on them
 * @status: the result that ib_sa reported
 * @error: why the last join failed, if that left the group without @ah
 * @answer: the record that ib_sa reported
 * @node: in mcast->fresh or mcast->groups
 * @due: in a join queue, during one run of the work item
 * @state: how far the join has got. A waiting group is not a member, and may join from
 *	@join_after on.
 * @membership: ib_sa's handle, except in IPOIB_GROUP_WAITING
 * @listed: we want to receive the group's packets
 * @as_non_member: the next send-only join uses IPOIB_SEND_ONLY_NON_MEMBER
 * @join_state: the kind of membership that we last asked for, or 0
 * @failures: how often the retry delay has doubled
 * @mlid: the group's LID
 * @attached_lid: the LID with which the UD QP is attached to the group, or 0
 * @join_after: the earliest time for the next join, in jiffies
 * @rcu: for freeing it
 */
struct ipoib_group {
	struct hlist_node hash;
	union ib_gid mgid;
	struct ipoib_ah __rcu *ah;
	unsigned long created;
	unsigned long last_used;
	struct ipoib_mcast *mcast;

	/* Under mcast->lock. */
	struct list_head sent_to;
	bool discovery;
	unsigned long needed_at;
	struct ipoib_pending pending;
	bool answered;
	int status;
	int error;
	struct ib_sa_mcmember_rec answer;

	/* Only the work item changes these. Snapshots and senders read some of them. */
	struct list_head node;
	struct list_head due;
	enum ipoib_group_state state;
	struct ib_sa_multicast *membership;
	bool listed;
	bool as_non_member;
	u8 join_state;
	u8 failures;
	u16 mlid;
	u16 attached_lid;
	unsigned long join_after;

	struct rcu_head rcu;
};

/* The groups that are due to join, and how many joins of their kind are in flight. */
struct ipoib_join_queue {
	struct list_head due;
	unsigned int joining;
};

/* What one run of the work item gathers from all groups. */
struct ipoib_group_survey {
	struct ipoib_join_queue discovery;
	struct ipoib_join_queue ordinary;
	unsigned int kept_alive;
	unsigned int leaves;
};

static u32 ipoib_group_hash(const struct ipoib_mcast *mcast, const union ib_gid *mgid)
{
	return hsiphash(mgid, sizeof(*mgid), &mcast->hash_key);
}

struct ipoib_group *ipoib_group_find(struct ipoib_mcast *mcast, const union ib_gid *mgid)
{
	struct ipoib_group *group;

	hash_for_each_possible_rcu(mcast->hash, group, hash, ipoib_group_hash(mcast, mgid),
				   lockdep_is_held(&mcast->lock))
		if (!memcmp(&group->mgid, mgid, sizeof(*mgid)))
			return group;
	return NULL;
}

struct ipoib_group *ipoib_group_create(struct ipoib_mcast *mcast, const union ib_gid *mgid)
	__must_hold(&mcast->lock)
{
	struct ipoib_group *group = kzalloc(sizeof(*group), GFP_ATOMIC | __GFP_NOWARN);

	if (!group)
		return NULL;

	group->mgid = *mgid;
	group->mcast = mcast;
	group->created = jiffies;
	group->join_after = jiffies;
	/* A group that we never send to is freed as soon as it is no longer listed. */
	group->last_used = jiffies - IPOIB_SEND_ONLY_TIME;
	ipoib_pending_init(&group->pending);
	INIT_LIST_HEAD(&group->sent_to);
	hash_add_rcu(mcast->hash, &group->hash, ipoib_group_hash(mcast, mgid));
	list_add_tail(&group->node, &mcast->fresh);
	return group;
}

/* ib_sa calls this with the join's result, and later with -ENETRESET if the membership is lost. */
static int ipoib_group_answer(int status, struct ib_sa_multicast *membership)
{
	struct ipoib_group *group = membership->context;
	struct ipoib_mcast *mcast = group->mcast;

	spin_lock_bh(&mcast->lock);
	WRITE_ONCE(group->answered, true);
	group->status = status;
	group->answer = membership->rec;
	ipoib_mcast_kick(mcast);
	spin_unlock_bh(&mcast->lock);
	return 0;
}

static bool ipoib_group_is_broadcast(const struct ipoib_group *group)
{
	return list_is_first(&group->node, &group->mcast->groups);
}

static void ipoib_group_join_in(struct ipoib_group *group, unsigned long delay)
{
	WRITE_ONCE(group->join_after, jiffies + delay);
}

/* Entering IPOIB_GROUP_WAITING also gives up the SA membership, or cancels the join in flight. */
static void ipoib_group_set_state(struct ipoib_group *group, enum ipoib_group_state state)
{
	if (state != group->state)
		ipoib_trace(group, group->mcast->priv->netdev->name, &group->mgid, group->mlid,
			    group->state, state, NULL);
	WRITE_ONCE(group->state, state);
	if (state != IPOIB_GROUP_WAITING || !group->membership)
		return;

	/* This waits for the callback, so no answer can come after we discard the last one. */
	ib_sa_free_multicast(group->membership);
	group->membership = NULL;
	spin_lock_bh(&group->mcast->lock);
	group->answered = false;
	spin_unlock_bh(&group->mcast->lock);
}

/* Attaches the interface to the group at @lid, or detaches it if @lid is 0. */
static int ipoib_group_attach(struct ipoib_group *group, u16 lid)
{
	struct ipoib_dev *priv = group->mcast->priv;
	const struct ipoib_datagram_ops *ops = priv->datagram->ops;
	int err;

	if (group->attached_lid == lid)
		return 0;

	if (group->attached_lid) {
		/* A QP that stays attached can never be destroyed, so try twice. */
		err = ops->detach(priv, &group->mgid, group->attached_lid);
		if (err)
			err = ops->detach(priv, &group->mgid, group->attached_lid);
		if (err)
			return err;
		group->attached_lid = 0;
	}

	/*
	 * rdmavt returns -EINVAL while the QP restarts. We must not pass that on,
	 * since our callers take -EINVAL to mean that the SA refused the join.
	 */
	if (lid && ops->attach(priv, &group->mgid, lid))
		return -EIO;
	group->attached_lid = lid;
	return 0;
}

static struct ipoib_dest ipoib_group_dest(struct ipoib_ah *ah)
{
	return (struct ipoib_dest){ ah, IB_MULTICAST_QPN };
}

/*
 * Replaces group->ah with @ah, and records @error as the result of the join. The pending
 * packets are sent with @ah before lockless senders can see it, so that no new packet
 * overtakes them. If @ah is NULL, the pending packets are dropped.
 */
static void ipoib_group_publish(struct ipoib_group *group, struct ipoib_ah *ah, int error)
{
	struct ipoib_mcast *mcast = group->mcast;
	struct sk_buff_head list;
	struct sk_buff *skb;

	__skb_queue_head_init(&list);

	spin_lock_bh(&mcast->lock);
	if (ah)
		ipoib_pending_take(mcast->priv, &group->pending, &list);
	else
		ipoib_pending_drop(mcast->priv, &group->pending, IPOIB_TX_NO_GROUP);
	while ((skb = __skb_dequeue(&list)))
		ipoib_datagram_queue(mcast->priv, skb, ipoib_group_dest(ah),
				     !skb_queue_empty(&list));

	group->error = error;
	ipoib_ah_retire(rcu_replace_pointer(group->ah, ah, lockdep_is_held(&mcast->lock)));
	spin_unlock_bh(&mcast->lock);
}

static int ipoib_group_joined(struct ipoib_group *group, struct ib_sa_mcmember_rec *rec)
{
	struct ipoib_mcast *mcast = group->mcast;
	struct ipoib_port *port = mcast->priv->port;
	bool receive = group->join_state == IPOIB_FULL_MEMBER;
	struct rdma_ah_attr attr;
	struct ipoib_ah *ah;
	int err;

	if (ntohs(rec->mlid) < ntohs(IB_MULTICAST_LID_BASE) ||
	    rdma_mtu_enum_to_int(port->hca, port->num, rec->mtu) <= 0)
		return -EPROTO;

	err = ipoib_group_attach(group, receive ? ntohs(rec->mlid) : 0);
	if (err)
		return err;
	err = ib_init_ah_from_mcmember(port->hca, port->num, rec, NULL, IB_GID_TYPE_IB, &attr);
	if (err)
		return err;
	ah = ipoib_ah_create(port, &attr);
	if (IS_ERR(ah))
		return PTR_ERR(ah);

	if (ipoib_group_is_broadcast(group)) {
		spin_lock_bh(&mcast->lock);
		mcast->broadcast_rec = *rec;
		spin_unlock_bh(&mcast->lock);
	}
	WRITE_ONCE(group->mlid, ntohs(rec->mlid));
	ipoib_group_publish(group, ah, 0);
	group->failures = 0;
	ipoib_group_join_in(group, IPOIB_SEND_ONLY_TIME);
	ipoib_group_set_state(group, IPOIB_GROUP_JOINED);
	return 0;
}

/*
 * Returns how many times the delay between @group's joins may double, after a join has failed
 * with @err. The limit is low for the broadcast group while it has no address handle, because
 * the carrier waits for that join. It is highest for joins that time out, because ib_sa
 * repeats each one ten times, and that load can keep a slow SA from ever catching up.
 */
static u8 ipoib_group_max_doublings(struct ipoib_group *group, int err)
{
	if (ipoib_group_is_broadcast(group) && !rcu_access_pointer(group->ah))
		return IPOIB_BROADCAST_DOUBLINGS;
	if (err == -ETIMEDOUT)
		return IPOIB_TIMEOUT_DOUBLINGS;
	/*
	 * The delay does not grow for a group that we only send neighbour discovery to. The
	 * stack already limits the rate of its solicitations, and the neighbour may come up
	 * and create the group before the next solicitation.
	 */
	return READ_ONCE(group->discovery) && !group->listed ? 0 : IPOIB_JOIN_DOUBLINGS;
}

/*
 * Handles a failed join or a lost membership, and sets the time of @group's next join. An @err
 * of -EINVAL means that the SA refused the join.
 */
static void ipoib_group_failed(struct ipoib_group *group, int err)
{
	ipoib_group_set_state(group, IPOIB_GROUP_WAITING);
	if (err == -ENETRESET || err == -EAGAIN) {
		/* The port or the SM has changed. That is no reason to back off. */
		ipoib_group_join_in(group, ipoib_jitter(IPOIB_REJOIN_SPREAD));
		return;
	}
	if (err == -EINVAL && group->join_state != IPOIB_FULL_MEMBER) {
		/* Try the other kind of send-only join at once. Back off when both are refused. */
		group->as_non_member = group->join_state == IPOIB_SEND_ONLY;
		ipoib_group_join_in(group, 0);
		if (group->as_non_member)
			return;
	}
	group->failures = min(group->failures, ipoib_group_max_doublings(group, err));
	ipoib_group_join_in(group, ipoib_jitter(IPOIB_JOIN_RETRY << group->failures));
	group->failures++;

	/*
	 * The switches go on forwarding while the SM is silent, so a group that
	 * works keeps its address handle unless the SA has refused us.
	 */
	if (err == -EINVAL || !rcu_access_pointer(group->ah)) {
		ipoib_group_attach(group, 0);
		ipoib_group_publish(group, NULL, err);
	}
}

static int ipoib_group_join(struct ipoib_group *group, u8 join_state)
{
	ib_sa_comp_mask mask = IB_SA_MCMEMBER_REC_MGID | IB_SA_MCMEMBER_REC_PORT_GID |
			       IB_SA_MCMEMBER_REC_PKEY | IB_SA_MCMEMBER_REC_JOIN_STATE;
	struct ipoib_dev *priv = group->mcast->priv;
	struct ib_sa_multicast *membership;
	struct ib_sa_mcmember_rec rec = {};

	/* The join may have to create the group, so it gives the broadcast group's parameters. */
	if (!ipoib_group_is_broadcast(group) && join_state != IPOIB_SEND_ONLY_NON_MEMBER) {
		rec = group->mcast->broadcast_rec;
		rec.mtu_selector = IB_SA_EQ;
		rec.rate_selector = IB_SA_EQ;
		mask |= IB_SA_MCMEMBER_REC_QKEY | IB_SA_MCMEMBER_REC_TRAFFIC_CLASS |
			IB_SA_MCMEMBER_REC_MTU_SELECTOR | IB_SA_MCMEMBER_REC_MTU |
			IB_SA_MCMEMBER_REC_RATE_SELECTOR | IB_SA_MCMEMBER_REC_RATE |
			IB_SA_MCMEMBER_REC_SL | IB_SA_MCMEMBER_REC_FLOW_LABEL |
			IB_SA_MCMEMBER_REC_HOP_LIMIT;
	}
	rec.mgid = group->mgid;
	rec.port_gid = priv->gid;
	rec.pkey = htons(priv->pkey);
	rec.mlid = 0;
	rec.join_state = join_state;

	group->join_state = join_state;
	membership = ib_sa_join_multicast(&ipoib_sa_client, priv->port->hca, priv->port->num, &rec,
					  mask, GFP_KERNEL, ipoib_group_answer, group);
	if (IS_ERR(membership))
		return PTR_ERR(membership);

	group->membership = membership;
	ipoib_group_set_state(group, IPOIB_GROUP_JOINING);
	return 0;
}

/* The caller has unhashed the group, so no sender can add another pending packet. */
static void ipoib_group_free(struct ipoib_group *group)
{
	ipoib_group_set_state(group, IPOIB_GROUP_WAITING);
	ipoib_group_attach(group, 0);
	ipoib_group_publish(group, NULL, -ENETDOWN);
	list_del(&group->node);
	kfree_rcu(group, rcu);
}

static void ipoib_group_unhash(struct ipoib_group *group)
{
	lockdep_assert_held(&group->mcast->lock);

	ipoib_sampler_remove(&group->mcast->send_only, &group->sent_to);
	hash_del_rcu(&group->hash);
}

static void ipoib_group_take_answer(struct ipoib_group *group)
{
	struct ipoib_mcast *mcast = group->mcast;
	struct ib_sa_mcmember_rec rec;
	int err;

	/* An answer that comes just after this kicks the work item again. */
	if (!READ_ONCE(group->answered))
		return;

	spin_lock_bh(&mcast->lock);
	group->answered = false;
	err = group->status;
	rec = group->answer;
	spin_unlock_bh(&mcast->lock);

	mcast->sa_slow = err == -ETIMEDOUT;
	if (!err)
		err = ipoib_group_joined(group, &rec);
	if (err)
		ipoib_group_failed(group, err);
	if (ipoib_group_is_broadcast(group))
		mcast->priv->link_changed(mcast->priv);
}

static void ipoib_group_start_join(struct ipoib_group *group, struct ipoib_group_survey *survey)
{
	u8 join_state = IPOIB_SEND_ONLY_NON_MEMBER;
	int err;

	if (group->listed) {
		join_state = IPOIB_FULL_MEMBER;
	} else if (!group->as_non_member && survey->kept_alive < IPOIB_MAX_KEPT_ALIVE) {
		join_state = IPOIB_SEND_ONLY;
		survey->kept_alive++;
	}

	err = ipoib_group_join(group, join_state);
	if (err)
		ipoib_group_failed(group, err);
}

static bool ipoib_group_must_rejoin(const struct ipoib_group *group)
{
	bool full = group->join_state == IPOIB_FULL_MEMBER;

	/* The group has entered or left the multicast list since we joined it. */
	if (group->join_state && group->listed != full)
		return true;

	/*
	 * A non-member does not keep the group alive and is not told when it is
	 * deleted, so it repeats its join from time to time.
	 */
	return group->state == IPOIB_GROUP_JOINED &&
	       group->join_state == IPOIB_SEND_ONLY_NON_MEMBER &&
	       time_after_eq(jiffies, group->join_after);
}

/*
 * Decides whether @group is to be freed now, because it was evicted, or is not listed and is
 * either unused or over max_groups. If so, returns true with the group unhashed. A group that
 * stays is kept in mcast->send_only if, and only if, it is not listed.
 */
static bool ipoib_group_retire(struct ipoib_group *group, struct ipoib_group_survey *survey)
{
	struct ipoib_mcast *mcast = group->mcast;
	bool unwanted;

	lockdep_assert_held(&mcast->lock);

	if (!hash_hashed(&group->hash)) {
		mcast->nr_evicted--;
		return true;
	}

	unwanted = !group->listed &&
		   ipoib_unused_for(READ_ONCE(group->last_used)) >= IPOIB_SEND_ONLY_TIME;
	if (list_empty(&group->sent_to)) {
		/*
		 * A group that has left the list stays as a send-only group only if there
		 * is room.
		 */
		unwanted |= !group->listed && mcast->send_only.count >= ipoib_params.max_groups;
	} else if (unwanted && group->state == IPOIB_GROUP_JOINED) {
		/*
		 * Groups that were last used in one burst expire together. Leave only a few in
		 * each run, or new joins would have to wait behind all the leaves.
		 */
		unwanted = ++survey->leaves <= IPOIB_MAX_LEAVES;
	}

	if (unwanted)
		ipoib_group_unhash(group);
	else if (group->listed)
		ipoib_sampler_remove(&mcast->send_only, &group->sent_to);
	else
		ipoib_sampler_add(&mcast->send_only, &group->sent_to);
	return unwanted;
}

/*
 * Acts on the SA's answer for @group, and frees the group if it is no longer wanted. If a join
 * is due, adds the group to a join queue in @survey; the broadcast group starts its join at
 * once instead. Returns the jiffies until the work item must run again.
 */
static unsigned long ipoib_group_update(struct ipoib_group *group,
					struct ipoib_group_survey *survey)
{
	struct ipoib_mcast *mcast = group->mcast;
	bool ageing, unwanted, wants_join;
	struct ipoib_join_queue *queue;
	long wait;

	ipoib_group_take_answer(group);

	spin_lock_bh(&mcast->lock);
	ageing = ipoib_pending_age(mcast->priv, &group->pending);
	/* A failed send-only join is worth repeating only for another packet. */
	wants_join = group->listed || !group->error || !ipoib_pending_empty(&group->pending);
	queue = group->discovery ? &survey->discovery : &survey->ordinary;
	unwanted = ipoib_group_retire(group, survey);
	spin_unlock_bh(&mcast->lock);
	if (unwanted) {
		ipoib_group_free(group);
		return IPOIB_SEND_ONLY_TIME;
	}

	if (ipoib_group_must_rejoin(group)) {
		ipoib_group_set_state(group, IPOIB_GROUP_WAITING);
		group->join_state = 0;
		ipoib_group_join_in(group, 0);
		if (!group->listed)
			ipoib_group_attach(group, 0);
	}

	wait = group->join_after - jiffies;
	if (group->state == IPOIB_GROUP_WAITING && wants_join && wait <= 0) {
		if (ipoib_group_is_broadcast(group))
			ipoib_group_start_join(group, survey);
		else
			list_add_tail(&group->due, &queue->due);
	} else if (group->state != IPOIB_GROUP_WAITING) {
		queue->joining += group->state == IPOIB_GROUP_JOINING;
		survey->kept_alive += group->join_state == IPOIB_SEND_ONLY;
	}

	if (ageing)
		return IPOIB_STALL_TIME;
	if (group->state != IPOIB_GROUP_WAITING || !wants_join)
		return IPOIB_SEND_ONLY_TIME / 2;
	return wait > 0 ? wait : IPOIB_JOIN_RETRY;
}

/*
 * Whether @a joins before @b, which is the older group. Listed groups go first, except an
 * ordinary group whose last join failed. Among ordinary groups, the one that has been due
 * for longest goes next.
 *
 * Among the groups of neighbour discovery, the most recently needed goes next. The groups
 * that have waited longer may all be for addresses that no host has. If one is for a real
 * neighbour, the stack solicits that neighbour again, which moves the group to the front.
 */
static bool ipoib_group_precedes(const struct ipoib_group *a, const struct ipoib_group *b,
				 bool discovery)
{
	bool a_first = a->listed && (discovery || !a->error);
	bool b_first = b->listed && (discovery || !b->error);

	if (a_first != b_first)
		return a_first;
	if (discovery)
		return time_after_eq(READ_ONCE(a->needed_at), READ_ONCE(b->needed_at));
	return time_before(a->join_after, b->join_after);
}

/*
 * Starts the joins that are due in @queue, until IPOIB_MAX_JOINS of them are in flight, or
 * only one if the SA is slow. Each answer kicks the work item, which then starts more.
 */
static void ipoib_groups_join(struct ipoib_mcast *mcast, struct ipoib_group_survey *survey,
			      struct ipoib_join_queue *queue)
{
	unsigned int max_joins = mcast->sa_slow ? 1 : IPOIB_MAX_JOINS;
	struct ipoib_group *group, *first;

	for (; queue->joining < max_joins && !list_empty(&queue->due); queue->joining++) {
		first = list_first_entry(&queue->due, struct ipoib_group, due);
		list_for_each_entry(group, &queue->due, due)
			if (ipoib_group_precedes(group, first, queue == &survey->discovery))
				first = group;
		list_del(&first->due);
		ipoib_group_start_join(first, survey);
	}
}

/* Updates every group, and starts joins. Returns the jiffies until the next update is due. */
unsigned long ipoib_groups_update(struct ipoib_mcast *mcast, struct ipoib_group *broadcast)
{
	struct ipoib_group_survey survey = {
		.discovery.due = LIST_HEAD_INIT(survey.discovery.due),
		.ordinary.due = LIST_HEAD_INIT(survey.ordinary.due),
	};
	unsigned long delay = IPOIB_SEND_ONLY_TIME;
	struct ipoib_group *group, *next;

	list_for_each_entry_safe(group, next, &mcast->groups, node) {
		delay = min(delay, ipoib_group_update(group, &survey));
		cond_resched();
	}

	/* Other groups are created with the broadcast group's parameters, so they wait for it. */
	if (broadcast->state == IPOIB_GROUP_JOINED) {
		ipoib_groups_join(mcast, &survey, &survey.discovery);
		ipoib_groups_join(mcast, &survey, &survey.ordinary);
	}

	if (survey.leaves > IPOIB_MAX_LEAVES)
		return min_t(unsigned long, delay, IPOIB_LEAVE_PAUSE);
	return delay;
}

/* Leaves and frees all groups, once the work item has stopped. */
void ipoib_groups_free(struct ipoib_mcast *mcast)
{
	struct ipoib_group *group, *next;

	spin_lock_bh(&mcast->lock);
	list_splice_tail_init(&mcast->fresh, &mcast->groups);
	list_for_each_entry(group, &mcast->groups, node)
		ipoib_group_unhash(group);
	mcast->nr_evicted = 0;
	spin_unlock_bh(&mcast->lock);

	list_for_each_entry_safe(group, next, &mcast->groups, node)
		ipoib_group_free(group);
}

/* Marks all groups but the broadcast group as unlisted, before the multicast list is reread. */
void ipoib_groups_clear_listed(struct ipoib_mcast *mcast)
	__must_hold(&mcast->lock)
{
	struct ipoib_group *group;

	list_for_each_entry(group, &mcast->groups, node)
		group->listed = group == mcast->broadcast;
}

static void ipoib_group_set_discovery(struct ipoib_group *group)
{
	WRITE_ONCE(group->discovery, true);
	WRITE_ONCE(group->needed_at, jiffies);
}

/*
 * Marks @group as being in the interface's multicast list. @discovery says that neighbour
 * discovery listens to the group.
 */
void ipoib_group_set_listed(struct ipoib_group *group, bool discovery)
{
	lockdep_assert_held(&group->mcast->lock);

	group->listed = true;
	if (discovery && !group->discovery)
		ipoib_group_set_discovery(group);
}

void ipoib_groups_forget_failures(struct ipoib_mcast *mcast)
	__must_hold(&mcast->lock)
{
	struct ipoib_group *group;

	list_for_each_entry(group, &mcast->groups, node) {
		if (group->state == IPOIB_GROUP_WAITING && group->failures)
			ipoib_group_join_in(group, ipoib_jitter(IPOIB_REJOIN_SPREAD));
		group->failures = 0;
	}
}

/* Returns 0 if we can send to the group, -EINPROGRESS, or why the last join failed. */
int ipoib_group_status(const struct ipoib_group *group)
{
	lockdep_assert_held(&group->mcast->lock);

	if (rcu_access_pointer(group->ah))
		return 0;
	return group->error ? group->error : -EINPROGRESS;
}

void ipoib_groups_list(struct ipoib_mcast *mcast, struct ipoib_snapshot *snap)
	__must_hold(&mcast->lock)
{
	struct ipoib_group_info *info;
	struct ipoib_group *group;
	unsigned int bucket;

	hash_for_each(mcast->hash, bucket, group, hash) {
		info = ipoib_snapshot_add(snap);
		if (!info)
			continue;
		info->mgid = group->mgid;
		info->state = READ_ONCE(group->state);
		info->mlid = rcu_access_pointer(group->ah) ? READ_ONCE(group->mlid) : 0;
		info->full_member = group->listed;
		info->pending_packets = skb_queue_len(&group->pending.packets);
		info->pending_bytes = group->pending.bytes;
		info->created = group->created;
		info->error = ipoib_sa_strerror(group->error);
	}
}

static long ipoib_group_rate(struct list_head *node)
{
	struct ipoib_group *group = list_entry(node, struct ipoib_group, sent_to);

	if (group->listed)
		return -1;
	/*
	 * A join in flight cannot be taken back, so evicting its group would save the SA no
	 * work. Rate the group as if it had just been used.
	 */
	if (READ_ONCE(group->state) == IPOIB_GROUP_JOINING)
		return 0;
	return ipoib_unused_for(READ_ONCE(group->last_used));
}

/* Returns whether there is room for another send-only group, after evicting one if need be. */
static bool ipoib_groups_make_room(struct ipoib_mcast *mcast, bool discovery)
	__must_hold(&mcast->lock)
{
	struct list_head *victim;

	if (mcast->send_only.count < ipoib_params.max_groups)
		return true;
	ipoib_limit_reached(mcast->priv, IPOIB_LIMIT_GROUPS);

	/* Only the work item can free a victim, and it may be behind. */
	if (mcast->nr_evicted >= ipoib_params.max_groups)
		return false;
	/*
	 * Only neighbour discovery evicts a busy group. Otherwise a sender that goes
	 * round more groups than fit would cost the SA a leave and a join for every packet.
	 */
	victim = ipoib_sampler_pick(&mcast->send_only, ipoib_group_rate,
				    discovery ? 0 : IPOIB_BUSY_TIME);
	if (!victim)
		return false;

	ipoib_group_unhash(list_entry(victim, struct ipoib_group, sent_to));
	mcast->nr_evicted++;
	ipoib_mcast_kick(mcast);
	return true;
}

/* Handles a packet that found no address handle, and creates its group if there is none. */
static noinline struct ipoib_sendq *ipoib_group_xmit_slow(struct ipoib_mcast *mcast,
							  struct sk_buff *skb,
							  const union ib_gid *mgid)
	__must_hold(&mcast->lock)
{
	struct ipoib_group *group = ipoib_group_find(mcast, mgid);
	/*
	 * The packet's type, not the group's address, decides whether the group gets the
	 * priority of neighbour discovery, because any user can send to a solicited-node
	 * group.
	 */
	bool discovery = ipoib_ndisc_type(skb);
	struct ipoib_dev *priv = mcast->priv;
	struct ipoib_ah *ah;
	int err = -ENOMEM;

	if (!mcast->broadcast) {
		err = -ENETDOWN;
	} else if (!group && !ipoib_groups_make_room(mcast, discovery)) {
		err = -ENOSPC;
	} else if (!group) {
		group = ipoib_group_create(mcast, mgid);
		if (group)
			ipoib_sampler_add(&mcast->send_only, &group->sent_to);
	}
	if (!group) {
		ipoib_drop(priv, skb, ipoib_drop_reason(err));
		return NULL;
	}

	WRITE_ONCE(group->last_used, jiffies);
	ah = rcu_dereference_bh(group->ah);
	if (ah)
		return ipoib_datagram_xmit(priv, skb, ipoib_group_dest(ah), false);

	if (discovery)
		ipoib_group_set_discovery(group);
	/*
	 * After a failed join, drop packets until the next join is due, which can take
	 * seconds. Packets of neighbour discovery are queued even then, as their group is
	 * normally retried much sooner.
	 */
	if (group->error && !discovery && time_before(jiffies, READ_ONCE(group->join_after)))
		ipoib_drop(priv, skb, IPOIB_TX_NO_GROUP);
	else if (ipoib_pending_add(priv, &group->pending, skb) || discovery)
		ipoib_mcast_kick(mcast);
	return NULL;
}

/*
 * Sends @skb to the group @mgid, or queues or drops it if the group has no address handle.
 * Returns the send queue that may now need a doorbell, or NULL.
 */
struct ipoib_sendq *ipoib_group_xmit(struct ipoib_mcast *mcast, struct sk_buff *skb,
				     const union ib_gid *mgid, bool more)
{
	struct ipoib_group *group;
	struct ipoib_sendq *sq;
	struct ipoib_ah *ah;

	group = ipoib_group_find(mcast, mgid);
	ah = group ? rcu_dereference_bh(group->ah) : NULL;
	if (likely(ah)) {
		WRITE_ONCE(group->last_used, jiffies);
		return ipoib_datagram_xmit(mcast->priv, skb, ipoib_group_dest(ah), more);
	}

	spin_lock(&mcast->lock);
	sq = ipoib_group_xmit_slow(mcast, skb, mgid);
	spin_unlock(&mcast->lock);
	return sq;
}
