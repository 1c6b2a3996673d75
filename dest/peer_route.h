/* SPDX-License-Identifier: GPL-2.0 */
/* Sends a peer's packets the way that its state demands. */
#ifndef IPOIB_PEER_ROUTE_H
#define IPOIB_PEER_ROUTE_H

#include "dest/peer_state.h"
#include "packet/ndisc.h"

void ipoib_peer_route(struct ipoib_peer *peer, struct sk_buff *skb, bool txq_locked);
void ipoib_peer_flush(struct ipoib_peer *peer, struct sk_buff_head *unsent);
void ipoib_peer_move(struct ipoib_peer *peer, enum peer_state state, const char *error);
void ipoib_peer_heard_from(struct ipoib_peer *peer, enum ipoib_sign sign);

static inline bool ipoib_is_resolution(const struct sk_buff *skb)
{
	return skb->protocol == htons(ETH_P_ARP) || skb->protocol == htons(ETH_P_RARP) ||
	       ipoib_ndisc_type(skb);
}

/*
 * Whether @skb, which asks for a hardware timestamp, should go by UD to get it: only
 * enhanced datagrams are timestamped. TCP never does, because a flow whose packets were
 * split between UD and RC would be reordered.
 */
static inline bool ipoib_gets_hw_timestamp(const struct ipoib_dev *priv, const struct sk_buff *skb)
{
	return ipoib_is_enhanced(priv) && skb->sk && !sk_is_tcp(skb->sk) &&
	       skb->len <= READ_ONCE(priv->group_mtu);
}

/* RFC 4755 keeps address resolution on UD. */
static __always_inline bool ipoib_needs_ud(const struct ipoib_dev *priv, const struct sk_buff *skb)
{
	if (skb->protocol != htons(ETH_P_IP) && ipoib_is_resolution(skb))
		return true;
	return unlikely(skb_shinfo(skb)->tx_flags & SKBTX_HW_TSTAMP) &&
	       ipoib_gets_hw_timestamp(priv, skb);
}

/* Counts @skb as sent by UD, and finds its destination. Drops it if that fails. */
static __always_inline bool ipoib_peer_address(struct ipoib_peer *peer, struct sk_buff *skb,
					       struct ipoib_dest *dest)
{
	dest->ah = rcu_dereference_bh(peer->user.path->ah);
	dest->qpn = ipoib_peer_qpn(peer);

	/* The peer may have died, and put its path, since this sender looked at it. */
	if (unlikely(!dest->ah)) {
		ipoib_drop(peer->priv, skb, IPOIB_TX_NO_PATH);
		return false;
	}
	if (time_after(jiffies, READ_ONCE(peer->last_used)))
		WRITE_ONCE(peer->last_used, jiffies);
	atomic64_add(skb->len, &peer->tx_bytes);

	/*
	 * While UD stands in for a lost connection, a packet may be too large for a
	 * datagram. The connection should be back soon, but an ICMP error would make the
	 * stack use the smaller path MTU for ten minutes. So drop the skb's dst: without
	 * it, a packet that is too large and cannot be cut causes no ICMP error.
	 */
	if (skb->len > READ_ONCE(peer->priv->group_mtu) && READ_ONCE(peer->priv->connected) &&
	    ipoib_peer_in_outage(peer))
		skb_dst_drop(skb);
	return true;
}

#endif
