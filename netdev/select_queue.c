// SPDX-License-Identifier: GPL-2.0
/*
 * A hash spreads a few dozen flows unevenly, so TCP connections are dealt to the
 * queues in turn. A connection must then stay on its queue: another queue means
 * another QP, on which its segments could overtake earlier ones.
 *
 * The socket cannot remember the queue for us, because the stack clears that at
 * every route change. So a table does, indexed by the hash of the connection's
 * addresses and ports. An entry is dealt anew only when it has been unused for
 * so long that none of its packets can be in flight.
 */

#include <linux/bitfield.h>
#include <linux/hash.h>
#include <net/sock.h>

#include "netdev/select_queue.h"

#define IPOIB_FLOW_BITS		11
#define IPOIB_FLOWS		BIT(IPOIB_FLOW_BITS)

#define IPOIB_FLOW_USED_AT	GENMASK(15, 0)	/* on the clock of ipoib_flow_clock() */
#define IPOIB_FLOW_TURN		GENMASK(30, 16)
#define IPOIB_FLOW_VALID	BIT(31)

#define IPOIB_FLOW_IDLE_TICKS	32

struct ipoib_flow_table {
	atomic_t turn;
	u32 flows[IPOIB_FLOWS] ____cacheline_aligned_in_smp;
};

/* It ticks once or twice a second, so senders seldom write to the table. */
static u16 ipoib_flow_clock(void)
{
	return jiffies / rounddown_pow_of_two(HZ);
}

/* Returns a number that is the same for all packets of a connection. */
static u32 ipoib_flow_turn(struct ipoib_flow_table *table, const struct sock *sk)
{
	u32 *entry = &table->flows[hash_32(sk->sk_hash, IPOIB_FLOW_BITS)];
	u16 now = ipoib_flow_clock();
	u32 old, new, turn;
	s16 idle;

	old = READ_ONCE(*entry);
	do {
		idle = now - FIELD_GET(IPOIB_FLOW_USED_AT, old);
		turn = FIELD_GET(IPOIB_FLOW_TURN, old);
		if (!(old & IPOIB_FLOW_VALID) || abs(idle) > IPOIB_FLOW_IDLE_TICKS)
			turn = atomic_inc_return(&table->turn) & FIELD_MAX(IPOIB_FLOW_TURN);
		else if (likely(idle <= 0))
			break;

		new = IPOIB_FLOW_VALID | FIELD_PREP(IPOIB_FLOW_TURN, turn) |
		      FIELD_PREP(IPOIB_FLOW_USED_AT, now);
	} while (!try_cmpxchg(entry, &old, new));
	return turn;
}

/*
 * Whether the queues are to be chosen by traffic class or XPS. A provider sets XPS up
 * by itself. That suits its datagrams, which the receiver sorts by flow whichever
 * queue they left by, but would move a connection from lane to lane.
 */
static bool ipoib_queues_are_mapped(struct ipoib_dev *priv)
{
	struct net_device *netdev = priv->netdev;

	if (priv->provider)
		return !READ_ONCE(priv->connected) || netdev_get_num_tc(netdev);
#ifdef CONFIG_XPS
	if (rcu_access_pointer(netdev->xps_maps[XPS_CPUS]) ||
	    rcu_access_pointer(netdev->xps_maps[XPS_RXQS]))
		return true;
#endif
	return netdev_get_num_tc(netdev);
}

u16 ipoib_select_queue(struct net_device *netdev, struct sk_buff *skb, struct net_device *sb_dev)
{
	struct ipoib_dev *priv = ipoib_priv(netdev);
	const struct sock *sk = skb->sk;

	if (!sk || !sk_fullsock(sk) || !sk_is_tcp(sk) || ipoib_queues_are_mapped(priv))
		return netdev_pick_tx(netdev, skb, sb_dev);

	return ipoib_flow_turn(priv->flows, sk) % READ_ONCE(netdev->real_num_tx_queues);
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
