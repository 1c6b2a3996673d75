// SPDX-License-Identifier: GPL-2.0
/*
 * Gives datagrams to the provider, whose ->send() expects to be called as a driver's
 * ->ndo_start_xmit() is. Two things follow from that.
 *
 * ->send() needs the lock of the packet's TX queue, and that queue must not be
 * stopped. But packets that waited for a path or a group are sent by a work item, and
 * one packet can be cut into more than the ring has room for. Such packets are held,
 * until a sender or our own work item has the lock and finds room.
 *
 * ->send() rings no doorbell while the stack announces more packets. But the next
 * packet may go by RC, or be dropped. So we always keep the latest datagram of a
 * batch back, and give it over when we know whether another follows.
 *
 * The provider hands what it receives straight to the stack.
 */

#include <linux/if_arp.h>
#include <linux/rtnetlink.h>

#include "common/stats.h"
#include "queue/send_memory.h"
#include "transport/datagram.h"
#include "transport/provider.h"

/* mlx5 receives with this Q_Key only, whatever it is told. It is OpenSM's default. */
#define IPOIB_ENHANCED_QKEY	0xb1b

/*
 * Receive buffers are sized for at least IPoIB's usual MTU, because neighbours may send that
 * much even if our own MTU is lower. A buffer of this size still fits in one page.
 */
#define IPOIB_MIN_RX_MTU	2044U

/* Enough of an ARP packet for IPv4 to tell its sender, and whether it is gratuitous. */
#define IPOIB_ARP_LEN	(sizeof(struct arphdr) + 2 * (sizeof(struct ipoib_addr) + 4))

/**
 * struct ipoib_enhanced - an interface's enhanced datagrams
 * @priv: the interface
 * @caps: what a packet must meet to be given to the provider; an MTU of 0 admits no packet
 * @work: sends the packets that wait in each &ipoib_txq.held
 * @arp: shows us the ARP packets that arrive
 */
struct ipoib_enhanced {
	struct ipoib_dev *priv;
	struct ipoib_tx_caps caps;
	struct delayed_work work;
	struct packet_type arp;
};

struct ipoib_held_cb {
	struct ipoib_dest dest;
	u32 charge;
};

static struct ipoib_held_cb *ipoib_held_cb(struct sk_buff *skb)
{
	BUILD_BUG_ON(sizeof(struct ipoib_held_cb) > sizeof(skb->cb));
	return (struct ipoib_held_cb *)skb->cb;
}

/*
 * Passes @skb to the provider's ->send(). The IPoIB header must already be in front of
 * skb->data. The provider copies what it needs from @dest.ah, and keeps no reference to it.
 */
static __always_inline void ipoib_enhanced_send(struct net_device *netdev, struct sk_buff *skb,
						struct ipoib_dest dest, bool more)
{
	struct rdma_netdev *rn = netdev_priv(netdev);

	/* We have taken the software timestamp, and newer providers would take another. */
	if (unlikely(skb_shinfo(skb)->tx_flags & SKBTX_SW_TSTAMP))
		skb_shinfo(skb)->tx_flags &= ~SKBTX_SW_TSTAMP;

	__skb_push(skb, sizeof(struct ipoib_header));
	netdev_xmit_set_more(more);
	rn->send(netdev, skb, dest.ah->ibah, dest.qpn);
}

/* Adds @skb, which the provider can take as it is, to the held packets of TX queue @queue. */
static void ipoib_enhanced_hold_one(struct ipoib_dev *priv, struct sk_buff *skb,
				    struct ipoib_dest dest, unsigned int queue)
{
	int charge;

	if (ipoib_restore_header(skb)) {
		ipoib_drop(priv, skb, IPOIB_TX_NO_MEMORY);
		return;
	}
	charge = ipoib_send_charge(priv, skb, 0, false);
	if (charge < 0)
		return;

	skb_set_queue_mapping(skb, queue);
	ipoib_ah_get(dest.ah);
	*ipoib_held_cb(skb) = (struct ipoib_held_cb){ dest, charge };
	skb_queue_tail(&priv->txqs[queue].held, skb);
}

/*
 * Segments, fragments or checksums @skb if the provider cannot take it as it is, and adds the
 * resulting packets to the held packets of TX queue @queue.
 */
static void ipoib_enhanced_hold(struct ipoib_dev *priv, struct sk_buff *skb, struct ipoib_dest dest,
				unsigned int queue)
{
	struct ipoib_tx_caps caps = priv->enhanced->caps;
	struct sk_buff *list = skb, *next;

	if (!caps.mtu) {
		ipoib_drop(priv, skb, IPOIB_TX_LINK_DOWN);
		return;
	}
	if (!ipoib_fits(skb, &caps))
		list = ipoib_fit(priv, skb, &caps);

	skb_list_walk_safe(list, skb, next) {
		skb_mark_not_on_list(skb);
		ipoib_enhanced_hold_one(priv, skb, dest, queue);
	}
}

/*
 * Dequeues the next held packet of @txq, and stores its destination in @dest. The caller must
 * put @dest->ah. Returns NULL if no packet is held.
 */
static struct sk_buff *ipoib_enhanced_take(struct ipoib_dev *priv, struct ipoib_txq *txq,
					   struct ipoib_dest *dest)
{
	struct sk_buff *skb = skb_dequeue(&txq->held);

	if (skb) {
		ipoib_send_refund(priv, ipoib_held_cb(skb)->charge);
		*dest = ipoib_held_cb(skb)->dest;
	}
	return skb;
}

static void ipoib_enhanced_drop_held(struct ipoib_dev *priv, struct ipoib_txq *txq)
{
	struct ipoib_dest dest;
	struct sk_buff *skb;

	while ((skb = ipoib_enhanced_take(priv, txq, &dest))) {
		ipoib_ah_put(dest.ah);
		ipoib_drop(priv, skb, IPOIB_TX_LINK_DOWN);
	}
}

/*
 * Sends txq->last, the datagram kept back until the end of its batch, and then txq->held.
 * The caller holds the lock of TX queue @queue.
 *
 * Each held packet but the final one is sent with xmit_more set. If the queue stops before
 * the final one, no doorbell is lost, because the provider rings it when it stops a queue.
 */
void ipoib_enhanced_flush(struct ipoib_dev *priv, unsigned int queue)
{
	struct netdev_queue *stack_txq = netdev_get_tx_queue(priv->netdev, queue);
	struct ipoib_txq *txq = &priv->txqs[queue];
	struct ipoib_dest dest;
	struct sk_buff *skb;

	lockdep_assert_held(&stack_txq->_xmit_lock);

	if (txq->last) {
		ipoib_enhanced_send(priv->netdev, txq->last, txq->last_dest, false);
		txq->last = NULL;
	}

	while (!skb_queue_empty_lockless(&txq->held)) {
		if (netif_tx_queue_stopped(stack_txq)) {
			/* Nothing tells us when the provider wakes the queue. */
			queue_delayed_work(ipoib_wq, &priv->enhanced->work, 1);
			return;
		}
		skb = ipoib_enhanced_take(priv, txq, &dest);
		ipoib_enhanced_send(priv->netdev, skb, dest, !skb_queue_empty_lockless(&txq->held));
		ipoib_ah_put(dest.ah);
	}
}

static void ipoib_enhanced_work(struct work_struct *work)
{
	struct ipoib_enhanced *enhanced = container_of(work, struct ipoib_enhanced, work.work);
	struct ipoib_dev *priv = enhanced->priv;
	struct net_device *netdev = priv->netdev;
	unsigned int queue;

	for (queue = 0; queue < priv->max_txqs; queue++) {
		if (skb_queue_empty_lockless(&priv->txqs[queue].held))
			continue;
		__netif_tx_lock_bh(netdev_get_tx_queue(netdev, queue));
		/*
		 * "ethtool -L" may have freed the provider's ring for this queue without
		 * stopping the queue. Its held packets must then not reach the provider.
		 */
		if (queue < READ_ONCE(netdev->real_num_tx_queues))
			ipoib_enhanced_flush(priv, queue);
		else
			ipoib_enhanced_drop_held(priv, &priv->txqs[queue]);
		__netif_tx_unlock_bh(netdev_get_tx_queue(netdev, queue));
	}
}

/*
 * Consumes @skb: adds it to a TX queue's held packets, and kicks the work item that sends
 * them. The caller need not hold a TX queue's lock.
 */
void ipoib_enhanced_queue(struct ipoib_dev *priv, struct sk_buff *skb, struct ipoib_dest dest)
{
	unsigned int queue = skb_get_queue_mapping(skb);

	ipoib_enhanced_hold(priv, skb, dest, queue % READ_ONCE(priv->netdev->real_num_tx_queues));
	ipoib_kick(&priv->enhanced->work);
}

/* Whether the provider can take @skb as it is. */
static bool ipoib_enhanced_takes(const struct sk_buff *skb, const struct ipoib_tx_caps *caps)
{
	if (skb_is_gso(skb))
		return ipoib_fits_lso(skb, caps);
	return ipoib_fits(skb, caps);
}

/*
 * Appends @skb to txq->held, and sends as much of that list as the ring takes. If the ring fills,
 * the provider stops the TX queue, and the stack keeps further packets instead of adding them.
 */
static noinline void ipoib_enhanced_xmit_slow(struct ipoib_dev *priv, struct sk_buff *skb,
					      struct ipoib_dest dest)
{
	unsigned int queue = skb_get_queue_mapping(skb);

	ipoib_enhanced_hold(priv, skb, dest, queue);
	ipoib_enhanced_flush(priv, queue);
}

/*
 * Gives @skb to the provider, or keeps it in txq->last or txq->held to be sent later. It
 * always consumes @skb. The caller holds the lock of @skb's TX queue. At the end of the batch,
 * the caller must call ipoib_enhanced_flush() if ipoib_enhanced_waiting() is true.
 */
void ipoib_enhanced_xmit(struct ipoib_dev *priv, struct sk_buff *skb, struct ipoib_dest dest,
			 bool more)
{
	struct ipoib_txq *txq = &priv->txqs[skb_get_queue_mapping(skb)];

	if (unlikely(!skb_queue_empty_lockless(&txq->held) ||
		     !ipoib_enhanced_takes(skb, &priv->enhanced->caps)))
		return ipoib_enhanced_xmit_slow(priv, skb, dest);

	if (txq->last) {
		ipoib_enhanced_send(priv->netdev, txq->last, txq->last_dest, true);
		txq->last = NULL;
	}

	/* The stack checked the queue too, but a datagram sent since may have stopped it. */
	if (unlikely(netif_tx_queue_stopped(skb_get_tx_queue(priv->netdev, skb)))) {
		ipoib_enhanced_xmit_slow(priv, skb, dest);
	} else if (more) {
		/* The stack sends a batch in one RCU section, which keeps the AH alive. */
		txq->last = skb;
		txq->last_dest = dest;
	} else {
		ipoib_enhanced_send(priv->netdev, skb, dest, false);
	}
}

/*
 * The packet handler for received ARP. It reports the sender's link address to the path cache
 * and to the peer table. The provider does not tell us the sender's LID.
 */
static int ipoib_enhanced_arp(struct sk_buff *skb, struct net_device *netdev,
			      struct packet_type *type, struct net_device *orig_netdev)
{
	struct ipoib_dev *priv = container_of(type, struct ipoib_enhanced, arp)->priv;
	u8 copy[IPOIB_ARP_LEN] __aligned(4);

	if (!skb_copy_bits(skb, 0, copy, sizeof(copy)))
		ipoib_datagram_note_sender(priv, skb->protocol, copy, sizeof(copy), 0);
	consume_skb(skb);
	return NET_RX_SUCCESS;
}

/*
 * Records that @priv cannot use enhanced datagrams, because of @why, and returns -EOPNOTSUPP.
 * The link's work item then switches the interface to a UD QP of our own.
 */
static int ipoib_enhanced_give_up(struct ipoib_dev *priv, enum ipoib_why_verbs why)
{
	ipoib_provider_decline(priv, why);
	return -EOPNOTSUPP;
}

/*
 * Handles the provider's error @err, and returns the error to pass on. A lack of memory may be
 * temporary, so after -ENOMEM the link's work item just tries again later. Any other error
 * switches the interface to verbs.
 */
static int ipoib_enhanced_failed(struct ipoib_dev *priv, int err)
{
	return err == -ENOMEM ? err : ipoib_enhanced_give_up(priv, IPOIB_WHY_VERBS_OFFER_FAILED);
}

/*
 * Opens the provider's queues if @priv is a parent. Children receive into their parent's
 * buffers, so a parent's queues exist for as long as it is up, even if it has no carrier or
 * uses verbs. A parent always uses index 0 of the port's P_Key table.
 */
void ipoib_enhanced_up(struct ipoib_dev *priv)
{
	if (priv->provider && ipoib_is_parent(priv))
		ipoib_provider_open(priv, 0);
}

void ipoib_enhanced_down(struct ipoib_dev *priv)
{
	if (priv->provider && ipoib_is_parent(priv))
		ipoib_provider_close(priv);
}

/*
 * Called when the provider could not open @priv's queues. If @priv is the parent, its children
 * can receive nothing either. Restarting their datagrams makes them find that out, in
 * ipoib_enhanced_start().
 */
static void ipoib_enhanced_restart_children(struct ipoib_dev *priv)
{
	struct ipoib_dev *child;

	if (!ipoib_is_parent(priv))
		return;
	list_for_each_entry(child, &priv->port->children, sibling)
		if (ipoib_is_enhanced(child))
			ipoib_datagram_broke(child);
}

static int ipoib_enhanced_start(struct ipoib_dev *priv, u16 pkey_index)
{
	struct ipoib_dev *parent = priv->port->parent;
	int err;

	/*
	 * mlx5 counts a child's packets by the index of the parent's RX queue, and
	 * assumes that the child has as many queues.
	 */
	if (priv->netdev->real_num_rx_queues < parent->netdev->real_num_rx_queues)
		return ipoib_enhanced_give_up(priv, IPOIB_WHY_VERBS_TOO_FEW_QUEUES);

	/*
	 * Close the queues, to open new ones below, if they hang or if our P_Key has changed.
	 * An HCA need not notice that the table entry which a QP uses has a new P_Key.
	 */
	if (priv->provider->pkey != priv->pkey || READ_ONCE(priv->provider->watchdog.hung))
		ipoib_provider_close(priv);
	/*
	 * A child needs its parent's queues. While the parent keeps trying to open them, -ENOMEM
	 * makes the child try again too. Once the parent has given up, -EIO changes it to verbs.
	 */
	if (priv != parent && !parent->provider->open)
		return ipoib_enhanced_failed(priv, parent->no_offer ? -EIO : -ENOMEM);
	if (!priv->provider->open) {
		err = ipoib_provider_open(priv, pkey_index);
		if (err) {
			ipoib_enhanced_restart_children(priv);
			return ipoib_enhanced_failed(priv, err);
		}
	}

	dev_add_pack(&priv->enhanced->arp);
	return 0;
}

/*
 * Returns the MTU to size receive buffers for, given an interface's @mtu and the MTU of its
 * broadcast group.
 */
static u32 ipoib_enhanced_rx_mtu(u32 mtu, u32 group_mtu)
{
	return min(max(mtu, IPOIB_MIN_RX_MTU), group_mtu);
}

/*
 * Resizes the parent's receive buffers, which its children share, so that @priv can receive
 * datagrams of @mtu bytes. Smaller buffers are cheaper, but resizing interrupts the parent's
 * traffic. So they shrink only if @priv is the parent, and never below what a child needs.
 */
static int ipoib_enhanced_size_buffers(struct ipoib_dev *priv, u32 mtu)
{
	struct ipoib_dev *child, *parent = priv->port->parent;
	bool grow = mtu > parent->provider->rx_mtu;
	int err = 0;

	if (priv == parent) {
		list_for_each_entry(child, &priv->port->children, sibling)
			if (child->enhanced)
				mtu = max(mtu, ipoib_enhanced_rx_mtu(child->netdev->mtu,
								     child->enhanced->caps.mtu));
		err = ipoib_provider_set_rx_mtu(parent, mtu);
	} else if (grow) {
		netdev_lock_ops(parent->netdev);
		err = ipoib_provider_set_rx_mtu(parent, mtu);
		netdev_unlock_ops(parent->netdev);
	}
	/* After a failure the old buffers remain, which matters only if they are too small. */
	return grow ? err : 0;
}

/* Resizes the provider's receive buffers for the @mtu that the interface is about to get. */
int ipoib_enhanced_change_mtu(struct ipoib_dev *priv, unsigned int mtu)
{
	if (!priv->enhanced || !priv->enhanced->caps.mtu)
		return 0;
	return ipoib_enhanced_size_buffers(priv,
					   ipoib_enhanced_rx_mtu(mtu, priv->enhanced->caps.mtu));
}

static int ipoib_enhanced_configure(struct ipoib_dev *priv, u32 qkey, u32 mtu)
{
	struct ipoib_tx_caps *caps = &priv->enhanced->caps;
	int err;

	if (qkey != IPOIB_ENHANCED_QKEY)
		return ipoib_enhanced_give_up(priv, IPOIB_WHY_VERBS_QKEY);
	if (mtu == caps->mtu)
		return 0;
	err = ipoib_enhanced_size_buffers(priv, ipoib_enhanced_rx_mtu(priv->netdev->mtu, mtu));
	if (err)
		return ipoib_enhanced_failed(priv, err);

	WRITE_ONCE(caps->mtu, mtu);
	return 0;
}

static void ipoib_enhanced_stop(struct ipoib_dev *priv)
{
	struct ipoib_enhanced *enhanced = priv->enhanced;
	unsigned int queue;

	WRITE_ONCE(enhanced->caps.mtu, 0);
	/*
	 * dev_remove_pack() waits for a grace period. After that, no sender is left that read
	 * caps.mtu before it became 0, and so none can hold or send another packet.
	 */
	dev_remove_pack(&enhanced->arp);
	cancel_delayed_work_sync(&enhanced->work);
	for (queue = 0; queue < priv->max_txqs; queue++) {
		__netif_tx_lock_bh(netdev_get_tx_queue(priv->netdev, queue));
		ipoib_enhanced_drop_held(priv, &priv->txqs[queue]);
		__netif_tx_unlock_bh(netdev_get_tx_queue(priv->netdev, queue));
	}
	/*
	 * A sender that came meanwhile and found held packets may have queued the work
	 * item again.
	 */
	cancel_delayed_work_sync(&enhanced->work);

	if (!ipoib_is_parent(priv))
		ipoib_provider_close(priv);
}

/* Attaches the provider's QP to group @mgid. The call also gives it the Q_Key to send with. */
static int ipoib_enhanced_attach(struct ipoib_dev *priv, union ib_gid *mgid, u16 lid)
{
	struct rdma_netdev *rn = netdev_priv(priv->netdev);

	return rn->attach_mcast(priv->netdev, priv->port->hca, mgid, lid, true,
				IPOIB_ENHANCED_QKEY);
}

static int ipoib_enhanced_detach(struct ipoib_dev *priv, union ib_gid *mgid, u16 lid)
{
	struct rdma_netdev *rn = netdev_priv(priv->netdev);

	return rn->detach_mcast(priv->netdev, priv->port->hca, mgid, lid);
}

static const struct ipoib_datagram_ops ipoib_enhanced_ops = {
	.start		= ipoib_enhanced_start,
	.configure	= ipoib_enhanced_configure,
	.stop		= ipoib_enhanced_stop,
	.attach		= ipoib_enhanced_attach,
	.detach		= ipoib_enhanced_detach,
};

int ipoib_enhanced_create(struct ipoib_dev *priv)
{
	netdev_features_t offloads = priv->provider->offloads;
	struct ipoib_enhanced *enhanced;
	struct ipoib_addr addr;
	int err;

	enhanced = kzalloc(sizeof(*enhanced), GFP_KERNEL);
	if (!enhanced)
		return -ENOMEM;
	err = ipoib_provider_init(priv);
	if (err) {
		kfree(enhanced);
		return err;
	}

	enhanced->priv = priv;
	enhanced->caps = (struct ipoib_tx_caps) {
		.max_frags = MAX_SKB_FRAGS + 1,
		.partial_ipv4 = offloads & NETIF_F_IP_CSUM,
		.partial_ipv6 = offloads & NETIF_F_IPV6_CSUM,
		.lso_types = (offloads & NETIF_F_TSO ? SKB_GSO_TCPV4 : 0) |
			     (offloads & NETIF_F_TSO6 ? SKB_GSO_TCPV6 : 0),
	};
	INIT_DELAYED_WORK(&enhanced->work, ipoib_enhanced_work);
	enhanced->arp.type = htons(ETH_P_ARP);
	enhanced->arp.dev = priv->netdev;
	enhanced->arp.func = ipoib_enhanced_arp;

	priv->enhanced = enhanced;
	priv->datagram->ops = &ipoib_enhanced_ops;
	priv->datagram->offloads = offloads;
	memcpy(&addr, priv->netdev->dev_addr, sizeof(addr));
	priv->qpn = ntohl(addr.flags_qpn) & IB_QPN_MASK;
	return 0;
}

void ipoib_enhanced_destroy(struct ipoib_dev *priv)
{
	cancel_delayed_work_sync(&priv->enhanced->work);
	ipoib_provider_uninit(priv);
	kfree(priv->enhanced);
	priv->enhanced = NULL;
}
