/* SPDX-License-Identifier: GPL-2.0 */
/* Automatic connections: those that busy peers get in datagram mode. */
#ifndef IPOIB_AUTO_H
#define IPOIB_AUTO_H

#include "transport/conn.h"

void ipoib_auto_init_port(struct ipoib_port *port);
void ipoib_auto_review(struct ipoib_dev *priv);
void ipoib_auto_give_up(struct ipoib_dev *priv, const struct ipoib_conn *lost);

/*
 * Without the extension and large packets, a connection would cost more than datagrams do. And
 * its packets would get no hardware timestamps.
 */
static inline bool ipoib_auto_may_open(const struct ipoib_dev *priv)
{
	return READ_ONCE(priv->auto_connect) && !READ_ONCE(priv->connected) &&
	       !READ_ONCE(priv->tx_timestamps) && ipoib_params.use_extension &&
	       (READ_ONCE(priv->netdev->features) & NETIF_F_ALL_TSO);
}

#endif
