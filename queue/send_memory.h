/* SPDX-License-Identifier: GPL-2.0 */
/* Who pays for a packet while the driver holds it: its socket, or max_send_buffer. */
#ifndef IPOIB_SEND_MEMORY_H
#define IPOIB_SEND_MEMORY_H

#include <net/sock.h>

#include "ipoib.h"

/* A destination that has taken nothing for this long is stalled. */
#define IPOIB_STALL_TIME	(HZ / 10)

static inline bool ipoib_has_tcp_socket(const struct sk_buff *skb)
{
	return skb->sk && sk_fullsock(skb->sk) && sk_is_tcp(skb->sk);
}

/*
 * Whether @skb is from a local TCP socket, and is not a pure ACK. TCP gives a pure ACK a
 * truesize of only 2, so the socket's buffer does not limit how many of them there can be.
 */
static inline bool ipoib_is_local_tcp(const struct sk_buff *skb)
{
	return ipoib_has_tcp_socket(skb) && skb->truesize >= SKB_TRUESIZE(0);
}

/* Whether the sender's socket buffer limits how many packets like @skb there can be. */
static inline bool ipoib_socket_pays(const struct sk_buff *skb)
{
	return skb->sk && sk_fullsock(skb->sk) && skb->destructor != sock_efree &&
	       skb->truesize >= SKB_TRUESIZE(0);
}

int __ipoib_send_charge(struct ipoib_dev *priv, struct sk_buff *skb, u32 held, bool stalled);
u32 ipoib_send_orphan(struct ipoib_dev *priv, struct sk_buff *skb);

/**
 * ipoib_send_charge() - decide whether the driver may hold a packet
 * @priv: the interface
 * @skb: the packet
 * @held: the bytes that are held already for its flow or, if @stalled, its destination
 * @stalled: whether the destination has stopped taking packets
 *
 * Return: the bytes to pass to ipoib_send_refund() when the packet leaves, or -ENOBUFS
 * if it has been dropped.
 */
static inline int ipoib_send_charge(struct ipoib_dev *priv, struct sk_buff *skb, u32 held,
				    bool stalled)
{
	if (likely(!stalled && ipoib_socket_pays(skb)))
		return 0;
	return __ipoib_send_charge(priv, skb, held, stalled);
}

static inline void ipoib_send_refund(struct ipoib_dev *priv, u32 bytes)
{
	if (bytes)
		ipoib_budget_refund(&priv->port->send_budget, bytes);
}

#endif
