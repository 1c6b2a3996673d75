/* SPDX-License-Identifier: GPL-2.0 */
/* The interface's one UD QP. Its number is in the link address, so it never changes. */
#ifndef IPOIB_UD_H
#define IPOIB_UD_H

#include "queue/qp.h"

/**
 * struct ipoib_ud - the UD transport of an interface
 * @qp: the QP, on channel 0
 * @failed: called, in any context, when the QP breaks
 * @offloads: the netdev features that the HCA provides for datagrams
 * @qkey: the Q_Key that the QP is set to
 * @broken: the QP is stopped, or has failed and must be stopped and started again
 */
struct ipoib_ud {
	struct ipoib_qp qp;
	void (*failed)(struct ipoib_dev *priv);
	netdev_features_t offloads;
	u32 qkey;
	bool broken;
};

int ipoib_ud_create(struct ipoib_dev *priv, void (*failed)(struct ipoib_dev *priv));
void ipoib_ud_destroy(struct ipoib_dev *priv);
int ipoib_ud_start(struct ipoib_dev *priv, u16 pkey_index);
void ipoib_ud_stop(struct ipoib_dev *priv);
int ipoib_ud_configure(struct ipoib_dev *priv, u32 qkey, u32 mtu);

struct ipoib_sendq *ipoib_ud_xmit(struct ipoib_dev *priv, struct sk_buff *skb,
				  struct ipoib_ah *ah, u32 qpn, bool more);

static inline bool ipoib_ud_started(const struct ipoib_dev *priv)
{
	return priv->ud->qp.ready;
}

#endif
