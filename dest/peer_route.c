// SPDX-License-Identifier: GPL-2.0
/*
 * The state says where packets go. Senders find the peer under RCU, and take no
 * lock as long as they have a connection or may use UD. In every other case they
 * take the peer's lock, under which their packet is sent or joins the pending ones.
 */

#include "dest/peer_route.h"
#include "dest/promotion.h"
#include "dest/spread.h"

/* The stack asks for a link address this often, a second apart, before it gives up. */
#define IPOIB_RESOLUTION_TRIES	3

void ipoib_peer_heard_from(struct ipoib_peer *peer, enum ipoib_sign sign)
	__must_hold(&peer->lock)
{
	bool announced = sign == IPOIB_SIGN_ANNOUNCEMENT;
	unsigned int i;

	/*
	 * A peer that announces itself may have restarted with another driver, so forget
	 * that its last connection lacked the extension.
	 */
	if (announced)
		WRITE_ONCE(peer->plain, false);
	if (READ_ONCE(peer->priv->connected) ? peer->asked && sign != IPOIB_SIGN_RESOLUTION :
					       announced)
		WRITE_ONCE(peer->connect_after, jiffies);
	for_each_set_bit(i, &peer->lanes.in_use, IPOIB_MAX_CHANNELS)
		ipoib_conn_heard_from_peer(peer->lanes.conns[i], announced);
}

/*
 * Counts an ARP or ND packet that we send to the peer. An enhanced datagram does not tell
 * which LID it came from, so we cannot see directly that a peer has a new LID. But then our
 * ARP and ND go to the old LID and are lost, and one end or the other repeats its request
 * every second. So after IPOIB_RESOLUTION_TRIES such packets in a row, we ask the SA for
 * the path again.
 */
static void ipoib_peer_count_resolution(struct ipoib_peer *peer)
	__must_hold(&peer->lock)
{
	unsigned long gap = jiffies - peer->resolution_at;

	if (gap < HZ / 2)
		return;
	if (gap > 2 * HZ)
		peer->resolution_tries = 0;
	peer->resolution_at = jiffies;

	if (++peer->resolution_tries == IPOIB_RESOLUTION_TRIES)
		ipoib_path_refresh(peer->user.path);
}

/* A packet from TX queue @queue found no connection. Starts a connection, if it is time to. */
static void ipoib_peer_want_rc(struct ipoib_peer *peer, unsigned int queue)
	__must_hold(&peer->lock)
{
	if (peer->state != PEER_IDLE && peer->state != PEER_FALLBACK)
		return;
	if (!ipoib_peer_time_to_connect(peer))
		return;

	WRITE_ONCE(peer->lanes.home, queue);
	/* Packets do not wait for a peer that has failed before. */
	if (peer->state == PEER_FALLBACK)
		ipoib_peer_set_state(peer, PEER_RETRYING);
	else
		ipoib_peer_set_state(peer, peer->asked ? PEER_ASKING : PEER_CONNECTING);
	ipoib_kick(&peer->work);
}

/*
 * Sends @skb on a connection or by UD, or adds it to the pending packets, as @peer's state
 * demands. @txq_locked says that the caller holds the lock of @skb's TX queue.
 */
void ipoib_peer_route(struct ipoib_peer *peer, struct sk_buff *skb, bool txq_locked)
	__must_hold(&peer->lock)
{
	struct ipoib_dev *priv = peer->priv;
	unsigned int queue = ipoib_lane_of(priv, skb);
	bool wait = peer->state == PEER_RESOLVING;
	struct ipoib_sendq *sq;
	struct ipoib_dest dest;

	WRITE_ONCE(peer->last_used, jiffies);

	if (!wait && !ipoib_needs_ud(priv, skb)) {
		/*
		 * ipoib_sendq_xmit() hands back a list of pieces only if the connection closes
		 * during the call. A lane closes only under the peer's lock, which we hold, so
		 * @skb stays one packet.
		 */
		sq = ipoib_lanes_choose(&peer->lanes, queue);
		if (sq && !ipoib_sendq_xmit(sq, skb, (struct ipoib_dest){}, false))
			return;
		ipoib_peer_want_rc(peer, queue);
		ipoib_promotion_consider(peer);
		wait = peer->state == PEER_CONNECTING;
	}

	if (wait) {
		if (ipoib_pending_add(priv, &peer->pending, skb))
			ipoib_kick(&peer->work);
		return;
	}

	if (ipoib_is_enhanced(priv) && ipoib_is_resolution(skb)) {
		ipoib_peer_count_resolution(peer);
		/*
		 * A provider passes received ND straight to the stack, so we do not see the
		 * peer's solicitation. But the stack's advertisement in reply shows that the peer
		 * is up.
		 */
		if (ipoib_ndisc_type(skb) == NDISC_NEIGHBOUR_ADVERTISEMENT)
			ipoib_peer_heard_from(peer, IPOIB_SIGN_RESOLUTION);
	}
	if (!ipoib_peer_address(peer, skb, &dest))
		return;
	if (txq_locked)
		ipoib_datagram_xmit(priv, skb, dest, false);
	else
		ipoib_datagram_queue(priv, skb, dest, false);
}

/*
 * Call this after a change of @peer's state or lanes. It routes the packets in @unsent, which
 * a closed connection did not send, and then the pending ones. @unsent may be NULL. Only after
 * that does it let senders use the new lanes, or UD, without the peer's lock. Until then they
 * wait for that lock, so no new packet overtakes an older one.
 */
void ipoib_peer_flush(struct ipoib_peer *peer, struct sk_buff_head *unsent)
	__must_hold(&peer->lock)
{
	struct sk_buff_head list;
	struct sk_buff *skb;

	__skb_queue_head_init(&list);
	if (unsent)
		skb_queue_splice_init(unsent, &list);
	ipoib_pending_take(peer->priv, &peer->pending, &list);
	while ((skb = __skb_dequeue(&list)))
		ipoib_peer_route(peer, skb, false);

	ipoib_lanes_publish(&peer->lanes);
	/* Pairs with ipoib_peer_xmit_fast(), which then sees the path. */
	smp_store_release(&peer->use_ud, ipoib_state_uses_ud(peer->state));
}

/*
 * Moves @peer to @state, and routes its pending packets accordingly. @error, unless NULL, is
 * recorded as the reason to show admins. Only the peer's work item calls this.
 */
void ipoib_peer_move(struct ipoib_peer *peer, enum peer_state state, const char *error)
{
	spin_lock_bh(&peer->lock);
	if (error)
		ipoib_peer_set_error(peer, (struct ipoib_reason){ error });
	ipoib_peer_set_state(peer, state);
	ipoib_peer_flush(peer, NULL);
	spin_unlock_bh(&peer->lock);
}
