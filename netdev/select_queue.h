/* SPDX-License-Identifier: GPL-2.0 */
/* Chooses the TX queue of a packet, and with it the lane. */
#ifndef IPOIB_SELECT_QUEUE_H
#define IPOIB_SELECT_QUEUE_H

#include "ipoib.h"

int ipoib_flow_table_create(struct ipoib_dev *priv);
void ipoib_flow_table_destroy(struct ipoib_dev *priv);
u16 ipoib_select_queue(struct net_device *netdev, struct sk_buff *skb, struct net_device *sb_dev);

#endif
