/* SPDX-License-Identifier: GPL-2.0 */
/* Unicast destinations, and the transport that each gets. */
#ifndef IPOIB_PEER_H
#define IPOIB_PEER_H

#include "ipoib.h"

int ipoib_peers_create(struct ipoib_dev *priv);
void ipoib_peers_destroy(struct ipoib_dev *priv);
void ipoib_peers_start(struct ipoib_dev *priv);
void ipoib_peers_stop(struct ipoib_dev *priv);
void ipoib_peers_mode_changed(struct ipoib_dev *priv);
void ipoib_peers_expire(struct ipoib_dev *priv);
unsigned int ipoib_peers_count(struct ipoib_dev *priv);

struct ipoib_sendq *ipoib_peer_xmit(struct ipoib_dev *priv, struct sk_buff *skb,
				    const struct ipoib_addr *addr, bool more);

static inline unsigned long ipoib_idle_time(void)
{
	return (unsigned long)READ_ONCE(ipoib_params.conn_idle_time) * HZ;
}

#endif
