/* SPDX-License-Identifier: GPL-2.0 */
/* Multicast groups, the broadcast group among them. */
#ifndef IPOIB_MCAST_H
#define IPOIB_MCAST_H

#include <rdma/ib_sa.h>

#include "common/snapshot.h"

int ipoib_mcast_create(struct ipoib_dev *priv);
void ipoib_mcast_destroy(struct ipoib_dev *priv);
int ipoib_mcast_start(struct ipoib_dev *priv);
void ipoib_mcast_stop(struct ipoib_dev *priv);
void ipoib_mcast_sync(struct ipoib_dev *priv);
void ipoib_mcast_retry_joins(struct ipoib_dev *priv);
int ipoib_mcast_broadcast(struct ipoib_dev *priv, struct ib_sa_mcmember_rec *rec);
void ipoib_mcast_list(struct ipoib_dev *priv, struct ipoib_snapshot *snap);

struct ipoib_sendq *ipoib_mcast_xmit(struct ipoib_dev *priv, struct sk_buff *skb,
				     const struct ipoib_addr *addr, bool more);

#endif
