// SPDX-License-Identifier: GPL-2.0
/* Takes a frame from the stack, and passes its packet to a peer or a group. */

#include <net/netdev_queues.h>
#include <net/sch_generic.h>

#include "common/stats.h"
#include "dest/mcast.h"
#include "dest/peer.h"
#include "netdev/tx.h"
#include "transport/datagram.h"

/* QPs 0 and 1 belong to the management of the fabric. */
#define IPOIB_LAST_MANAGEMENT_QPN	1
#define IPOIB_MGID_FIRST_BYTE		0xff

/*
 * Puts the destination's link address in front of the IPoIB header, for
 * ipoib_start_xmit() to take off again. This must not use ipoib_priv(): @netdev
 * may be a bond, which borrows these operations and can send on any of its slaves.
 */
static int ipoib_create_header(struct sk_buff *skb, struct net_device *netdev, unsigned short type,
			       const void *daddr, const void *saddr, unsigned int len)
{
	struct ipoib_link_header *link = skb_push(skb, sizeof(*link));

	link->header = (struct ipoib_header){ .proto = htons(type) };
	if (likely(daddr)) {
		memcpy(&link->addr, daddr, sizeof(link->addr));
		return sizeof(*link);
	}
	memset(&link->addr, 0, sizeof(link->addr));
	return -(int)sizeof(*link);
}

const struct header_ops ipoib_header_ops = {
	.create = ipoib_create_header,
};

static bool ipoib_carries(__be16 proto)
{
	return likely(proto == htons(ETH_P_IP)) || proto == htons(ETH_P_IPV6) ||
	       proto == htons(ETH_P_ARP) || proto == htons(ETH_P_RARP) ||
	       proto == htons(ETH_P_TIPC);
}

/*
 * Consumes @skb. Returns the send queue that may now need a doorbell, NULL, or
 * ERR_PTR(-ENOBUFS) if the backlog had no room.
 */
static struct ipoib_sendq *ipoib_xmit_frame(struct ipoib_dev *priv, struct sk_buff *skb, bool more)
{
	struct ipoib_link_header link;
	u32 qpn;

	if (unlikely(skb->len <= sizeof(link) || !pskb_may_pull(skb, sizeof(link))))
		goto malformed;
	memcpy(&link, skb->data, sizeof(link));
	if (unlikely(!ipoib_carries(link.header.proto))) {
		ipoib_drop(priv, skb, IPOIB_TX_BAD_ETHERTYPE);
		return NULL;
	}

	/* The test saves a call that looks for a PHY. */
	if (unlikely(skb_shinfo(skb)->tx_flags))
		skb_tx_timestamp(skb);
	__skb_pull(skb, sizeof(link));
	skb_reset_network_header(skb);
	skb->protocol = link.header.proto;
	if (unlikely(skb->ip_summed == CHECKSUM_PARTIAL && skb_checksum_start_offset(skb) < 0))
		goto malformed;

	if (unlikely(link.addr.gid[0] == IPOIB_MGID_FIRST_BYTE))
		return ipoib_mcast_xmit(priv, skb, &link.addr, more);

	qpn = ntohl(link.addr.flags_qpn) & IB_QPN_MASK;
	if (likely(qpn > IPOIB_LAST_MANAGEMENT_QPN && qpn != IB_MULTICAST_QPN))
		return ipoib_peer_xmit(priv, skb, &link.addr, more);

malformed:
	ipoib_drop(priv, skb, IPOIB_TX_MALFORMED);
	return NULL;
}

/*
 * Stops the TX queue because the UD send queue is congested, so that a qdisc which
 * the admin has added gets to order the packets. A queue without one is not
 * stopped, as the stack would drop its packets; they wait in the send queue's
 * backlog, as they do for RC.
 *
 * netif_txq_try_stop() wants a count of free descriptors, and restarts the queue
 * if that has reached a threshold meanwhile. Ours is 1 when the congestion is
 * over.
 */
static void ipoib_stop_for_ud(struct ipoib_dev *priv, unsigned int queue, struct ipoib_sendq *sq)
{
	struct netdev_queue *txq = netdev_get_tx_queue(priv->netdev, queue);

	ipoib_sendq_flush(sq);
	priv->txqs[queue].batch = NULL;
	if (rcu_dereference_bh(txq->qdisc)->enqueue)
		netif_txq_try_stop(txq, !ipoib_sendq_congested(sq), 1);
}

/*
 * A connection never stops a TX queue: a slow peer fills only its own backlog.
 *
 * While the stack announces more packets, the doorbell is put off, and txq->batch
 * remembers the send queue that needs it. That pointer outlives this call without
 * a reference, which is safe because the stack sends a whole batch in one RCU-bh
 * section. It cuts a batch short only if the TX queue stops. That happens only for
 * a datagram, and by then the doorbell has been rung.
 */
netdev_tx_t ipoib_start_xmit(struct sk_buff *skb, struct net_device *netdev)
{
	struct ipoib_dev *priv = ipoib_priv(netdev);
	unsigned int queue = skb_get_queue_mapping(skb);
	struct ipoib_txq *txq = &priv->txqs[queue];
	bool more = netdev_xmit_more();
	netdev_tx_t ret = NETDEV_TX_OK;
	struct ipoib_sendq *sq;

	rcu_read_lock();
	sq = ipoib_xmit_frame(priv, skb, more);
	if (IS_ERR(sq)) {
		/* TCP then keeps the packet and sends it later, unless a qdisc hides this. */
		ret = (__force netdev_tx_t)NET_XMIT_DROP;
		sq = NULL;
	}
	if (unlikely(txq->batch && txq->batch != sq))
		ipoib_sendq_flush(txq->batch);
	txq->batch = more ? sq : NULL;

	if (ipoib_is_enhanced(priv)) {
		if (!more && ipoib_enhanced_waiting(txq))
			ipoib_enhanced_flush(priv, queue);
	} else if (sq == &priv->ud->qp.sq && unlikely(ipoib_sendq_congested(sq))) {
		ipoib_stop_for_ud(priv, queue, sq);
	}
	rcu_read_unlock();
	return ret;
}

int ipoib_txqs_create(struct ipoib_dev *priv)
{
	unsigned int i;

	priv->txqs = kvcalloc(priv->max_txqs, sizeof(*priv->txqs), GFP_KERNEL);
	if (!priv->txqs)
		return -ENOMEM;
	for (i = 0; i < priv->max_txqs; i++)
		skb_queue_head_init(&priv->txqs[i].held);
	return 0;
}

void ipoib_txqs_destroy(struct ipoib_dev *priv)
{
	kvfree(priv->txqs);
}
