/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What we keep for each of the stack's TX queues. With plain verbs there is one for
 * each channel. A provider that carries the datagrams chooses their number itself.
 */
#ifndef IPOIB_TXQ_H
#define IPOIB_TXQ_H

#include "queue/ah.h"

/**
 * struct ipoib_txq - our part of a TX queue
 * @batch: the send queue whose doorbell xmit_more has deferred
 * @last: the batch's latest enhanced datagram, which the provider has not been given yet
 * @last_dest: its destination
 * @held: enhanced datagrams that wait for this queue's lock, or for room in its ring
 * @completed: the bytes that the provider had completed at the watchdog's last tick
 * @was_busy: the provider had sends outstanding at that tick
 * @stalls: the ticks in a row that have seen none of these sends complete
 *
 * @held has its own lock. @batch, @last and @last_dest are under the TX queue's lock.
 */
struct ipoib_txq {
	struct ipoib_sendq *batch;
	struct sk_buff *last;
	struct ipoib_dest last_dest;
	struct sk_buff_head held;
	unsigned int completed;
	bool was_busy;
	unsigned int stalls;
} ____cacheline_aligned_in_smp;

/*
 * Takes and releases the lock of every TX queue. The stack holds that lock for a whole
 * batch of packets, so on return every batch that had begun before the call has ended.
 */
static inline void ipoib_wait_for_senders(struct ipoib_dev *priv)
{
	struct net_device *netdev = priv->netdev;
	unsigned int i;

	for (i = 0; i < READ_ONCE(netdev->real_num_tx_queues); i++) {
		__netif_tx_lock_bh(netdev_get_tx_queue(netdev, i));
		__netif_tx_unlock_bh(netdev_get_tx_queue(netdev, i));
	}
}

#endif
