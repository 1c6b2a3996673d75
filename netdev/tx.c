// SPDX-License-Identifier: GPL-2.0
/* Takes a frame from the stack, and passes its packet to a peer or a group. */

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
 * Checks and removes @skb's link header, and passes the packet to its peer or multicast group.
 * It always consumes @skb. Returns the send queue that may now need a doorbell, or NULL.
 */
static struct ipoib_sendq *ipoib_xmit_frame(struct ipoib_dev *priv, struct sk_buff *skb, bool more)
{
	const struct ipoib_link_header *link;
	u32 qpn;

	if (unlikely(skb->len <= sizeof(*link) || !pskb_may_pull(skb, sizeof(*link))))
		goto malformed;
	link = (const struct ipoib_link_header *)skb->data;
	if (unlikely(!ipoib_carries(link->header.proto))) {
		ipoib_drop(priv, skb, IPOIB_TX_BAD_ETHERTYPE);
		return NULL;
	}

	/*
	 * Without this test, skb_tx_timestamp() would look for a timestamping PHY for every
	 * packet.
	 */
	if (unlikely(skb_shinfo(skb)->tx_flags))
		skb_tx_timestamp(skb);
	__skb_pull(skb, sizeof(*link));
	skb_reset_network_header(skb);
	skb->protocol = link->header.proto;
	if (unlikely(skb->ip_summed == CHECKSUM_PARTIAL && skb_checksum_start_offset(skb) < 0))
		goto malformed;

	if (unlikely(link->addr.gid[0] == IPOIB_MGID_FIRST_BYTE))
		return ipoib_mcast_xmit(priv, skb, &link->addr, more);

	qpn = ntohl(link->addr.flags_qpn) & IB_QPN_MASK;
	if (likely(qpn > IPOIB_LAST_MANAGEMENT_QPN && qpn != IB_MULTICAST_QPN))
		return ipoib_peer_xmit(priv, skb, &link->addr, more);

malformed:
	ipoib_drop(priv, skb, IPOIB_TX_MALFORMED);
	return NULL;
}

/*
 * Whether @ops is fq_codel or pfifo_fast, the default qdiscs of a host whose admin has chosen
 * none. The backlogs of our send queues do the job of such a qdisc.
 */
static bool ipoib_is_stock_qdisc(const struct Qdisc_ops *ops)
{
	return !strcmp(ops->id, "fq_codel") || !strcmp(ops->id, "pfifo_fast");
}

/*
 * Makes noqueue the interface's default qdisc if the host's default is fq_codel or pfifo_fast,
 * which would only cost time. The exception is an interface with a provider, which stops a TX
 * queue when its ring is full. Packets then need a qdisc to wait in.
 */
void ipoib_choose_default_qdisc(struct ipoib_dev *priv)
{
	priv->netdev->priv_flags &= ~IFF_NO_QUEUE;
	/* A qdisc's module is freed only after a grace period. */
	rcu_read_lock();
	if (!priv->provider && ipoib_is_stock_qdisc(READ_ONCE(default_qdisc_ops)))
		priv->netdev->priv_flags |= IFF_NO_QUEUE;
	rcu_read_unlock();
}

/*
 * Whether the admin has chosen the qdisc of TX queue @queue. If so, a backlog in @sq must stop
 * that queue, so that packets wait in the qdisc and it can order them. A qdisc added by tc has
 * a handle. A changed default qdisc counts too, unless @sq belongs to an automatic connection:
 * nobody asked for that connection, so it must not stop a queue that datagrams use.
 */
static bool ipoib_has_chosen_qdisc(struct net_device *netdev, unsigned int queue,
				   const struct ipoib_sendq *sq)
{
	const struct Qdisc *qdisc = rcu_dereference_bh(netdev_get_tx_queue(netdev, queue)->qdisc);

	return qdisc->enqueue &&
	       (qdisc->handle || (!sq->progress.optional && !ipoib_is_stock_qdisc(qdisc->ops)));
}

/*
 * Sends @skb. A backlog in its send queue stops the TX queue only if the admin has chosen a
 * qdisc. Otherwise a slow peer fills its own backlog, and delays no other peer.
 *
 * While xmit_more is set, the doorbell is put off, and txq->batch remembers the send queue
 * that needs it. That pointer outlives this call without a reference, which is safe because
 * the stack sends a whole batch in one RCU-bh section.
 *
 * The stack cuts a batch short only if a provider stops the TX queue, and txq->batch is NULL
 * in both cases where that can happen. If the provider has just been given a datagram, this
 * function has also rung the doorbell of txq->batch and cleared it. If the provider is
 * changing its rings, priv->no_batches is set and no doorbell is put off.
 */
netdev_tx_t ipoib_start_xmit(struct sk_buff *skb, struct net_device *netdev)
{
	struct ipoib_dev *priv = ipoib_priv(netdev);
	unsigned int queue = skb_get_queue_mapping(skb);
	struct ipoib_txq *txq = &priv->txqs[queue];
	bool more = netdev_xmit_more() && !READ_ONCE(priv->no_batches);
	struct ipoib_sendq *sq;

	sq = ipoib_xmit_frame(priv, skb, more);
	if (unlikely(txq->batch && txq->batch != sq))
		ipoib_sendq_flush(txq->batch);
	txq->batch = more ? sq : NULL;

	if (ipoib_is_enhanced(priv) && !more && ipoib_enhanced_waiting(txq))
		ipoib_enhanced_flush(priv, queue);
	if (sq && unlikely(READ_ONCE(sq->backlogged)) && ipoib_has_chosen_qdisc(netdev, queue, sq))
		ipoib_sendq_stop_txq(sq, queue);
	return NETDEV_TX_OK;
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
