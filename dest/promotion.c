// SPDX-License-Identifier: GPL-2.0
/*
 * A connection halves the cost of bulk traffic, but takes a QP at each end. So in
 * datagram mode only a busy peer is asked for one. Nothing waits for the peer's answer,
 * and whatever the answer is, datagrams can carry every packet. So no outcome is a fault.
 */

#include "common/stats.h"
#include "dest/promotion.h"
#include "ipoib_auto.h"

/*
 * The longest wait before we again ask a peer that has refused a connection. The wait must
 * grow, because a server with thousands of busy clients has to refuse most of them every
 * time.
 */
#define IPOIB_MAX_REFUSED_GAP	(64 * HZ)
/* A connection that lasted this long resets the back-off. */
#define IPOIB_WORTHWHILE_TIME	(30 * HZ)
/*
 * A new connection is given up as too far only if its first fence took longer than this. A
 * shorter delay may be due to a late interrupt and not to distance, so such a link is
 * judged later, under traffic, by ipoib_sendq_check_distance().
 */
#define IPOIB_LONG_LINK_NS	(5 * NSEC_PER_MSEC)

void ipoib_promotion_init(struct ipoib_promotion *promotion)
{
	promotion->credit = READ_ONCE(ipoib_params.auto_connect_rate) * SZ_1K;
	promotion->since = jiffies;
	promotion->load.at = jiffies;
	promotion->why_not = IPOIB_WHY_NOT_BUSY;
}

/*
 * Renews promotion->credit if @peer's datagrams have used it up. If that took no more than a
 * second, the peer is busy, and we start an automatic connection unless the settings, the
 * peer's state or its back-off forbid that.
 */
void ipoib_promotion_consider(struct ipoib_peer *peer)
	__must_hold(&peer->lock)
{
	struct ipoib_promotion *promotion = &peer->promotion;
	u32 kib = READ_ONCE(ipoib_params.auto_connect_rate);
	u64 tx_bytes = atomic64_read(&peer->tx_bytes);

	lockdep_assert_held(&peer->lock);

	if (READ_ONCE(promotion->credit) >= 0)
		return;
	WRITE_ONCE(promotion->credit, kib * SZ_1K);
	promotion->time = max(jiffies - promotion->since, 1UL);
	promotion->bytes = min_t(u64, tx_bytes - promotion->bytes_since, kib * SZ_1K);
	promotion->packets = kib - promotion->bytes / IPOIB_PACKET_LOAD;
	promotion->since = jiffies;
	promotion->bytes_since = tx_bytes;
	ipoib_load_add(&promotion->load, kib);

	if (promotion->time <= HZ && peer->state == PEER_IDLE && ipoib_auto_may_open(peer->priv) &&
	    time_after_eq(jiffies, peer->connect_after)) {
		ipoib_peer_set_state(peer, PEER_PROMOTING);
		ipoib_kick(&peer->work);
	}
}

/*
 * Returns whether @peer's packets may move to the new automatic connection @conn, whose round
 * trip is known from its first fence. If the round trip is so long that the send ring would
 * limit the peer's present rate, ends @conn and returns false.
 */
bool ipoib_promotion_accept(struct ipoib_peer *peer, struct ipoib_conn *conn)
{
	struct ipoib_sendq *sq = ipoib_conn_sendq(conn);
	struct ipoib_promotion sent;

	spin_lock_bh(&peer->lock);
	sent = peer->promotion;
	spin_unlock_bh(&peer->lock);

	if (READ_ONCE(sq->timing.least_ns) > IPOIB_LONG_LINK_NS &&
	    ipoib_sendq_is_too_short(sq, sent.packets, sent.time)) {
		ipoib_conn_end(conn, IPOIB_END_TOO_FAR);
		return false;
	}
	ipoib_sendq_expect_rate(sq, div_u64((u64)sent.bytes * HZ, sent.time));

	/*
	 * The peer's refusals have raised peer->failures. Reset it, so that they do not
	 * lengthen the back-off if this connection fails later.
	 */
	if (sent.why_not == IPOIB_WHY_PEER_REFUSES)
		peer->failures = 0;
	ipoib_count(peer->priv, IPOIB_RC_PROMOTIONS);
	return true;
}

/*
 * Records in promotion.why_not why @peer has no automatic connection, given that the last one
 * ended with @end. Returns the jiffies to wait before we ask the peer for another.
 */
static unsigned long ipoib_promotion_gap(struct ipoib_peer *peer, enum ipoib_end end)
{
	enum ipoib_why_ud *why = &peer->promotion.why_not;

	switch (end) {
	case IPOIB_END_NO_SERVICE:
		*why = IPOIB_WHY_PEER_LACKS_AUTO_CONNECT;
		return IPOIB_MAX_ASKING_GAP;
	case IPOIB_END_TOO_FAR:
		*why = IPOIB_WHY_DATAGRAMS_ARE_FASTER;
		return IPOIB_MAX_ASKING_GAP;
	case IPOIB_END_REJECTED:
	case IPOIB_END_PEER_CLOSED:
		*why = IPOIB_WHY_PEER_REFUSES;
		return ipoib_peer_back_off(peer, IPOIB_MAX_REFUSED_GAP);
	case IPOIB_END_EVICTED:
		*why = IPOIB_WHY_OTHERS_ARE_BUSIER;
		return ipoib_jitter(2 * HZ);
	default:
		break;
	}

	if (ipoib_end_is_error(end)) {
		*why = IPOIB_WHY_CONNECTION_FAILED;
		return ipoib_peer_back_off(peer, IPOIB_MAX_ASKING_GAP);
	}
	*why = IPOIB_WHY_NOT_BUSY;
	return 0;
}

/*
 * Returns @peer to PEER_IDLE after its last automatic connection, @conn, has ended, and sets
 * when we may ask for another. @conn is NULL if we could not open a connection at all.
 */
void ipoib_promotion_ended(struct ipoib_peer *peer, const struct ipoib_conn *conn)
	__must_hold(&peer->lock)
{
	enum ipoib_end end = conn ? ipoib_conn_ended(conn) : IPOIB_END_EVICTED;

	if (peer->state == PEER_CONNECTED) {
		ipoib_count(peer->priv, IPOIB_RC_DEMOTIONS);
		if (ipoib_end_is_local(end) ||
		    time_after(jiffies, ipoib_conn_attr(conn)->created + IPOIB_WORTHWHILE_TIME))
			peer->failures = 0;
	}
	ipoib_peer_set_state(peer, PEER_IDLE);
	/*
	 * The interface may have been switched to connected mode meanwhile. The next packet
	 * should then open a connection at once, so back off only in datagram mode.
	 */
	if (!READ_ONCE(peer->priv->connected))
		WRITE_ONCE(peer->connect_after, jiffies + ipoib_promotion_gap(peer, end));
}

enum ipoib_why_ud ipoib_promotion_why_not(const struct ipoib_peer *peer)
{
	if (!ipoib_auto_may_open(peer->priv))
		return IPOIB_WHY_DATAGRAM_MODE;
	/*
	 * A busy peer is asked for a connection soon after connect_after. If that time is
	 * well past and we are not asking, the peer is no longer busy, and why_not is out
	 * of date.
	 */
	if (peer->state != PEER_PROMOTING && time_after(jiffies, peer->connect_after + 2 * HZ))
		return IPOIB_WHY_NOT_BUSY;
	return peer->promotion.why_not;
}
