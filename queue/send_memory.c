// SPDX-License-Identifier: GPL-2.0
/*
 * A socket's buffer bounds the packets that are charged to it, so max_send_buffer
 * counts only the others: those that were forwarded, and those that we have orphaned.
 *
 * Local TCP is never counted and never refused. Its packets are clones, whose pages
 * stay in the retransmit queue whatever we do. Only those that a paced queue has
 * orphaned and then returned can no longer be told from forwarded packets.
 */

#include "common/limit.h"
#include "common/stats.h"
#include "queue/send_memory.h"

/* The most that waits for a stalled destination. It is well above wmem_default. */
#define IPOIB_MAX_STALLED_BYTES	SZ_2M
/*
 * Packets for stalled destinations are taken while less than this fraction of the budget
 * is in use.
 */
#define IPOIB_STALLED_FRACTION	8

static bool ipoib_send_try_charge(struct ipoib_dev *priv, u32 bytes, long reserve)
{
	struct ipoib_budget *budget = &priv->port->send_budget;

	if (ipoib_budget_charge(budget, bytes, max(reserve, ipoib_left_to_parent(priv, budget))))
		return true;
	ipoib_limit_reached(priv, IPOIB_LIMIT_SEND_MEMORY);
	return false;
}

int __ipoib_send_charge(struct ipoib_dev *priv, struct sk_buff *skb, u32 held, bool stalled)
{
	u32 bytes = max_t(u32, skb->truesize, SKB_TRUESIZE(0));
	long limit = priv->port->send_budget.limit;

	if (ipoib_is_local_tcp(skb))
		return 0;

	if (!stalled) {
		/*
		 * The budget must keep twice as many bytes free as this flow holds already.
		 * So a flooding flow is refused while there is still room for others.
		 */
		if (ipoib_send_try_charge(priv, bytes, 2 * min_t(long, held, limit / 2)))
			return bytes;
	} else if (held < IPOIB_MAX_STALLED_BYTES &&
		   ipoib_send_try_charge(priv, bytes, limit - limit / IPOIB_STALLED_FRACTION)) {
		/*
		 * Take the packet off its socket's account. The socket may send to many
		 * peers, and packets for a stalled one must not fill its send buffer.
		 */
		skb_orphan(skb);
		return bytes;
	}

	ipoib_drop(priv, skb, IPOIB_TX_BACKLOG_FULL);
	return -ENOBUFS;
}

/*
 * Orphans @skb, so that its socket can go on sending, and charges max_send_buffer instead.
 * If that would leave less than half of the budget free, @skb stays with its socket. Local
 * TCP is orphaned without a charge. Returns the bytes to refund when the packet leaves.
 */
u32 ipoib_send_orphan(struct ipoib_dev *priv, struct sk_buff *skb)
{
	u32 bytes = ipoib_is_local_tcp(skb) ? 0 : skb->truesize;

	if (!ipoib_socket_pays(skb))
		return 0;
	if (bytes && !ipoib_send_try_charge(priv, bytes, priv->port->send_budget.limit / 2))
		return 0;
	skb_orphan(skb);
	return bytes;
}
