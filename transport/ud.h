/* SPDX-License-Identifier: GPL-2.0 */
/* The interface's one UD QP. Its number is in the link address, so it is never made anew. */
#ifndef IPOIB_UD_H
#define IPOIB_UD_H

#include "common/stats.h"
#include "queue/qp.h"

/**
 * struct ipoib_ud - datagrams by plain verbs
 * @qp: the QP, on channel 0
 * @offloads: the netdev features that the HCA provides on it
 * @qkey: the Q_Key that it is set to
 */
struct ipoib_ud {
	struct ipoib_qp qp;
	netdev_features_t offloads;
	u32 qkey;
};

int ipoib_ud_create(struct ipoib_dev *priv);
void ipoib_ud_destroy(struct ipoib_dev *priv);

/* Consumes @skb. Returns the send queue that may now need a doorbell, or NULL. */
static inline struct ipoib_sendq *ipoib_ud_xmit(struct ipoib_dev *priv, struct sk_buff *skb,
						struct ipoib_dest dest, bool more)
{
	struct ipoib_sendq *sq = &priv->ud->qp.sq;
	struct sk_buff *refused = ipoib_sendq_xmit(sq, skb, dest, more);

	if (likely(!refused))
		return sq;
	ipoib_drop_list(priv, refused, IPOIB_TX_LINK_DOWN);
	return NULL;
}

#endif
