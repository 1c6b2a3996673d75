// SPDX-License-Identifier: GPL-2.0
/*
 * Chooses a packet's TX queue and its lane.
 *
 * A hash spreads a few dozen flows unevenly, so TCP connections are dealt to the
 * lanes in turn. A connection must then stay on its lane: another lane means
 * another QP, on which its segments could overtake earlier ones.
 *
 * The socket cannot remember the lane for us, because the stack clears a socket's TX
 * queue at every route change. So a table does, indexed by the hash of the
 * connection's addresses and ports. An entry is dealt anew only when it has been
 * unused for so long that none of its packets can be in flight.
 */

#include <linux/bitfield.h>
#include <linux/hash.h>
#include <net/sch_generic.h>
#include <net/sock.h>

#include "dest/spread.h"
#include "queue/send_memory.h"

#define IPOIB_FLOW_BITS		11
#define IPOIB_FLOWS		BIT(IPOIB_FLOW_BITS)

#define IPOIB_FLOW_USED_AT	GENMASK(15, 0)	/* on the clock of ipoib_flow_clock() */
#define IPOIB_FLOW_TICKET	GENMASK(30, 16)
#define IPOIB_FLOW_VALID	BIT(31)

#define IPOIB_FLOW_IDLE_TICKS	32

struct ipoib_flow_table {
	atomic_t tickets;
	u32 flows[IPOIB_FLOWS] ____cacheline_aligned_in_smp;
};

/* This clock ticks once or twice a second, so senders seldom write to the table. */
static u16 ipoib_flow_clock(void)
{
	return jiffies / rounddown_pow_of_two(HZ);
}

/*
 * Returns the number from which the caller derives the lane of the TCP socket @sk. New flows
 * get consecutive numbers, and a flow keeps its number until its entry in @table has been
 * unused for over IPOIB_FLOW_IDLE_TICKS. Flows that hash to the same entry share a number.
 */
static u32 ipoib_flow_ticket(struct ipoib_flow_table *table, const struct sock *sk)
{
	u32 *entry = &table->flows[hash_32(sk->sk_hash, IPOIB_FLOW_BITS)];
	u16 now = ipoib_flow_clock();
	u32 old, new, ticket;
	s16 idle;

	old = READ_ONCE(*entry);
	do {
		idle = now - FIELD_GET(IPOIB_FLOW_USED_AT, old);
		ticket = FIELD_GET(IPOIB_FLOW_TICKET, old);
		if (!(old & IPOIB_FLOW_VALID) || abs(idle) > IPOIB_FLOW_IDLE_TICKS)
			ticket = atomic_inc_return(&table->tickets) & FIELD_MAX(IPOIB_FLOW_TICKET);
		else if (likely(idle <= 0))
			break;

		new = IPOIB_FLOW_VALID | FIELD_PREP(IPOIB_FLOW_TICKET, ticket) |
		      FIELD_PREP(IPOIB_FLOW_USED_AT, now);
	} while (!try_cmpxchg(entry, &old, new));
	return ticket;
}

/* Whether one qdisc takes the packets of all TX queues. @netdev must have at least two. */
static bool ipoib_has_one_qdisc(struct net_device *netdev)
{
	struct netdev_queue *txqs = netdev_get_tx_queue(netdev, 0);
	bool queues;

	if (likely(rcu_access_pointer(txqs[0].qdisc) != rcu_access_pointer(txqs[1].qdisc)))
		return false;
	rcu_read_lock();
	queues = rcu_dereference(txqs[0].qdisc)->enqueue;
	rcu_read_unlock();
	return queues;
}

/*
 * Without a provider each TX queue has its own lane, so TCP connections are dealt to the
 * queues in turn, unless traffic classes or XPS are configured. With a provider the stack
 * picks the queue, by the XPS map that the provider has set up for its datagrams, and
 * ipoib_provider_lane_of() picks the lane separately.
 */
u16 ipoib_select_queue(struct net_device *netdev, struct sk_buff *skb, struct net_device *sb_dev)
{
	unsigned int count = READ_ONCE(netdev->real_num_tx_queues);
	struct ipoib_dev *priv = ipoib_priv(netdev);

	/*
	 * A single qdisc for all TX queues puts all packets in one order. The HCA would
	 * lose that order by serving several lanes side by side, so use only the first
	 * queue.
	 */
	if (count == 1 || (unlikely(ipoib_has_one_qdisc(netdev)) &&
			   (READ_ONCE(priv->connected) || !priv->provider)))
		return 0;
	if (priv->provider || netdev_get_num_tc(netdev) || compat_netif_has_xps(netdev) ||
	    !ipoib_has_tcp_socket(skb))
		return netdev_pick_tx(netdev, skb, sb_dev);
	return ipoib_flow_ticket(priv->flows, skb->sk) % count;
}

/*
 * Picks one of @count lanes on an interface with a provider. The lane cannot simply follow
 * the TX queue: the provider's XPS moves a flow to another queue whenever its sender
 * changes CPU, and a change of lane could reorder the flow.
 */
unsigned int ipoib_provider_lane_of(struct ipoib_dev *priv, struct sk_buff *skb, unsigned int count)
{
	if (count == 1 || ipoib_has_one_qdisc(priv->netdev))
		return 0;
	if (netdev_get_num_tc(priv->netdev))
		return skb_get_queue_mapping(skb) % count;
	if (ipoib_has_tcp_socket(skb))
		return ipoib_flow_ticket(priv->flows, skb->sk) % count;
	return reciprocal_scale(skb_get_hash(skb), count);
}

int ipoib_flow_table_create(struct ipoib_dev *priv)
{
	priv->flows = kvzalloc(sizeof(*priv->flows), GFP_KERNEL);
	return priv->flows ? 0 : -ENOMEM;
}

void ipoib_flow_table_destroy(struct ipoib_dev *priv)
{
	kvfree(priv->flows);
}
