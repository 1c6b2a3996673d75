/* SPDX-License-Identifier: GPL-2.0 */
/* When a peer in datagram mode is asked for an automatic connection. */
#ifndef IPOIB_PROMOTION_H
#define IPOIB_PROMOTION_H

#include "dest/peer_state.h"

void ipoib_promotion_init(struct ipoib_promotion *promotion);
void ipoib_promotion_consider(struct ipoib_peer *peer);
bool ipoib_promotion_accept(struct ipoib_peer *peer, struct ipoib_conn *conn);
void ipoib_promotion_ended(struct ipoib_peer *peer, const struct ipoib_conn *conn);
enum ipoib_why_ud ipoib_promotion_why_not(const struct ipoib_peer *peer);

static inline void ipoib_promotion_add(struct ipoib_promotion *promotion, unsigned int len)
{
	WRITE_ONCE(promotion->credit, READ_ONCE(promotion->credit) - (int)len - IPOIB_PACKET_LOAD);
}

/*
 * Counts a datagram, if a connection would carry it more cheaply. A packet that is
 * neither GSO nor small would cost more, as the peer's CPU would have to finish its
 * checksum. Returns true if it is time for ipoib_promotion_consider().
 */
static __always_inline bool ipoib_promotion_count(struct ipoib_promotion *promotion,
						  const struct sk_buff *skb)
{
	if (skb->len <= IPOIB_SLOT_COPY_MAX || skb_is_gso(skb))
		ipoib_promotion_add(promotion, skb->len);
	return READ_ONCE(promotion->credit) < 0;
}

#endif
