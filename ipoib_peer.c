// SPDX-License-Identifier: GPL-2.0
/*
 * A peer's state says where its packets go. Senders take no lock while its way
 * is clear: a connection, or UD. Otherwise they route under its lock, and its
 * work item finds the path and opens the connections.
 */

#include <linux/icmpv6.h>
#include <net/ndisc.h>

#include "ipoib_cm.h"
#include "ipoib_peer.h"
#include "ipoib_sa.h"
#include "ipoib_trace.h"
#include "ipoib_ud.h"

#define IPOIB_CONNECT_PATIENCE	(2 * HZ)
#define IPOIB_FIRST_BACKOFF	HZ
#define IPOIB_MAX_DOUBLINGS	4
/* For the other service ID, or after the peer has dropped a stale connection. */
#define IPOIB_QUICK_RETRIES	2
/* Back-off starts afresh after a connection that lasted, and longer if it then broke. */
#define IPOIB_GOOD_LIFETIME	HZ
#define IPOIB_PROVEN_LIFETIME	(30 * HZ)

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

/* From the peer's work item. */
void ipoib_peer_tend(struct ipoib_peer *peer)
{
	enum ipoib_peer_state state;
	struct sa_path_rec path;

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

static void ipoib_peer_want_lane(struct ipoib_peer *peer)
{
	spin_lock(&peer->lock);
	if (peer->state != IPOIB_PEER_DEAD)
		ipoib_kick(&peer->work);
	spin_unlock(&peer->lock);
}

static noinline struct ipoib_sendq *ipoib_peer_xmit_slow(struct ipoib_peer *peer,
							 struct sk_buff *skb)
{
	bool dead;

	spin_lock(&peer->lock);
	dead = peer->state == IPOIB_PEER_DEAD;
	if (!dead)
		ipoib_peer_route(peer, skb);
	spin_unlock(&peer->lock);
	return dead ? ERR_PTR(-ENOENT) : NULL;
}

/*
 * Consumes @skb, and returns the queue that may now owe a doorbell, or NULL.
 * A peer that has just died returns an error instead, and leaves @skb alone.
 */
struct ipoib_sendq *ipoib_peer_xmit(struct ipoib_peer *peer, struct sk_buff *skb, bool more)
{
	unsigned int queue = skb_get_queue_mapping(skb);
	struct ipoib_conn *conn;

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
	return ipoib_peer_xmit_slow(peer, skb);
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

void ipoib_peer_describe(struct ipoib_peer *peer, struct ipoib_peer_row *row)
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

/* Whether it has had no connection, and no packet for @time. */
bool ipoib_peer_idle_for(const struct ipoib_peer *peer, unsigned long time)
{
	enum ipoib_peer_state state = READ_ONCE(peer->state);

	return (state == IPOIB_PEER_RESOLVING || state == IPOIB_PEER_IDLE ||
		state == IPOIB_PEER_FALLBACK) &&
	       time_after(jiffies, READ_ONCE(peer->last_used) + time);
}

/* Closes it to senders, and drops what it holds for the reason @why. */
void ipoib_peer_kill(struct ipoib_peer *peer, enum ipoib_counter why)
	__must_hold(&peer->lock)
{
	ipoib_peer_set_state(peer, IPOIB_PEER_DEAD);
	ipoib_hold_drop(peer->priv, &peer->hold, why);
	peer->lanes.in_use = 0;
	ipoib_lanes_publish(&peer->lanes);
}

/* A dead peer lets go of its connections and its path, which then kick it no more. */
void ipoib_peer_release(struct ipoib_peer *peer)
{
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
}

/* @peer is zeroed. */
void ipoib_peer_init(struct ipoib_peer *peer, struct ipoib_dev *priv, const struct ipoib_addr *addr,
		     work_func_t work)
{
	peer->addr = *addr;
	peer->priv = priv;
	peer->service = IPOIB_SERVICE_LINUX;
	peer->last_used = jiffies;
	peer->user.priv = priv;
	peer->user.work = &peer->work;
	spin_lock_init(&peer->lock);
	ipoib_hold_init(&peer->hold);
	ipoib_lanes_init(&peer->lanes);
	INIT_DELAYED_WORK(&peer->work, work);
}
