// SPDX-License-Identifier: GPL-2.0
/* Chooses between enhanced datagrams and plain verbs. */

#include <linux/rtnetlink.h>

#include "sa/path.h"
#include "transport/datagram.h"
#include "transport/provider.h"

/*
 * If @packet is ARP or ND, reports its sender's link address to the path cache and to the peer
 * table. @lid is the sender's LID, or 0 if that is unknown.
 */
void ipoib_datagram_note_sender(struct ipoib_dev *priv, __be16 proto, const void *packet, u32 len,
				u32 lid)
{
	const struct ipoib_addr *sender = ipoib_wire_sender(proto, packet, len);
	bool announced;

	if (!sender)
		return;
	announced = ipoib_wire_announces(proto, packet, len);
	ipoib_path_heard_from(priv, sender->gid, lid);
	priv->heard_from(priv, sender, announced ? IPOIB_SIGN_ANNOUNCEMENT : IPOIB_SIGN_RESOLUTION);
}

unsigned int ipoib_datagram_rings(const struct ipoib_dev *priv)
{
	return ipoib_is_enhanced(priv) ? READ_ONCE(priv->netdev->real_num_tx_queues) : 1;
}

/*
 * Marks the datagrams that are now in the UD QP's backlog, so that ipoib_datagram_progress()
 * can tell when they have left it. Waiting for the backlog to empty would not do, as on a
 * saturated link it never does. Enhanced datagrams need no mark.
 */
void ipoib_datagram_mark(struct ipoib_dev *priv)
{
	if (ipoib_is_enhanced(priv))
		return;
	spin_lock_bh(&priv->ud->qp.sq.lock);
	ipoib_backlog_mark(&priv->ud->qp.sq.backlog);
	spin_unlock_bh(&priv->ud->qp.sq.lock);
}

struct ipoib_datagram_progress ipoib_datagram_progress(struct ipoib_dev *priv, unsigned int ring)
{
	struct ipoib_datagram_progress progress;
	struct ipoib_sendq *sq;

	if (ipoib_is_enhanced(priv)) {
		const struct dql *dql = &netdev_get_tx_queue(priv->netdev, ring)->dql;

		progress.waiting = !skb_queue_empty_lockless(&priv->txqs[ring].held);
		progress.posted = READ_ONCE(dql->num_queued);
		progress.sent = READ_ONCE(dql->num_completed);
		return progress;
	}

	/*
	 * Small sends after the last signalled one get no completion, so nobody could wait for
	 * them. They leave almost at once, so report only the sends up to sq->signalled.
	 */
	sq = &priv->ud->qp.sq;
	spin_lock_bh(&sq->lock);
	progress.waiting = sq->backlog.before_mark;
	progress.posted = sq->signalled;
	progress.sent = sq->tail;
	spin_unlock_bh(&sq->lock);
	return progress;
}

/*
 * Marks @priv's datagram queues as broken, and asks the link's work item to restart them. It
 * may be called in any context.
 */
void ipoib_datagram_broke(struct ipoib_dev *priv)
{
	struct ipoib_datagram *datagram = priv->datagram;

	if (READ_ONCE(datagram->broken))
		return;
	WRITE_ONCE(datagram->broken, true);
	priv->link_changed(priv);
}

int ipoib_datagram_start(struct ipoib_dev *priv, u16 pkey_index)
{
	struct ipoib_datagram *datagram = priv->datagram;
	int err;

	ASSERT_RTNL();

	WRITE_ONCE(datagram->broken, false);
	err = datagram->ops->start(priv, pkey_index);
	if (err)
		WRITE_ONCE(datagram->broken, true);
	datagram->started = !err;
	return err;
}

void ipoib_datagram_stop(struct ipoib_dev *priv)
{
	struct ipoib_datagram *datagram = priv->datagram;

	ASSERT_RTNL();

	if (!datagram->started)
		return;
	/* Keep the flush errors that follow from being reported as a failure. */
	WRITE_ONCE(datagram->broken, true);
	datagram->ops->stop(priv);
	datagram->started = false;
}

/*
 * Switches @priv for good from enhanced datagrams, which must be stopped, to a UD QP of our
 * own. That changes the QPN and the offloads. The provider still owns the net device's queues.
 */
int ipoib_datagram_use_verbs(struct ipoib_dev *priv)
{
	int err = ipoib_ud_create(priv);

	if (!err)
		ipoib_provider_explain(priv);
	return err;
}

/*
 * Sets up @priv's datagrams, on the provider's queues if there is a provider, or else on a UD
 * QP. They are stopped until ipoib_datagram_start().
 */
int ipoib_datagram_create(struct ipoib_dev *priv)
{
	int err;

	priv->datagram = kzalloc(sizeof(*priv->datagram), GFP_KERNEL);
	if (!priv->datagram)
		return -ENOMEM;
	priv->datagram->broken = true;

	err = priv->provider ? ipoib_enhanced_create(priv) : ipoib_ud_create(priv);
	if (err)
		kfree(priv->datagram);
	return err;
}

void ipoib_datagram_destroy(struct ipoib_dev *priv)
{
	if (priv->ud)
		ipoib_ud_destroy(priv);
	if (priv->enhanced)
		ipoib_enhanced_destroy(priv);
	kfree(priv->datagram);
}
