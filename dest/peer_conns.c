// SPDX-License-Identifier: GPL-2.0
/* What a peer's work item does about its connections, and which state follows when one ends. */

#include "dest/peer_conns.h"
#include "dest/peer_route.h"
#include "dest/promotion.h"
#include "ipoib_auto.h"
#include "ipoib_cm.h"

/*
 * How many failed handshakes in a row may be retried without a back-off. We retry at once
 * to try the RFC's service ID after Linux's, and after a REJ for a stale connection.
 */
#define IPOIB_QUICK_RETRIES	2
/*
 * When a connection ends, the peer's back-off is reset if the connection lasted
 * IPOIB_GOOD_LIFETIME, or IPOIB_PROVEN_LIFETIME if it ended by breaking.
 */
#define IPOIB_GOOD_LIFETIME	HZ
#define IPOIB_PROVEN_LIFETIME	(30 * HZ)

/* The state that follows when an established home connection ends. */
static enum peer_state ipoib_peer_after_disconnect(struct ipoib_peer *peer, struct ipoib_conn *conn)
{
	unsigned long lifetime = jiffies - ipoib_conn_attr(conn)->created;
	enum ipoib_end end = ipoib_conn_ended(conn);
	bool broke = end == IPOIB_END_QP_FAILED || end == IPOIB_END_HUNG ||
		     end == IPOIB_END_FORGOTTEN;

	if (end == IPOIB_END_NO_BUFFERS)
		peer->gap_ns = ipoib_pacing_next_gap(&ipoib_conn_sendq(conn)->pacing,
						     &peer->paced_tries);
	if (end == IPOIB_END_ANNOUNCED || end == IPOIB_END_NO_BUFFERS)
		return PEER_CONNECTING;
	if (lifetime < (broke ? IPOIB_PROVEN_LIFETIME : IPOIB_GOOD_LIFETIME))
		return PEER_FALLBACK;
	peer->failures = 0;
	return broke ? PEER_FALLBACK : PEER_IDLE;
}

/*
 * Returns @peer's next state after a handshake has failed with @end. That is the present state
 * if we are to try again at once, and PEER_FALLBACK otherwise.
 */
static enum peer_state ipoib_peer_after_handshake(struct ipoib_peer *peer, enum ipoib_end end)
{
	bool retry = end == IPOIB_END_STALE;

	/* Try the RFC's service ID after Linux's. If both are unknown, back off. */
	if (end == IPOIB_END_NO_SERVICE) {
		retry = peer->service == IPOIB_SERVICE_LINUX;
		peer->service = retry ? IPOIB_SERVICE_RFC : IPOIB_SERVICE_LINUX;
	}
	if (retry && peer->quick_retries++ < IPOIB_QUICK_RETRIES)
		return peer->state;
	return PEER_FALLBACK;
}

/*
 * We could not connect to a peer whose address lacks IPOIB_ADDR_RC, so set the time of the
 * next try. The failure is no fault, as the peer probably runs another driver. @said_no
 * means that the peer rejected our service ID as unknown.
 *
 * If such a REJ is the answer to our first try, we wait for IPOIB_MAX_ASKING_GAP at once. A
 * peer that has accepted a connection before, or that does not answer, may only be
 * restarting, so its wait doubles with each failure instead.
 */
static void ipoib_peer_ask_later(struct ipoib_peer *peer, bool said_no)
	__must_hold(&peer->lock)
{
	unsigned long gap = ipoib_peer_back_off(peer, IPOIB_MAX_ASKING_GAP);

	ipoib_peer_set_state(peer, PEER_IDLE);
	if (said_no && (peer->asked ? peer->failures == IPOIB_MAX_DOUBLINGS : !peer->has_rc)) {
		peer->failures = IPOIB_MAX_DOUBLINGS;
		gap = IPOIB_MAX_ASKING_GAP;
		ipoib_peer_end_outage(peer);
	}
	WRITE_ONCE(peer->connect_after, jiffies + gap);
	peer->has_rc = false;
	peer->asked = true;
}

static void ipoib_peer_lost_home(struct ipoib_peer *peer, struct ipoib_conn *conn)
	__must_hold(&peer->lock)
{
	enum ipoib_end end = ipoib_conn_ended(conn);
	enum peer_state state;

	/* A peer that missed our DREQ rejects the next REQ as stale. The retry keeps the pace. */
	if (end != IPOIB_END_STALE)
		peer->gap_ns = 0;
	if (peer->state == PEER_IDLE || peer->state == PEER_FALLBACK)
		return;

	if (ipoib_conn_attr(conn)->automatic) {
		ipoib_promotion_ended(peer, conn);
		return;
	}
	if (peer->service == IPOIB_SERVICE_UNFLAGGED &&
	    (end == IPOIB_END_NO_SERVICE || (end == IPOIB_END_NO_ANSWER && !peer->has_rc))) {
		ipoib_peer_ask_later(peer, end == IPOIB_END_NO_SERVICE);
		return;
	}
	peer->asked = false;

	if (ipoib_end_is_local(end)) {
		/* Something changed at our end, so what failed before may work now. */
		peer->failures = 0;
		state = PEER_IDLE;
	} else if (peer->state == PEER_CONNECTED) {
		state = ipoib_peer_after_disconnect(peer, conn);
	} else {
		state = ipoib_peer_after_handshake(peer, end);
	}
	if (state != peer->state)
		ipoib_peer_set_state(peer, state);
	if (end == IPOIB_END_REJECTED || end == IPOIB_END_BAD_OFFER)
		ipoib_peer_end_outage(peer);
}

/* Logs one line for a peer that stops answering, however many connections fail. */
static void ipoib_peer_log_failure(struct ipoib_peer *peer, const struct ipoib_conn *conn)
{
	enum ipoib_end end = ipoib_conn_ended(conn);
	char why[IPOIB_REASON_LEN];

	if (end != IPOIB_END_NO_ANSWER && end != IPOIB_END_HUNG && end != IPOIB_END_QP_FAILED &&
	    end != IPOIB_END_FORGOTTEN)
		return;
	if (peer->failure_logged || peer->asked || ipoib_conn_attr(conn)->automatic)
		return;
	peer->failure_logged = true;
	ipoib_log(peer->priv, "no connection to %pI6c, LID %u: %s\n", ipoib_peer_gid(peer),
		  peer->lid, ipoib_reason_text(ipoib_conn_end_reason(conn), why));
}

/* Releases the connection of @lane, which has ended, and reroutes what it did not send. */
static void ipoib_peer_drop_lane(struct ipoib_peer *peer, unsigned int lane)
{
	struct ipoib_conn *conn = peer->lanes.conns[lane];
	struct ipoib_sendq *sq = ipoib_conn_sendq(conn);
	enum ipoib_end end = ipoib_conn_ended(conn);
	struct sk_buff_head unsent;

	__skb_queue_head_init(&unsent);

	spin_lock_bh(&peer->lock);
	/* Senders that still find the connection now fail, and queue up on our lock. */
	ipoib_sendq_close(sq, &unsent);
	atomic64_add(sq->bytes, &peer->tx_bytes);
	WRITE_ONCE(peer->last_used, ipoib_later(peer->last_used, ipoib_conn_last_used(conn)));

	/*
	 * If @lane was the home lane and another lane is in use, that lane becomes home,
	 * and the peer keeps its state.
	 */
	ipoib_lanes_remove(&peer->lanes, lane, &unsent);
	if (lane == peer->lanes.home)
		ipoib_peer_lost_home(peer, conn);
	if (ipoib_conn_attr(conn)->automatic ? ipoib_end_is_failure(end) :
					       ipoib_end_is_error(end) && !peer->asked)
		ipoib_peer_set_error(peer, ipoib_conn_end_reason(conn));
	ipoib_peer_flush(peer, &unsent);
	spin_unlock_bh(&peer->lock);

	ipoib_peer_log_failure(peer, conn);
	ipoib_conn_release(conn);
}

static void ipoib_peer_follow_lid(struct ipoib_peer *peer, struct sa_path_rec *path)
{
	u32 lid = ntohl(sa_path_get_dlid(path));

	if (peer->lid && peer->lid != lid)
		ipoib_cm_peer_moved(peer->priv, &path->dgid, peer->lid);
	WRITE_ONCE(peer->lid, lid);
}

/*
 * The peer is up but no longer knows the connection @lost, so it has restarted. Our other
 * connections with it are then dead too, so end them.
 */
static void ipoib_peer_restarted(struct ipoib_peer *peer, struct ipoib_conn *lost)
{
	unsigned int i;

	for_each_set_bit(i, &peer->lanes.in_use, IPOIB_MAX_CHANNELS)
		ipoib_conn_end(peer->lanes.conns[i], IPOIB_END_FORGOTTEN);
	ipoib_cm_peer_restarted(peer->priv, lost);
}

/*
 * Ends @conn if it no longer matches @path, or if the settings no longer allow it. If @conn
 * has stalled or ended, this may also query the SA for the path again and end the peer's other
 * connections, depending on the reason.
 */
static void ipoib_peer_check_conn(struct ipoib_peer *peer, struct ipoib_conn *conn,
				  struct sa_path_rec *path)
{
	const struct ipoib_conn_attr *attr = ipoib_conn_attr(conn);
	enum ipoib_end end;
	bool wanted;

	if (ipoib_conn_established(conn))
		WRITE_ONCE(peer->plain, !attr->remote.extended);
	if (attr->lid != peer->lid)
		ipoib_conn_end(conn, IPOIB_END_ABORTED);
	wanted = attr->automatic ? ipoib_auto_may_open(peer->priv) : ipoib_peer_may_connect(peer);
	if (!wanted || !ipoib_conn_follows_route(conn, path))
		ipoib_conn_end(conn, IPOIB_END_OUTDATED);

	/* A silent peer may have a new LID, so ask the SA. */
	end = ipoib_conn_ended(conn);
	if (ipoib_conn_test_and_clear_stalled(conn) || end == IPOIB_END_NO_ANSWER ||
	    end == IPOIB_END_QP_FAILED || end == IPOIB_END_STALLED)
		ipoib_path_refresh(peer->user.path);
	if (end == IPOIB_END_FORGOTTEN)
		ipoib_peer_restarted(peer, conn);
	if (end == IPOIB_END_STALLED || end == IPOIB_END_TOO_FAR)
		ipoib_auto_give_up(peer->priv, conn);
}

/*
 * Checks each of @peer's connections, and drops the lanes that have ended and wound down. All
 * ended lanes are paused before any is dropped. Otherwise the unsent packets of a dropped lane
 * could be rerouted into the ring of another ended lane.
 */
static void ipoib_peer_check_conns(struct ipoib_peer *peer, struct sa_path_rec *path)
{
	struct ipoib_conn **conns = peer->lanes.conns;
	unsigned long done = 0;
	unsigned int i;

	for (i = 0; i < peer->lanes.count; i++)
		if (conns[i])
			ipoib_peer_check_conn(peer, conns[i], path);

	for (i = 0; i < peer->lanes.count; i++) {
		if (!conns[i] || !ipoib_conn_ended(conns[i]))
			continue;
		if (ipoib_conn_wind_down(conns[i]))
			ipoib_run_at(&peer->work, jiffies + 1);
		else
			done |= BIT(i);
	}

	for_each_set_bit(i, &done, IPOIB_MAX_CHANNELS)
		ipoib_peer_drop_lane(peer, i);
}

/*
 * Opens a connection to @peer and returns it, or NULL on failure. A nonzero @load asks for an
 * automatic connection, and is its expected load. If @load is 0, the reason for a failure is
 * recorded in peer->error.
 */
static struct ipoib_conn *ipoib_peer_open(struct ipoib_peer *peer, const struct sa_path_rec *path,
					  enum ipoib_cm_purpose purpose, u32 load)
{
	bool automatic = load;
	struct ipoib_conn_attr attr = {
		.path = *path,
		.service = automatic ? IPOIB_SERVICE_AUTOMATIC : peer->service,
		.peer_qpn = ipoib_peer_qpn(peer),
		.load = load,
		.gap_ns = peer->gap_ns,
		.automatic = automatic,
	};
	struct ipoib_reason error;
	struct ipoib_conn *conn;

	conn = ipoib_cm_connect(peer->priv, &attr, purpose, &peer->work, &error);
	if (!conn && !automatic) {
		spin_lock_bh(&peer->lock);
		ipoib_peer_set_error(peer, error);
		spin_unlock_bh(&peer->lock);
	}
	return conn;
}

/*
 * Moves @peer to PEER_CONNECTED, and routes its pending and future packets to the home lane.
 * The lane only queues them until the caller starts its send queue.
 */
static void ipoib_peer_use_home(struct ipoib_peer *peer)
	__must_hold(&peer->lock)
{
	ipoib_lanes_use_home(&peer->lanes);
	ipoib_peer_set_state(peer, PEER_CONNECTED);
	ipoib_peer_flush(peer, NULL);
}

/*
 * In PROMOTING: opens an automatic connection, and moves the peer's packets to it. The CM's
 * handshake travels in datagrams, so it does not prove that RC packets get through. So the
 * packets move only once a fence that we sent on the connection has been answered.
 */
static void ipoib_peer_promote(struct ipoib_peer *peer, const struct sa_path_rec *path)
{
	struct ipoib_conn **home = &peer->lanes.conns[peer->lanes.home];

	if (!*home && ipoib_auto_may_open(peer->priv))
		*home = ipoib_peer_open(peer, path, IPOIB_CM_FIRST,
					max(READ_ONCE(peer->promotion.load.kib), 1U));

	if (!*home) {
		spin_lock_bh(&peer->lock);
		ipoib_promotion_ended(peer, NULL);
		spin_unlock_bh(&peer->lock);
	} else if (ipoib_conn_established(*home) && !ipoib_conn_ended(*home) &&
		   ipoib_conn_delivered(*home) && ipoib_promotion_accept(peer, *home)) {
		spin_lock_bh(&peer->lock);
		ipoib_peer_use_home(peer);
		spin_unlock_bh(&peer->lock);
		ipoib_conn_take_over(*home);
	}
}

/*
 * In CONNECTING, RETRYING or ASKING: opens the home lane's connection if there is none, and
 * puts it to use once it is established. It does not wait for the handshake. If the connection
 * cannot be opened, or peer->connect_deadline passes, the pending packets go by UD.
 */
static void ipoib_peer_connect(struct ipoib_peer *peer, const struct sa_path_rec *path)
{
	unsigned int home = READ_ONCE(peer->lanes.home);
	struct ipoib_conn *conn;

	if (!peer->lanes.conns[home]) {
		if (!ipoib_peer_may_connect(peer)) {
			ipoib_peer_move(peer, PEER_IDLE, NULL);
			return;
		}
		peer->lanes.conns[home] = ipoib_peer_open(peer, path, IPOIB_CM_FIRST, 0);
	}
	conn = peer->lanes.conns[home];

	if (!conn) {
		spin_lock_bh(&peer->lock);
		if (peer->has_rc)
			ipoib_peer_set_state(peer, PEER_FALLBACK);
		else
			ipoib_peer_ask_later(peer, false);
		ipoib_peer_end_outage(peer);
		ipoib_peer_flush(peer, NULL);
		spin_unlock_bh(&peer->lock);
	} else if (ipoib_conn_established(conn)) {
		spin_lock_bh(&peer->lock);
		peer->has_rc = true;
		peer->asked = false;
		peer->quick_retries = 0;
		peer->failure_logged = false;
		ipoib_peer_use_home(peer);
		spin_unlock_bh(&peer->lock);
		ipoib_sendq_run(ipoib_conn_sendq(conn));
	} else if (peer->state == PEER_CONNECTING &&
		   time_after_eq(jiffies, peer->connect_deadline)) {
		if (peer->has_rc) {
			ipoib_path_refresh(peer->user.path);
			ipoib_peer_move(peer, PEER_RETRYING, "the handshake is slow");
		} else {
			ipoib_peer_move(peer, PEER_ASKING, NULL);
		}
	}
}

/* In CONNECTED: opens the lanes that are wanted, and puts them to use. */
static void ipoib_peer_tend_lanes(struct ipoib_peer *peer, const struct sa_path_rec *path)
{
	struct ipoib_lanes *lanes = &peer->lanes;
	struct ipoib_conn *home = lanes->conns[lanes->home];
	unsigned long queues;
	unsigned int i;

	/*
	 * Add no lane while the home lane winds down. A new lane needs a fence on the home
	 * lane, and ipoib_conn_wind_down() may be waiting for the answer to a fence of its
	 * own.
	 */
	if (ipoib_conn_ended(home))
		return;

	queues = ipoib_lanes_take_wanted(lanes);
	if (queues && !lanes->claimed) {
		spin_lock_bh(&peer->lock);
		ipoib_lanes_claim_home(lanes, __ffs(queues));
		spin_unlock_bh(&peer->lock);
	}
	for_each_set_bit(i, &queues, IPOIB_MAX_CHANNELS) {
		u32 load = 0;

		if (ipoib_conn_attr(home)->automatic)
			load = max(ipoib_lanes_expected_load(lanes, i), 1U);
		if (!lanes->conns[i])
			lanes->conns[i] = ipoib_peer_open(peer, path, IPOIB_CM_LANE, load);
	}

	/* One fence at a time, since an answer does not say which fence it is for. */
	if (!ipoib_lanes_check_fence(lanes)) {
		queues = ipoib_lanes_ready(lanes);
		if (!queues)
			return;
		spin_lock_bh(&peer->lock);
		ipoib_lanes_use_fenced(lanes, queues);
		spin_unlock_bh(&peer->lock);
		/* The fence must follow the packets of senders that still chose the home lane. */
		ipoib_wait_for_senders(peer->priv);
		ipoib_lanes_send_fence(lanes);
	}
	ipoib_run_at(&peer->work, jiffies + IPOIB_STALL_TIME / 4);
}

/*
 * Opens, checks and releases @peer's connections, as its state demands. The peer's work item
 * calls this on each run in which the peer has a path record, @path.
 */
void ipoib_peer_update_conns(struct ipoib_peer *peer, struct sa_path_rec *path)
{
	enum peer_state state;

	ipoib_peer_follow_lid(peer, path);
	ipoib_peer_check_conns(peer, path);
	/* No lock is needed: only this work item moves a peer out of these states. */
	state = READ_ONCE(peer->state);
	if (state == PEER_CONNECTING || state == PEER_RETRYING || state == PEER_ASKING)
		ipoib_peer_connect(peer, path);
	else if (state == PEER_PROMOTING)
		ipoib_peer_promote(peer, path);
	else if (state == PEER_CONNECTED)
		ipoib_peer_tend_lanes(peer, path);

	/*
	 * If we may no longer connect, the fallback is over. A sender may just have moved the
	 * peer to PEER_RETRYING, and moving to PEER_IDLE cancels that retry too.
	 */
	if (state == PEER_FALLBACK && !ipoib_peer_may_connect(peer))
		ipoib_peer_move(peer, PEER_IDLE, NULL);
}
