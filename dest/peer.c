// SPDX-License-Identifier: GPL-2.0
/*
 * The life of a peer.
 *
 * The first packet to a link address creates its peer. From then on the peer's
 * work item finds the path, opens and releases connections, and in the end frees
 * the peer: when it has been unused for conn_idle_time, when a full table evicts
 * it, or when the link goes down.
 */

#include "dest/peer.h"
#include "dest/peer_conns.h"
#include "dest/peer_route.h"
#include "dest/promotion.h"
#include "dest/spread.h"
#include "sa/mad.h"

/*
 * Handles the failure, with @err, to get @peer's path. If the failed query was made for the
 * peer's pending packets, they are dropped. Packets that came after that query get a new one,
 * unless the path is backing off, in which case they are dropped too.
 */
static void ipoib_peer_path_failed(struct ipoib_peer *peer, int err)
{
	struct ipoib_reason error = { "no path", ipoib_sa_strerror(err) };

	spin_lock_bh(&peer->lock);
	if (!peer->path_requested && !ipoib_pending_empty(&peer->pending) &&
	    ipoib_path_refresh(peer->user.path)) {
		peer->path_requested = true;
	} else {
		peer->path_requested = false;
		ipoib_peer_set_error(peer, error);
		ipoib_pending_drop(peer->priv, &peer->pending, IPOIB_TX_NO_PATH);
	}
	spin_unlock_bh(&peer->lock);
}

/*
 * Copies @peer's path record to @path and returns true. Returns false if the path is still
 * being resolved, or could not be. The first call takes the peer's reference to the path.
 */
static bool ipoib_peer_resolve(struct ipoib_peer *peer, struct sa_path_rec *path)
{
	int err = 0;

	if (!peer->user.path) {
		err = ipoib_path_get(&peer->user, ipoib_peer_gid(peer));
		peer->path_requested = true;
	}
	if (!err)
		err = ipoib_path_read(peer->user.path, path);
	if (err) {
		if (err != -EINPROGRESS)
			ipoib_peer_path_failed(peer, err);
		return false;
	}

	if (READ_ONCE(peer->state) == PEER_RESOLVING)
		ipoib_peer_move(peer, PEER_IDLE, NULL);
	return true;
}

/* Resolves @peer's path, updates its connections, and ages its pending packets. */
static void ipoib_peer_update(struct ipoib_peer *peer)
{
	struct sa_path_rec path;

	if (ipoib_peer_resolve(peer, &path))
		ipoib_peer_update_conns(peer, &path);

	spin_lock_bh(&peer->lock);
	if (ipoib_pending_age(peer->priv, &peer->pending))
		ipoib_run_at(&peer->work, peer->pending.since + IPOIB_STALL_TIME);
	else if (peer->state == PEER_CONNECTING)
		ipoib_run_at(&peer->work, peer->connect_deadline);
	spin_unlock_bh(&peer->lock);
}

static bool ipoib_peer_has_no_conn(const struct ipoib_peer *peer)
{
	enum peer_state state = READ_ONCE(peer->state);

	return state == PEER_RESOLVING || state == PEER_IDLE || state == PEER_FALLBACK;
}

/* Whether @peer has no connection, and has been unused for long enough to be freed. */
static bool ipoib_peer_expired(const struct ipoib_peer *peer)
{
	unsigned long idle_time = ipoib_idle_time();

	if (!ipoib_peer_has_no_conn(peer))
		return false;

	/*
	 * Anyone can make us create peers by sending ARP requests. So once the table is
	 * half full, unused peers expire after only a second.
	 */
	if (ipoib_peer_table_count(peer->priv->peers) > READ_ONCE(ipoib_params.max_peers) / 2)
		idle_time = HZ;
	/*
	 * In datagram mode, keep the peer until its back-off is over. Freeing it would lose
	 * connect_after, and we would ask for an automatic connection again too soon.
	 */
	else if (!READ_ONCE(peer->priv->connected) &&
		 time_before(jiffies, READ_ONCE(peer->connect_after)))
		return false;
	return time_after(jiffies, READ_ONCE(peer->last_used) + idle_time);
}

/*
 * If the link is down, or @peer has been evicted or has expired, marks the peer dead, drops
 * its pending packets and hides it from senders. Returns true if so; the caller must then free
 * it.
 */
static bool ipoib_peer_try_kill(struct ipoib_peer *peer)
{
	struct ipoib_peer_table *table = peer->priv->peers;
	bool link_down = !ipoib_peer_table_is_open(table);
	bool evicted = READ_ONCE(peer->evicted);
	enum ipoib_counter why;
	bool dead;

	why = evicted ? IPOIB_TX_TABLE_FULL : IPOIB_TX_NO_PATH;

	spin_lock_bh(&peer->lock);
	dead = link_down || evicted || ipoib_peer_expired(peer);
	if (dead) {
		ipoib_peer_set_state(peer, PEER_DEAD);
		ipoib_pending_drop(peer->priv, &peer->pending,
				   link_down ? IPOIB_TX_LINK_DOWN : why);
		ipoib_lanes_use_none(&peer->lanes);
		ipoib_peer_table_unhash(table, &peer->entry);
	}
	spin_unlock_bh(&peer->lock);
	return dead;
}

/*
 * The work item frees the peer that it belongs to. That is safe only when
 * nothing can queue the work item again, so each source is cut off in turn:
 *
 * - Senders kick the work item only under the peer's lock, and only if the peer is not
 *   dead.
 * - A connection kicks it until the connection is released.
 * - The path kicks it until the path is put.
 * - Walks of the table and evictions kick it under the table's lock, until the peer is
 *   removed.
 *
 * Any of them may have queued the work item once more, so the work item is cancelled
 * last. Senders that found the peer earlier may still read it, hence the grace period.
 */
static void ipoib_peer_free(struct ipoib_peer *peer)
{
	unsigned int i;

	for (i = 0; i < peer->lanes.count; i++) {
		struct ipoib_conn *conn = peer->lanes.conns[i];

		if (!conn)
			continue;
		ipoib_conn_end(conn, IPOIB_END_ABORTED);
		ipoib_sendq_close(ipoib_conn_sendq(conn), NULL);
		ipoib_conn_release(conn);
	}
	if (peer->user.path)
		ipoib_path_put(&peer->user);
	ipoib_peer_table_remove(peer->priv->peers, &peer->entry);

	cancel_delayed_work(&peer->work);
	kfree_rcu(peer, rcu);
}

static void ipoib_peer_work(struct work_struct *work)
{
	struct ipoib_peer *peer = container_of(work, struct ipoib_peer, work.work);

	if (ipoib_peer_try_kill(peer))
		ipoib_peer_free(peer);
	else
		ipoib_peer_update(peer);
}

static long ipoib_peer_rate(struct list_head *candidate)
{
	struct ipoib_peer *peer = list_entry(candidate, struct ipoib_peer, entry.candidate);

	return ipoib_peer_has_no_conn(peer) ? ipoib_unused_for(READ_ONCE(peer->last_used)) : -1;
}

static void ipoib_peer_evict(struct ipoib_peer_entry *entry)
{
	struct ipoib_peer *peer = ipoib_peer_of(entry);

	WRITE_ONCE(peer->evicted, true);
	ipoib_kick(&peer->work);
}

static const struct ipoib_evict_ops ipoib_peer_evict_ops = {
	.rate	= ipoib_peer_rate,
	.evict	= ipoib_peer_evict,
};

/* The new peer's work item first runs when a packet is routed to the peer. */
static int ipoib_peer_create(struct ipoib_dev *priv, const struct ipoib_addr *addr)
{
	size_t size = sizeof(struct ipoib_peer) + ipoib_lanes_room(priv->max_channels);
	struct ipoib_peer *peer = kzalloc(size, GFP_ATOMIC | __GFP_NOWARN);
	int err;

	if (!peer)
		return -ENOMEM;

	peer->entry.addr = *addr;
	peer->priv = priv;
	peer->has_rc = addr->flags_qpn & htonl(IPOIB_ADDR_RC);
	peer->service = peer->has_rc ? IPOIB_SERVICE_LINUX : IPOIB_SERVICE_UNFLAGGED;
	peer->connect_after = jiffies;
	peer->outage_until = jiffies;
	peer->last_used = jiffies;
	peer->user.priv = priv;
	peer->user.work = &peer->work;
	spin_lock_init(&peer->lock);
	ipoib_pending_init(&peer->pending);
	ipoib_promotion_init(&peer->promotion);
	ipoib_lanes_init(&peer->lanes, priv->max_channels, peer->lanes_room);
	INIT_DELAYED_WORK(&peer->work, ipoib_peer_work);

	err = ipoib_peer_table_insert(priv->peers, &peer->entry, &ipoib_peer_evict_ops);
	if (err)
		kfree(peer);
	return err;
}

/* Routes @skb under the peer's lock. Returns false, without consuming @skb, if @peer is dead. */
static bool ipoib_peer_xmit_locked(struct ipoib_peer *peer, struct sk_buff *skb)
{
	bool alive;

	spin_lock(&peer->lock);
	alive = peer->state != PEER_DEAD;
	if (alive)
		ipoib_peer_route(peer, skb, true);
	spin_unlock(&peer->lock);
	return alive;
}

/*
 * Finds or creates the peer for @addr and routes @skb to it, or drops @skb if no peer can be
 * created. If the peer turns out to be dead, it has left the hash table, so the next pass of
 * the loop creates a new one.
 */
static noinline void ipoib_peer_xmit_slow(struct ipoib_dev *priv, struct sk_buff *skb,
					  const struct ipoib_addr *addr)
{
	struct ipoib_peer_entry *entry;
	int err = 0;

	while (!err || err == -EEXIST) {
		entry = ipoib_peer_table_find(priv->peers, addr);
		if (!entry)
			err = ipoib_peer_create(priv, addr);
		else if (ipoib_peer_xmit_locked(ipoib_peer_of(entry), skb))
			return;
	}
	ipoib_drop(priv, skb, ipoib_drop_reason(err));
}

static void ipoib_peer_kick_if_alive(struct ipoib_peer *peer)
{
	spin_lock(&peer->lock);
	if (peer->state != PEER_DEAD)
		ipoib_kick(&peer->work);
	spin_unlock(&peer->lock);
}

/*
 * Tries to send the packet in @packets without the peer's lock. On success it returns true,
 * and sets @sq to what ipoib_peer_xmit() is to return. Otherwise the caller must send
 * @packets, which may have become a list: the packet may have been cut up for a connection
 * that then closed.
 */
static bool ipoib_peer_xmit_fast(struct ipoib_peer *peer, struct sk_buff **packets, bool more,
				 struct ipoib_sendq **sq)
{
	struct sk_buff *skb = *packets;
	struct ipoib_dest dest;
	unsigned int queue;

	if (unlikely(ipoib_needs_ud(peer->priv, skb)))
		return false;

	/* Either all queues have a connection or none has, so queue 0 speaks for all. */
	if (rcu_access_pointer(peer->lanes.by_queue[0])) {
		queue = ipoib_lane_of(peer->priv, skb);
		*sq = rcu_dereference_bh(peer->lanes.by_queue[queue]);
		if (unlikely(!*sq))
			return false;
		if (ipoib_lanes_account(&peer->lanes, queue, skb->len))
			ipoib_peer_kick_if_alive(peer);
		*packets = ipoib_sendq_xmit(*sq, skb, (struct ipoib_dest){}, more);
		return !*packets;
	}

	/* Pairs with ipoib_peer_flush(). */
	if (!smp_load_acquire(&peer->use_ud) || ipoib_peer_time_to_connect(peer) ||
	    unlikely(ipoib_promotion_count(&peer->promotion, skb)))
		return false;
	*sq = NULL;
	if (ipoib_peer_address(peer, skb, &dest))
		*sq = ipoib_datagram_xmit(peer->priv, skb, dest, more);
	return true;
}

/**
 * ipoib_peer_xmit() - send a packet to a unicast link address
 * @priv: the interface
 * @skb: the packet, which is always consumed
 * @addr: the link address, which may lie in @skb's headroom
 * @more: whether the doorbell may wait for another packet
 *
 * Context: Under RCU-bh and the lock of @skb's TX queue.
 * Return: the send queue that may now need a doorbell, or NULL.
 */
struct ipoib_sendq *ipoib_peer_xmit(struct ipoib_dev *priv, struct sk_buff *skb,
				    const struct ipoib_addr *addr, bool more)
{
	struct ipoib_peer_entry *entry;
	struct ipoib_sendq *sq;
	struct sk_buff *next;

	entry = ipoib_peer_table_find_again(priv->peers, addr, skb_get_queue_mapping(skb));
	if (likely(entry)) {
		if (likely(ipoib_peer_xmit_fast(ipoib_peer_of(entry), &skb, more, &sq)))
			return sq;
		/* If the packet was cut up, its copy of the address has been freed. */
		addr = &entry->addr;
	}

	skb_list_walk_safe(skb, skb, next) {
		skb_mark_not_on_list(skb);
		ipoib_peer_xmit_slow(priv, skb, addr);
	}
	return NULL;
}

/*
 * Whether a GSO packet of @len bytes for @addr would be sent on a connection now. If not, the
 * stack is about to segment it, and we will not see it whole again. So this function also
 * counts @len towards an automatic connection to the peer.
 */
bool ipoib_peer_takes_whole(struct ipoib_dev *priv, const struct ipoib_addr *addr, unsigned int len)
{
	struct ipoib_peer_entry *entry;
	bool connected;

	rcu_read_lock();
	entry = ipoib_peer_table_find(priv->peers, addr);
	connected = entry && READ_ONCE(ipoib_peer_of(entry)->state) == PEER_CONNECTED;
	if (entry && !connected)
		ipoib_promotion_add(&ipoib_peer_of(entry)->promotion, len);
	rcu_read_unlock();
	return connected;
}

static void ipoib_peer_kick(struct ipoib_peer_entry *entry)
{
	struct ipoib_peer *peer = ipoib_peer_of(entry);

	WRITE_ONCE(peer->connect_after, jiffies);
	ipoib_kick(&peer->work);
}

static void ipoib_peer_kick_if_expired(struct ipoib_peer_entry *entry)
{
	struct ipoib_peer *peer = ipoib_peer_of(entry);

	if (ipoib_peer_expired(peer))
		ipoib_kick(&peer->work);
}

/* Lets the connections to @addr know that their peer is up. */
static void ipoib_peers_heard_from(struct ipoib_dev *priv, const struct ipoib_addr *addr,
				   enum ipoib_sign sign)
{
	struct ipoib_peer_entry *entry;
	struct ipoib_peer *peer;

	rcu_read_lock();
	entry = ipoib_peer_table_find(priv->peers, addr);
	if (entry) {
		peer = ipoib_peer_of(entry);
		spin_lock_bh(&peer->lock);
		ipoib_peer_heard_from(peer, sign);
		spin_unlock_bh(&peer->lock);
	}
	rcu_read_unlock();
}

int ipoib_peers_create(struct ipoib_dev *priv)
{
	priv->heard_from = ipoib_peers_heard_from;
	return ipoib_peer_table_create(priv);
}

/* Has each peer choose its transport again, after a setting has changed. */
void ipoib_peers_reconsider(struct ipoib_dev *priv)
{
	ipoib_peer_table_for_each(priv->peers, ipoib_peer_kick);
}

void ipoib_peers_expire(struct ipoib_dev *priv)
{
	ipoib_peer_table_for_each(priv->peers, ipoib_peer_kick_if_expired);
}

void ipoib_peers_start(struct ipoib_dev *priv)
{
	ipoib_peer_table_set_open(priv->peers, true);
}

/* On return there is no peer, and every connection that a peer owned is ending. */
void ipoib_peers_stop(struct ipoib_dev *priv)
{
	ipoib_peer_table_set_open(priv->peers, false);
	ipoib_peer_table_for_each(priv->peers, ipoib_peer_kick);
	ipoib_peer_table_wait_empty(priv->peers);
}

/*
 * Ends the back-off of the peers with @gid and @qpn, so that they may connect at once. A @qpn
 * of 0 matches any QPN. Returns whether any peer matched.
 */
bool ipoib_peers_reset(struct ipoib_dev *priv, const union ib_gid *gid, u32 qpn)
{
	struct ipoib_peer *peer;
	bool found = false;

	rcu_read_lock();
	list_for_each_entry_rcu(peer, &priv->peers->all, entry.node) {
		if (memcmp(ipoib_peer_gid(peer), gid, sizeof(*gid)) ||
		    (qpn && ipoib_peer_qpn(peer) != qpn))
			continue;
		WRITE_ONCE(peer->connect_after, jiffies);
		found = true;
	}
	rcu_read_unlock();
	return found;
}
