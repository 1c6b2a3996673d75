/* SPDX-License-Identifier: GPL-2.0 */
/* An interface's table of unicast destinations. */
#ifndef IPOIB_PEERS_H
#define IPOIB_PEERS_H

#include "ipoib_rows.h"

int ipoib_peers_create(struct ipoib_dev *priv);
void ipoib_peers_destroy(struct ipoib_dev *priv);
void ipoib_peers_start(struct ipoib_dev *priv);
void ipoib_peers_stop(struct ipoib_dev *priv);
void ipoib_peers_mode_changed(struct ipoib_dev *priv);
void ipoib_peers_expire(struct ipoib_dev *priv);
bool ipoib_peers_reset(struct ipoib_dev *priv, const union ib_gid *gid, u32 qpn);
unsigned int ipoib_peers_count(struct ipoib_dev *priv);
void ipoib_peers_list(struct ipoib_dev *priv, struct ipoib_rows *rows);

struct ipoib_sendq *ipoib_peers_xmit(struct ipoib_dev *priv, struct sk_buff *skb,
				     const struct ipoib_addr *addr, bool more);

static inline unsigned long ipoib_idle_time(void)
{
	return (unsigned long)READ_ONCE(ipoib_params.conn_idle_time) * HZ;
}

#endif
