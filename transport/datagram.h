/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Datagrams (RFC 4391), which also carry multicast, ARP and ND in connected mode.
 * They go by a UD QP of our own (ud.c), or are enhanced, which means that the HCA's
 * driver carries them on its own queues (enhanced.c).
 */
#ifndef IPOIB_DATAGRAM_H
#define IPOIB_DATAGRAM_H

#include "transport/enhanced.h"
#include "transport/ud.h"

/**
 * struct ipoib_datagram_ops - one way to carry datagrams
 * @start: starts to receive, with the P_Key at this index of the port's table
 * @configure: applies the Q_Key and MTU of the broadcast group, and starts to send
 * @stop: stops receiving and sending; no group is attached, and no peer or group is left to send
 * @attach: starts to receive a multicast group's packets
 * @detach: stops receiving them
 *
 * @attach and @detach are called by the multicast work item, and the others under
 * RTNL and the instance lock.
 */
struct ipoib_datagram_ops {
	int (*start)(struct ipoib_dev *priv, u16 pkey_index);
	int (*configure)(struct ipoib_dev *priv, u32 qkey, u32 mtu);
	void (*stop)(struct ipoib_dev *priv);
	int (*attach)(struct ipoib_dev *priv, union ib_gid *mgid, u16 lid);
	int (*detach)(struct ipoib_dev *priv, union ib_gid *mgid, u16 lid);
};

/**
 * struct ipoib_datagram - how an interface carries its datagrams
 * @ops: the way in use
 * @offloads: the netdev features that @ops provides
 * @started: @ops has been started, and not stopped since
 * @broken: @ops is stopped, or has failed and must be stopped and started again
 */
struct ipoib_datagram {
	const struct ipoib_datagram_ops *ops;
	netdev_features_t offloads;
	bool started;
	bool broken;
};

/**
 * struct ipoib_datagram_progress - how far one ring of datagrams has got
 * @waiting: some datagrams from before ipoib_datagram_mark() may not be in the ring yet
 * @posted: a count that wraps, of what the adapter has been given
 * @sent: the same count, of what the adapter has completed
 */
struct ipoib_datagram_progress {
	bool waiting;
	u32 posted;
	u32 sent;
};

unsigned int ipoib_datagram_rings(const struct ipoib_dev *priv);
void ipoib_datagram_mark(struct ipoib_dev *priv);
struct ipoib_datagram_progress ipoib_datagram_progress(struct ipoib_dev *priv, unsigned int ring);

int ipoib_datagram_create(struct ipoib_dev *priv);
void ipoib_datagram_destroy(struct ipoib_dev *priv);
int ipoib_datagram_start(struct ipoib_dev *priv, u16 pkey_index);
void ipoib_datagram_stop(struct ipoib_dev *priv);
int ipoib_datagram_use_verbs(struct ipoib_dev *priv);
void ipoib_datagram_broke(struct ipoib_dev *priv);
void ipoib_datagram_note_sender(struct ipoib_dev *priv, __be16 proto, const void *packet, u32 len,
				u32 lid);

static inline bool ipoib_is_enhanced(const struct ipoib_dev *priv)
{
	return !priv->ud;
}

/* Whether enhanced datagrams have turned out not to work for this interface. */
static inline bool ipoib_datagram_needs_verbs(const struct ipoib_dev *priv)
{
	return ipoib_is_enhanced(priv) && priv->no_offer;
}

/* A child's enhanced datagrams arrive in its parent's buffers, so the parent must be up. */
static inline bool ipoib_datagram_needs_parent(const struct ipoib_dev *priv)
{
	return ipoib_is_enhanced(priv) && priv->parent && !netif_running(priv->parent);
}

/* Consumes @skb, under the lock of its TX queue. Returns as ipoib_peer_xmit() does. */
static inline struct ipoib_sendq *ipoib_datagram_xmit(struct ipoib_dev *priv, struct sk_buff *skb,
						      struct ipoib_dest dest, bool more)
{
	if (!ipoib_is_enhanced(priv))
		return ipoib_ud_xmit(priv, skb, dest, more);
	ipoib_enhanced_xmit(priv, skb, dest, more);
	return NULL;
}

/* Like ipoib_datagram_xmit(), without the TX queue's lock. Bottom halves must be off. */
static inline void ipoib_datagram_queue(struct ipoib_dev *priv, struct sk_buff *skb,
					struct ipoib_dest dest, bool more)
{
	if (ipoib_is_enhanced(priv))
		ipoib_enhanced_queue(priv, skb, dest);
	else
		ipoib_ud_xmit(priv, skb, dest, more);
}

#endif
