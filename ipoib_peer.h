/* SPDX-License-Identifier: GPL-2.0 */
/* One link address that we send to, and the transport that it gets. */
#ifndef IPOIB_PEER_H
#define IPOIB_PEER_H

#include <linux/rhashtable-types.h>

#include "ipoib_hold.h"
#include "ipoib_lanes.h"
#include "ipoib_path.h"

struct ipoib_peer {
	struct rhash_head hash;
	struct ipoib_addr addr;
	struct ipoib_dev *priv;
	struct ipoib_path_user user;
	bool datagrams;			/* UD is open, and nothing is held */
	unsigned long connect_after;
	unsigned long last_used;	/* not by connections, which keep their own time */
	atomic64_t tx_bytes;		/* by UD, and by connections that have ended */

	struct ipoib_lanes lanes;

	spinlock_t lock;		/* this block, and what senders see of the lanes */
	enum ipoib_peer_state state;
	struct ipoib_hold hold;
	unsigned long hold_until;
	struct ipoib_words error;
	unsigned long error_at;

	/* The work item's own. */
	struct delayed_work work;
	u64 service;
	u32 lid;
	bool logged;			/* its failure, since it was last connected */
	bool asked;			/* for the path, since it last failed */
	u8 failures;
	u8 quick_retries;

	struct list_head node;
	struct rcu_head rcu;
};

void ipoib_peer_init(struct ipoib_peer *peer, struct ipoib_dev *priv, const struct ipoib_addr *addr,
		     work_func_t work);
void ipoib_peer_tend(struct ipoib_peer *peer);
bool ipoib_peer_idle_for(const struct ipoib_peer *peer, unsigned long time);
void ipoib_peer_kill(struct ipoib_peer *peer, enum ipoib_counter why);
void ipoib_peer_release(struct ipoib_peer *peer);

struct ipoib_sendq *ipoib_peer_xmit(struct ipoib_peer *peer, struct sk_buff *skb, bool more);
void ipoib_peer_describe(struct ipoib_peer *peer, struct ipoib_peer_row *row);

static inline u32 ipoib_peer_qpn(const struct ipoib_peer *peer)
{
	return ntohl(peer->addr.flags_qpn) & IPOIB_QPN_MASK;
}

#endif
