// SPDX-License-Identifier: GPL-2.0
/*
 * The first packet to a link address creates its peer, and senders find that
 * under RCU. The peer's own work item runs it, and in the end frees it.
 */

#include <linux/hash.h>
#include <linux/rhashtable.h>

#include "ipoib_peer.h"
#include "ipoib_peers.h"

#define IPOIB_MAX_PEERS		32768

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

static bool ipoib_peer_unused(const struct ipoib_peer *peer)
{
	/* Anyone can make us a peer with an ARP request, so a crowded table turns over fast. */
	bool crowded = atomic_read(&peer->priv->peers->count) > IPOIB_MAX_PEERS / 2;

	return ipoib_peer_idle_for(peer, crowded ? HZ : ipoib_idle_time());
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
		ipoib_peer_kill(peer, running ? IPOIB_TX_NO_PATH : IPOIB_TX_LINK_DOWN);
		rhashtable_remove_fast(&peers->table, &peer->hash, ipoib_peer_params);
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

	ipoib_peer_release(peer);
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

	if (ipoib_peer_die(peer))
		ipoib_peer_free(peer);
	else
		ipoib_peer_tend(peer);
}

static struct ipoib_peer *ipoib_peers_add(struct ipoib_dev *priv, const struct ipoib_addr *addr)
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
	ipoib_peer_init(peer, priv, addr, ipoib_peer_work);

	if (rhashtable_insert_fast(&peers->table, &peer->hash, ipoib_peer_params)) {
		kfree(peer);
		return ERR_PTR(-ENOMEM);
	}
	list_add_rcu(&peer->node, &peers->all);
	atomic_inc(&peers->count);
	return peer;
}

static noinline struct ipoib_sendq *ipoib_peers_xmit_new(struct ipoib_dev *priv,
							 struct sk_buff *skb,
							 const struct ipoib_addr *addr)
{
	struct ipoib_peers *peers = priv->peers;
	struct ipoib_peer *peer;
	struct ipoib_sendq *sq;

	do {
		spin_lock(&peers->lock);
		peer = rhashtable_lookup_fast(&peers->table, addr, ipoib_peer_params) ?:
		       ipoib_peers_add(priv, addr);
		spin_unlock(&peers->lock);
		if (IS_ERR(peer)) {
			ipoib_drop(priv, skb, ipoib_drop_reason(PTR_ERR(peer)));
			return NULL;
		}
		sq = ipoib_peer_xmit(peer, skb, false);
	} while (IS_ERR(sq));
	return sq;
}

/* Consumes @skb. Returns the queue that may now owe a doorbell, or NULL. */
struct ipoib_sendq *ipoib_peers_xmit(struct ipoib_dev *priv, struct sk_buff *skb,
				     const struct ipoib_addr *addr, bool more)
{
	struct ipoib_peer *peer = rhashtable_lookup(&priv->peers->table, addr, ipoib_peer_params);
	struct ipoib_sendq *sq = likely(peer) ? ipoib_peer_xmit(peer, skb, more) : ERR_PTR(-ENOENT);

	return IS_ERR(sq) ? ipoib_peers_xmit_new(priv, skb, addr) : sq;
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
