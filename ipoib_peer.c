// SPDX-License-Identifier: GPL-2.0
/*
 * A peer is a link address that we send to. Its first packet creates it, and
 * its own work item runs it and in the end frees it. Senders find it under RCU
 * and take no lock while its way is clear: a connection, or UD.
 */

#include <linux/hash.h>
#include <linux/icmpv6.h>
#include <linux/rhashtable.h>
#include <net/ndisc.h>

#include "ipoib_cm.h"
#include "ipoib_hold.h"
#include "ipoib_lanes.h"
#include "ipoib_path.h"
#include "ipoib_peer.h"
#include "ipoib_sa.h"
#include "ipoib_trace.h"
#include "ipoib_ud.h"

#define IPOIB_MAX_PEERS		32768

#define IPOIB_CONNECT_PATIENCE	(2 * HZ)
#define IPOIB_FIRST_BACKOFF	HZ
#define IPOIB_MAX_DOUBLINGS	4
/* For the other service ID, or after the peer has dropped a stale connection. */
#define IPOIB_QUICK_RETRIES	2
/* Back-off starts afresh after a connection that lasted, and longer if it then broke. */
#define IPOIB_GOOD_LIFETIME	HZ
#define IPOIB_PROVEN_LIFETIME	(30 * HZ)

struct ipoib_peer {
	struct rhash_head hash;
	struct ipoib_addr addr;
	struct ipoib_dev *priv;
	struct ipoib_path_user user;
	bool datagrams;			/* UD is open, and nothing is held */
	unsigned long connect_after;
	unsigned long last_used;	/* not by connections, which keep their own time */
	atomic64_t tx_bytes;		/* by UD, and by connections that have ended */

	struct ipoib_lanes lanes;

	spinlock_t lock;		/* this block, and what senders see of the lanes */
	enum ipoib_peer_state state;
	struct ipoib_hold hold;
	unsigned long hold_until;
	struct ipoib_words error;
	unsigned long error_at;

	/* The work item's own. */
	struct delayed_work work;
	u64 service;
	u32 lid;
	bool logged;			/* its failure, since it was last connected */
	bool asked;			/* for the path, since it last failed */
	u8 failures;
	u8 quick_retries;

	struct list_head node;
	struct rcu_head rcu;
};

struct ipoib_peers {
	struct rhashtable table;
	spinlock_t lock;		/* all below, and additions to the table */
	struct list_head all;		/* or RCU */
	bool running;
	atomic_t count;
};

/* A third of the cost of jhash, on every packet. */
static __always_inline u32 ipoib_peer_hash(const void *data, u32 len, u32 seed)
{
	const u32 *words = data;
	u32 hash = hash_64((u64)words[0] << 32 | seed, 32);

	hash = hash_64((u64)(words[1] ^ hash) << 32 | (words[2] + hash), 32);
	return hash_64((u64)(words[3] ^ hash) << 32 | (words[4] + hash), 32);
}

static __always_inline int ipoib_peer_compare(struct rhashtable_compare_arg *arg, const void *obj)
{
	const u32 *a = arg->key, *b = (const u32 *)&((const struct ipoib_peer *)obj)->addr;

	return (a[0] ^ b[0]) | (a[1] ^ b[1]) | (a[2] ^ b[2]) | (a[3] ^ b[3]) | (a[4] ^ b[4]);
}

static const struct rhashtable_params ipoib_peer_params = {
	.head_offset = offsetof(struct ipoib_peer, hash),
	.key_offset = offsetof(struct ipoib_peer, addr),
	.key_len = sizeof(struct ipoib_addr),
	.hashfn = ipoib_peer_hash,
	.obj_cmpfn = ipoib_peer_compare,
	.automatic_shrinking = true,
};

static u32 ipoib_peer_qpn(const struct ipoib_peer *peer)
{
	return ntohl(peer->addr.flags_qpn) & IPOIB_QPN_MASK;
}

static void ipoib_peer_set_error(struct ipoib_peer *peer, struct ipoib_words error)
{
	lockdep_assert_held(&peer->lock);

	peer->error = error;
	peer->error_at = jiffies;
}

static void ipoib_peer_set_state(struct ipoib_peer *peer, enum ipoib_peer_state state)
{
	lockdep_assert_held(&peer->lock);
	WARN_ON_ONCE(peer->state == IPOIB_PEER_DEAD || state == IPOIB_PEER_RESOLVING);
	ipoib_trace(peer, peer->priv->netdev->name, peer->addr.gid, ipoib_peer_qpn(peer),
		    peer->state, state, NULL);

	switch (state) {
	case IPOIB_PEER_IDLE:
		WRITE_ONCE(peer->connect_after, jiffies);
		break;
	case IPOIB_PEER_CONNECTING:
		WRITE_ONCE(peer->datagrams, false);
		peer->hold_until = jiffies + IPOIB_CONNECT_PATIENCE;
		break;
	case IPOIB_PEER_FALLBACK:
		WRITE_ONCE(peer->connect_after,
			   jiffies + ipoib_jitter(IPOIB_FIRST_BACKOFF << peer->failures));
		peer->failures = min(peer->failures + 1, IPOIB_MAX_DOUBLINGS);
		peer->quick_retries = 0;
		fallthrough;
	case IPOIB_PEER_RETRYING:
		if (peer->state == IPOIB_PEER_CONNECTING || peer->state == IPOIB_PEER_CONNECTED)
			ipoib_count(peer->priv, IPOIB_RC_FALLBACKS);
		break;
	default:
		WRITE_ONCE(peer->datagrams, false);
		break;
	}
	WRITE_ONCE(peer->state, state);
}

static bool ipoib_peer_may_connect(const struct ipoib_peer *peer)
{
	return READ_ONCE(peer->priv->connected) && peer->addr.flags_qpn & htonl(IPOIB_ADDR_RC);
}

static bool ipoib_peer_time_to_connect(const struct ipoib_peer *peer)
{
	return ipoib_peer_may_connect(peer) && READ_ONCE(peer->state) != IPOIB_PEER_RETRYING &&
	       time_after_eq(jiffies, READ_ONCE(peer->connect_after));
}

static bool ipoib_is_resolution(const struct sk_buff *skb)
{
	const u8 *type;
	u8 copy;

	if (skb->protocol != htons(ETH_P_IPV6))
		return skb->protocol == htons(ETH_P_ARP) || skb->protocol == htons(ETH_P_RARP);
	if (skb_headlen(skb) < sizeof(struct ipv6hdr) || ipv6_hdr(skb)->nexthdr != IPPROTO_ICMPV6)
		return false;

	type = skb_header_pointer(skb, sizeof(struct ipv6hdr), sizeof(copy), &copy);
	return type && *type >= NDISC_ROUTER_SOLICITATION && *type <= NDISC_REDIRECT;
}

/* RFC 4755 keeps address resolution on UD. */
static bool ipoib_needs_ud(const struct sk_buff *skb)
{
	return skb->protocol != htons(ETH_P_IP) && ipoib_is_resolution(skb);
}

static struct ipoib_sendq *ipoib_peer_send_ud(struct ipoib_peer *peer, struct sk_buff *skb,
					      bool more)
{
	struct ipoib_ah *ah = rcu_dereference_bh(peer->user.path->ah);

	/* A sender can be a step behind the death of the peer. */
	if (unlikely(!ah)) {
		ipoib_drop(peer->priv, skb, IPOIB_TX_NO_PATH);
		return NULL;
	}
	if (time_after(jiffies, READ_ONCE(peer->last_used)))
		WRITE_ONCE(peer->last_used, jiffies);
	atomic64_add(skb->len, &peer->tx_bytes);
	return ipoib_ud_xmit(peer->priv, skb, ah, ipoib_peer_qpn(peer), more);
}

/* Sends or holds @skb, whatever the state. */
static void ipoib_peer_route(struct ipoib_peer *peer, struct sk_buff *skb)
	__must_hold(&peer->lock)
{
	unsigned int queue = skb_get_queue_mapping(skb);
	bool hold = peer->state == IPOIB_PEER_RESOLVING;
	struct ipoib_conn *conn;

	WRITE_ONCE(peer->last_used, jiffies);

	if (!hold && !ipoib_needs_ud(skb)) {
		conn = ipoib_lanes_choose(&peer->lanes, queue);
		if (conn && ipoib_sendq_xmit(&conn->qp.sq, skb, (struct ipoib_dest){}, false))
			return;

		if ((peer->state == IPOIB_PEER_IDLE || peer->state == IPOIB_PEER_FALLBACK) &&
		    ipoib_peer_time_to_connect(peer)) {
			WRITE_ONCE(peer->lanes.home, queue);
			ipoib_peer_set_state(peer, peer->state == IPOIB_PEER_IDLE ?
					     IPOIB_PEER_CONNECTING : IPOIB_PEER_RETRYING);
			ipoib_kick(&peer->work);
		}
		hold = peer->state == IPOIB_PEER_CONNECTING;
	}

	if (!hold)
		ipoib_peer_send_ud(peer, skb, false);
	else if (ipoib_hold_add(peer->priv, &peer->hold, skb))
		ipoib_kick(&peer->work);
}

/*
 * After a change of state or lanes. Passes on what is @unsent, if anything,
 * and what is held, and only then shows senders the way: none can overtake.
 */
static void ipoib_peer_dispatch(struct ipoib_peer *peer, struct sk_buff_head *unsent)
	__must_hold(&peer->lock)
{
	struct sk_buff_head list;
	struct sk_buff *skb;

	__skb_queue_head_init(&list);
	if (unsent)
		skb_queue_splice_init(unsent, &list);
	ipoib_hold_take(peer->priv, &peer->hold, &list);
	while ((skb = __skb_dequeue(&list)))
		ipoib_peer_route(peer, skb);

	ipoib_lanes_publish(&peer->lanes);
	/* Pairs with ipoib_peer_xmit(). */
	smp_store_release(&peer->datagrams, peer->state == IPOIB_PEER_IDLE ||
			  peer->state == IPOIB_PEER_FALLBACK || peer->state == IPOIB_PEER_RETRYING);
}

static void ipoib_peer_move(struct ipoib_peer *peer, enum ipoib_peer_state state)
{
	spin_lock_bh(&peer->lock);
	ipoib_peer_set_state(peer, state);
	ipoib_peer_dispatch(peer, NULL);
	spin_unlock_bh(&peer->lock);
}

static void ipoib_peer_give_up(struct ipoib_peer *peer, enum ipoib_peer_state state,
			       const char *why)
{
	spin_lock_bh(&peer->lock);
	ipoib_peer_set_error(peer, (struct ipoib_words){ why });
	spin_unlock_bh(&peer->lock);
	ipoib_peer_move(peer, state);
}

/* Where the end of its last connection leaves the peer. */
static enum ipoib_peer_state ipoib_peer_after(struct ipoib_peer *peer, struct ipoib_conn *conn)
{
	/* What failed before may work under the new terms. */
	if (ipoib_conn_ended_by_us(conn)) {
		peer->failures = 0;
		return IPOIB_PEER_IDLE;
	}

	if (peer->state == IPOIB_PEER_CONNECTED) {
		bool broke = conn->end == IPOIB_END_QP_FAILED || conn->end == IPOIB_END_HUNG;

		if (time_before(jiffies, conn->born + (broke ? IPOIB_PROVEN_LIFETIME :
							       IPOIB_GOOD_LIFETIME)))
			return IPOIB_PEER_FALLBACK;
		peer->failures = 0;
		return broke ? IPOIB_PEER_FALLBACK : IPOIB_PEER_IDLE;
	}

	if (conn->end == IPOIB_END_NO_SERVICE)
		peer->service ^= IPOIB_SERVICE_LINUX ^ IPOIB_SERVICE_RFC;
	if ((conn->end == IPOIB_END_STALE ||
	     (conn->end == IPOIB_END_NO_SERVICE && peer->service == IPOIB_SERVICE_RFC)) &&
	    peer->quick_retries++ < IPOIB_QUICK_RETRIES)
		return peer->state;
	return IPOIB_PEER_FALLBACK;
}

/* One line for a peer that stops answering, however many connections that costs. */
static void ipoib_peer_log_end(struct ipoib_peer *peer, const struct ipoib_conn *conn)
{
	char why[IPOIB_WORDS_LEN];

	if (peer->logged || (conn->end != IPOIB_END_NO_ANSWER && conn->end != IPOIB_END_HUNG &&
			     conn->end != IPOIB_END_QP_FAILED))
		return;
	peer->logged = true;
	ipoib_log(peer->priv, "no connection to %pI6c, LID %u: %s\n", peer->addr.gid, peer->lid,
		  ipoib_words_text(ipoib_conn_why(conn), why));
}

static void ipoib_peer_drop_lane(struct ipoib_peer *peer, unsigned int lane)
{
	struct ipoib_conn *conn = peer->lanes.conns[lane];
	enum ipoib_peer_state state;
	struct sk_buff_head unsent;

	__skb_queue_head_init(&unsent);

	spin_lock_bh(&peer->lock);
	WRITE_ONCE(peer->last_used, ipoib_later(peer->last_used, READ_ONCE(conn->qp.last_used)));
	ipoib_lanes_remove(&peer->lanes, lane, &unsent);
	atomic64_add(conn->qp.sq.bytes, &peer->tx_bytes);
	if (conn->end > IPOIB_END_ABORTED)
		ipoib_peer_set_error(peer, ipoib_conn_why(conn));
	if (lane == peer->lanes.home && peer->state != IPOIB_PEER_IDLE &&
	    peer->state != IPOIB_PEER_FALLBACK) {
		state = ipoib_peer_after(peer, conn);
		if (state != peer->state)
			ipoib_peer_set_state(peer, state);
	}
	ipoib_peer_dispatch(peer, &unsent);
	spin_unlock_bh(&peer->lock);

	ipoib_peer_log_end(peer, conn);
	ipoib_conn_release(conn);
}

static void ipoib_peer_follow_lid(struct ipoib_peer *peer, struct sa_path_rec *path)
{
	u32 lid = ntohl(sa_path_get_dlid(path));

	if (peer->lid && peer->lid != lid)
		ipoib_cm_peer_moved(peer->priv, &path->dgid, peer->lid);
	WRITE_ONCE(peer->lid, lid);
}

/* Takes the news of each connection, and lets go of those that have ended. */
static void ipoib_peer_tend_lanes(struct ipoib_peer *peer, struct sa_path_rec *path)
{
	struct ipoib_lanes *lanes = &peer->lanes;
	enum ipoib_end end;
	unsigned int i;

	for (i = 0; i < IPOIB_MAX_CHANNELS; i++) {
		struct ipoib_conn *conn = lanes->conns[i];

		if (!conn)
			continue;
		if (ipoib_conn_lid(conn) != peer->lid)
			ipoib_conn_end(conn, IPOIB_END_ABORTED);
		if (!ipoib_peer_may_connect(peer) || !ipoib_path_same_route(&conn->path, path))
			ipoib_conn_end(conn, IPOIB_END_OUTDATED);

		/* Silence may mean that the peer has another LID. */
		end = READ_ONCE(conn->end);
		if (test_and_clear_bit(IPOIB_CONN_STALLED, &conn->events) ||
		    end == IPOIB_END_NO_ANSWER || end == IPOIB_END_QP_FAILED)
			ipoib_path_refresh(peer->user.path);
		if (end)
			ipoib_peer_drop_lane(peer, i);
	}
}

/* In CONNECTING or RETRYING. */
static void ipoib_peer_connect(struct ipoib_peer *peer, struct sa_path_rec *path)
{
	u64 service_id = peer->service | ipoib_peer_qpn(peer);
	struct ipoib_lanes *lanes = &peer->lanes;
	unsigned int home = READ_ONCE(lanes->home);
	struct ipoib_conn *conn;

	if (!lanes->conns[home]) {
		if (!ipoib_peer_may_connect(peer)) {
			ipoib_peer_move(peer, IPOIB_PEER_IDLE);
			return;
		}
		lanes->conns[home] = ipoib_conn_open(peer->priv, path, service_id, home,
						     &peer->work);
	}
	conn = lanes->conns[home];

	if (!conn) {
		ipoib_peer_give_up(peer, IPOIB_PEER_FALLBACK, "we have no memory for a connection");
	} else if (ipoib_conn_established(conn)) {
		spin_lock_bh(&peer->lock);
		lanes->in_use = BIT(home);
		peer->quick_retries = 0;
		peer->logged = false;
		ipoib_peer_set_state(peer, IPOIB_PEER_CONNECTED);
		ipoib_peer_dispatch(peer, NULL);
		spin_unlock_bh(&peer->lock);
		ipoib_sendq_run(&conn->qp.sq);
	} else if (peer->state == IPOIB_PEER_CONNECTING &&
		   time_after_eq(jiffies, peer->hold_until)) {
		ipoib_path_refresh(peer->user.path);
		ipoib_peer_give_up(peer, IPOIB_PEER_RETRYING, "the handshake is slow");
	}
}

/* A failed query takes the held packets with it, and the next packet asks again. */
static bool ipoib_peer_resolve(struct ipoib_peer *peer, struct sa_path_rec *path)
{
	bool ask = false;
	int err = 0;

	if (!peer->user.path) {
		err = ipoib_path_get(&peer->user, peer->addr.gid);
		peer->asked = true;
	}
	if (!err)
		err = ipoib_path_read(peer->user.path, path);
	if (!err && READ_ONCE(peer->state) == IPOIB_PEER_RESOLVING)
		ipoib_peer_move(peer, IPOIB_PEER_IDLE);
	if (!err || err == -EINPROGRESS)
		return !err;

	spin_lock_bh(&peer->lock);
	if (peer->asked) {
		ipoib_peer_set_error(peer, (struct ipoib_words){ "no path", ipoib_sa_words(err) });
		ipoib_hold_drop(peer->priv, &peer->hold, IPOIB_TX_NO_PATH);
	} else {
		ask = !ipoib_hold_empty(&peer->hold);
	}
	spin_unlock_bh(&peer->lock);

	peer->asked = ask;
	if (ask)
		ipoib_path_refresh(peer->user.path);
	return false;
}

static bool ipoib_peer_unused(const struct ipoib_peer *peer)
{
	/* Anyone can make us a peer with an ARP request, so a crowded table turns over fast. */
	bool crowded = atomic_read(&peer->priv->peers->count) > IPOIB_MAX_PEERS / 2;
	enum ipoib_peer_state state = READ_ONCE(peer->state);

	return (state == IPOIB_PEER_RESOLVING || state == IPOIB_PEER_IDLE ||
		state == IPOIB_PEER_FALLBACK) &&
	       time_after(jiffies, READ_ONCE(peer->last_used) + (crowded ? HZ : ipoib_idle_time()));
}

/* If the peer's time has come, takes it out of the table and returns true. */
static bool ipoib_peer_die(struct ipoib_peer *peer)
{
	struct ipoib_peers *peers = peer->priv->peers;
	bool running = READ_ONCE(peers->running);
	bool dead;

	spin_lock_bh(&peer->lock);
	dead = !running || ipoib_peer_unused(peer);
	if (dead) {
		ipoib_peer_set_state(peer, IPOIB_PEER_DEAD);
		rhashtable_remove_fast(&peers->table, &peer->hash, ipoib_peer_params);
		ipoib_hold_drop(peer->priv, &peer->hold,
				running ? IPOIB_TX_NO_PATH : IPOIB_TX_LINK_DOWN);
		peer->lanes.in_use = 0;
		ipoib_lanes_publish(&peer->lanes);
	}
	spin_unlock_bh(&peer->lock);
	return dead;
}

/*
 * Nothing kicks the work item after this: senders do so only under the lock
 * of a live peer, and the others are cut off one by one.
 */
static void ipoib_peer_free(struct ipoib_peer *peer)
{
	struct ipoib_peers *peers = peer->priv->peers;
	unsigned int i;

	for (i = 0; i < IPOIB_MAX_CHANNELS; i++) {
		struct ipoib_conn *conn = peer->lanes.conns[i];

		if (!conn)
			continue;
		ipoib_conn_end(conn, IPOIB_END_ABORTED);
		ipoib_sendq_close(&conn->qp.sq, NULL);
		ipoib_conn_release(conn);
	}
	if (peer->user.path)
		ipoib_path_put(&peer->user);

	spin_lock_bh(&peers->lock);
	list_del_rcu(&peer->node);
	spin_unlock_bh(&peers->lock);

	cancel_delayed_work(&peer->work);
	kfree_rcu(peer, rcu);
	if (atomic_dec_and_test(&peers->count))
		wake_up_var(peers);
}

static void ipoib_peer_work(struct work_struct *work)
{
	struct ipoib_peer *peer = container_of(work, struct ipoib_peer, work.work);
	enum ipoib_peer_state state;
	struct sa_path_rec path;

	if (ipoib_peer_die(peer)) {
		ipoib_peer_free(peer);
		return;
	}

	if (ipoib_peer_resolve(peer, &path)) {
		ipoib_peer_follow_lid(peer, &path);
		ipoib_peer_tend_lanes(peer, &path);
		/* Senders move a peer into these states, but never out of them. */
		state = READ_ONCE(peer->state);
		if (state == IPOIB_PEER_CONNECTING || state == IPOIB_PEER_RETRYING)
			ipoib_peer_connect(peer, &path);
		else if (state == IPOIB_PEER_CONNECTED)
			ipoib_lanes_spread(&peer->lanes, &peer->lock, &peer->work);
	}

	spin_lock_bh(&peer->lock);
	if (ipoib_hold_age(&peer->hold))
		ipoib_run_at(&peer->work, peer->hold.since + IPOIB_ORPHAN_DELAY);
	else if (peer->state == IPOIB_PEER_CONNECTING)
		ipoib_run_at(&peer->work, peer->hold_until);
	spin_unlock_bh(&peer->lock);
}

static struct ipoib_peer *ipoib_peer_add(struct ipoib_dev *priv, const struct ipoib_addr *addr)
{
	struct ipoib_peers *peers = priv->peers;
	struct ipoib_peer *peer;

	lockdep_assert_held(&peers->lock);

	if (!peers->running)
		return ERR_PTR(-ENETDOWN);
	if (atomic_read(&peers->count) >= IPOIB_MAX_PEERS)
		return ERR_PTR(-ENOSPC);

	peer = kzalloc(sizeof(*peer), GFP_ATOMIC | __GFP_NOWARN);
	if (!peer)
		return ERR_PTR(-ENOMEM);

	peer->addr = *addr;
	peer->priv = priv;
	peer->service = IPOIB_SERVICE_LINUX;
	peer->last_used = jiffies;
	peer->user.priv = priv;
	peer->user.work = &peer->work;
	spin_lock_init(&peer->lock);
	ipoib_hold_init(&peer->hold);
	ipoib_lanes_init(&peer->lanes);
	INIT_DELAYED_WORK(&peer->work, ipoib_peer_work);

	if (rhashtable_insert_fast(&peers->table, &peer->hash, ipoib_peer_params)) {
		kfree(peer);
		return ERR_PTR(-ENOMEM);
	}
	list_add_rcu(&peer->node, &peers->all);
	atomic_inc(&peers->count);
	return peer;
}

static noinline void ipoib_peer_xmit_slow(struct ipoib_dev *priv, struct ipoib_peer *peer,
					  struct sk_buff *skb, const struct ipoib_addr *addr)
{
	struct ipoib_peers *peers = priv->peers;

	for (;;) {
		if (!peer) {
			spin_lock(&peers->lock);
			peer = rhashtable_lookup_fast(&peers->table, addr, ipoib_peer_params) ?:
			       ipoib_peer_add(priv, addr);
			spin_unlock(&peers->lock);
		}
		if (IS_ERR(peer)) {
			ipoib_drop(priv, skb, ipoib_drop_reason(PTR_ERR(peer)));
			return;
		}

		spin_lock(&peer->lock);
		if (peer->state != IPOIB_PEER_DEAD)
			break;
		spin_unlock(&peer->lock);
		peer = NULL;
	}
	ipoib_peer_route(peer, skb);
	spin_unlock(&peer->lock);
}

static void ipoib_peer_want_lane(struct ipoib_peer *peer)
{
	spin_lock(&peer->lock);
	if (peer->state != IPOIB_PEER_DEAD)
		ipoib_kick(&peer->work);
	spin_unlock(&peer->lock);
}

/* Consumes @skb. Returns the queue that may now owe a doorbell, or NULL. */
struct ipoib_sendq *ipoib_peer_xmit(struct ipoib_dev *priv, struct sk_buff *skb,
				    const struct ipoib_addr *addr, bool more)
{
	struct ipoib_peer *peer = rhashtable_lookup(&priv->peers->table, addr, ipoib_peer_params);
	unsigned int queue = skb_get_queue_mapping(skb);
	struct ipoib_conn *conn;

	if (unlikely(!peer))
		goto slow;

	conn = rcu_dereference(peer->lanes.way[queue]);
	if (conn && likely(!ipoib_needs_ud(skb))) {
		if (conn->lane != queue && conn->remote.features & IPOIB_FEATURE_LANES &&
		    ipoib_lanes_borrow(&peer->lanes, queue, skb->len))
			ipoib_peer_want_lane(peer);
		if (likely(ipoib_sendq_xmit(&conn->qp.sq, skb, (struct ipoib_dest){}, more)))
			return &conn->qp.sq;
	} else if (smp_load_acquire(&peer->datagrams) &&	/* from ipoib_peer_dispatch() */
		   !ipoib_peer_time_to_connect(peer)) {
		return ipoib_peer_send_ud(peer, skb, more);
	}
slow:
	ipoib_peer_xmit_slow(priv, peer, skb, addr);
	return NULL;
}

static void ipoib_peers_kick(struct ipoib_peers *peers, bool only_unused)
{
	struct ipoib_peer *peer;

	spin_lock_bh(&peers->lock);
	list_for_each_entry(peer, &peers->all, node) {
		if (!only_unused)
			WRITE_ONCE(peer->connect_after, jiffies);
		if (!only_unused || ipoib_peer_unused(peer))
			ipoib_kick(&peer->work);
	}
	spin_unlock_bh(&peers->lock);
}

void ipoib_peers_mode_changed(struct ipoib_dev *priv)
{
	ipoib_peers_kick(priv->peers, false);
}

void ipoib_peers_expire(struct ipoib_dev *priv)
{
	ipoib_peers_kick(priv->peers, true);
}

/* Lets the next packet try to connect. A @qpn of 0 is any. Returns whether there was a peer. */
bool ipoib_peers_reset(struct ipoib_dev *priv, const union ib_gid *gid, u32 qpn)
{
	struct ipoib_peer *peer;
	bool found = false;

	rcu_read_lock();
	list_for_each_entry_rcu(peer, &priv->peers->all, node) {
		if (memcmp(peer->addr.gid, gid, sizeof(*gid)) ||
		    (qpn && ipoib_peer_qpn(peer) != qpn))
			continue;
		WRITE_ONCE(peer->connect_after, jiffies);
		found = true;
	}
	rcu_read_unlock();
	return found;
}

static enum ipoib_why_ud ipoib_peer_why_ud(const struct ipoib_peer *peer)
{
	if (!READ_ONCE(peer->priv->connected))
		return IPOIB_WHY_DATAGRAM_MODE;
	if (!ipoib_peer_may_connect(peer))
		return IPOIB_WHY_PEER_LACKS_RC;
	return peer->state == IPOIB_PEER_IDLE ? IPOIB_WHY_NOT_NEEDED_YET :
						IPOIB_WHY_CONNECTION_FAILED;
}

static void ipoib_peer_describe(struct ipoib_peer *peer, struct ipoib_peer_row *row)
	__must_hold(&peer->lock)
{
	struct ipoib_lanes *lanes = &peer->lanes;
	unsigned int i;

	memcpy(&row->gid, peer->addr.gid, sizeof(row->gid));
	row->qpn = ipoib_peer_qpn(peer);
	row->lid = READ_ONCE(peer->lid);
	row->state = peer->state;
	row->backlog_bytes = peer->hold.bytes;
	row->tx_bytes = atomic64_read(&peer->tx_bytes);
	row->last_used = READ_ONCE(peer->last_used);
	row->error = peer->error;
	row->error_at = peer->error_at;

	for_each_set_bit(i, &lanes->in_use, IPOIB_MAX_CHANNELS)
		ipoib_conn_describe(lanes->conns[i], row);
	if (lanes->in_use) {
		row->transport = IPOIB_TRANSPORT_RC;
		row->mtu = lanes->conns[lanes->home]->remote.mtu;
	} else if (peer->datagrams) {
		row->transport = IPOIB_TRANSPORT_UD;
		row->why_ud = ipoib_peer_why_ud(peer);
		row->mtu = peer->priv->group_mtu;
	}
	row->mtu = min(row->mtu, READ_ONCE(peer->priv->netdev->mtu));
}

void ipoib_peers_list(struct ipoib_dev *priv, struct ipoib_rows *rows)
{
	struct ipoib_peer_row *row;
	struct ipoib_peer *peer;

	rcu_read_lock();
	list_for_each_entry_rcu(peer, &priv->peers->all, node) {
		spin_lock_bh(&peer->lock);
		row = peer->state == IPOIB_PEER_DEAD ? NULL : ipoib_rows_add(rows);
		if (row)
			ipoib_peer_describe(peer, row);
		spin_unlock_bh(&peer->lock);
	}
	rcu_read_unlock();
}

unsigned int ipoib_peers_count(struct ipoib_dev *priv)
{
	return atomic_read(&priv->peers->count);
}

static void ipoib_peers_set_running(struct ipoib_peers *peers, bool running)
{
	spin_lock_bh(&peers->lock);
	WRITE_ONCE(peers->running, running);
	spin_unlock_bh(&peers->lock);
}

void ipoib_peers_start(struct ipoib_dev *priv)
{
	ipoib_peers_set_running(priv->peers, true);
}

/* On return there is no peer, and every connection that one owned is ending. */
void ipoib_peers_stop(struct ipoib_dev *priv)
{
	struct ipoib_peers *peers = priv->peers;

	ipoib_peers_set_running(peers, false);
	ipoib_peers_kick(peers, false);
	wait_var_event(peers, !atomic_read(&peers->count));
}

int ipoib_peers_create(struct ipoib_dev *priv)
{
	struct ipoib_peers *peers = kzalloc(sizeof(*peers), GFP_KERNEL);
	int err;

	if (!peers)
		return -ENOMEM;

	err = rhashtable_init(&peers->table, &ipoib_peer_params);
	if (err) {
		kfree(peers);
		return err;
	}
	spin_lock_init(&peers->lock);
	INIT_LIST_HEAD(&peers->all);
	priv->peers = peers;
	return 0;
}

void ipoib_peers_destroy(struct ipoib_dev *priv)
{
	rhashtable_destroy(&priv->peers->table);
	kfree(priv->peers);
}
