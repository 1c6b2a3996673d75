/* SPDX-License-Identifier: GPL-2.0 */
/* The peer object, for the files that make it up. */
#ifndef IPOIB_PEER_STATE_H
#define IPOIB_PEER_STATE_H

#include "common/load.h"
#include "dest/lanes.h"
#include "dest/peer_table.h"
#include "dest/pending.h"
#include "sa/path.h"
#include "transport/datagram.h"

#define IPOIB_MAX_DOUBLINGS	10
/* A peer that does not listen on our service ID is asked to connect again after this long. */
#define IPOIB_MAX_ASKING_GAP	(600 * HZ)

enum peer_state {
	PEER_RESOLVING,		/* packets wait for the path */
	PEER_IDLE,		/* UD; a packet that wants RC starts a connection */
	PEER_CONNECTING,	/* packets wait for the connection */
	PEER_CONNECTED,
	PEER_FALLBACK,		/* UD, until it is time to try again */
	PEER_RETRYING,		/* UD, while a connection is being made */
	PEER_ASKING,		/* as PEER_RETRYING, for a peer that may have no connected mode */
	PEER_PROMOTING,		/* as PEER_RETRYING, for a busy peer in datagram mode */
	PEER_DEAD,
};

/*
 * Measures whether a peer is busy enough for an automatic connection. Datagrams use up a
 * credit of auto_connect_rate KiB, and the peer is busy if the credit lasts no more than a
 * second.
 */
struct ipoib_promotion {
	int credit;			/* in bytes; racing senders may miscount */
	unsigned long since;		/* when @credit was last renewed */
	u64 bytes_since;		/* the peer's tx_bytes then */
	u32 bytes, packets;		/* what used up the last credit... */
	unsigned long time;		/* ...and in how many jiffies */
	struct ipoib_load load;		/* of the peer's datagrams */
	enum ipoib_why_ud why_not;	/* what came of the last try */
};

struct ipoib_peer {
	struct ipoib_peer_entry entry;
	struct ipoib_dev *priv;
	struct ipoib_path_user user;
	bool use_ud;			/* senders may use UD without the lock */
	bool evicted;
	bool plain;			/* its last connection lacked the extension */
	unsigned long connect_after;
	unsigned long outage_until;	/* until then, UD stands in for a connection */
	unsigned long last_used;	/* omits lockless sends on live connections */

	struct ipoib_lanes lanes;

	spinlock_t lock;		/* protects this block, and which lanes are in use */
	enum peer_state state;
	bool has_rc;			/* it has IPOIB_ADDR_RC, or has accepted a connection */
	bool asked;			/* it lacks IPOIB_ADDR_RC, and our last connect failed */
	struct ipoib_pending pending;
	unsigned long connect_deadline;
	struct ipoib_reason error;
	unsigned long error_at;
	unsigned long resolution_at;	/* when we last sent it ARP or ND... */
	u8 resolution_tries;		/* ...and how often in a row */

	/* Only the work item uses these. */
	struct delayed_work work;
	u64 service;
	u32 lid;
	u32 gap_ns;			/* the pace of the next connection, or 0 */
	bool failure_logged;		/* we logged a failure since it was last connected */
	bool path_requested;		/* we asked for the path since a query last failed */
	u8 failures;
	u8 quick_retries;
	u8 paced_tries;			/* for ipoib_pacing_next_gap() */

	/* Sent by UD, and by connections that have ended. Kept apart from what senders read. */
	atomic64_t tx_bytes;
	struct ipoib_promotion promotion;	/* under @lock, except for the credit */
	struct rcu_head rcu;
	unsigned long lanes_room[] ____cacheline_aligned_in_smp;
};

static inline struct ipoib_peer *ipoib_peer_of(struct ipoib_peer_entry *entry)
{
	return container_of(entry, struct ipoib_peer, entry);
}

static inline const u8 *ipoib_peer_gid(const struct ipoib_peer *peer)
{
	return peer->entry.addr.gid;
}

static inline u32 ipoib_peer_qpn(const struct ipoib_peer *peer)
{
	return ntohl(peer->entry.addr.flags_qpn) & IB_QPN_MASK;
}

static inline void ipoib_peer_set_error(struct ipoib_peer *peer, struct ipoib_reason error)
{
	lockdep_assert_held(&peer->lock);

	peer->error = error;
	peer->error_at = jiffies;
}

static inline bool ipoib_state_uses_ud(enum peer_state state)
{
	return state == PEER_IDLE || state == PEER_FALLBACK || state == PEER_RETRYING ||
	       state == PEER_ASKING || state == PEER_PROMOTING;
}

/*
 * A plain connection has no offloads, so for packets of the same size it takes twice the
 * CPU time that enhanced datagrams do. On a long link its send window also limits its rate.
 * So it pays only if the interface's MTU lets it carry larger packets than a datagram can.
 */
static inline bool ipoib_peer_is_faster_by_ud(const struct ipoib_peer *peer)
{
	const struct ipoib_dev *priv = peer->priv;

	return READ_ONCE(peer->plain) && ipoib_is_enhanced(priv) &&
	       READ_ONCE(priv->netdev->mtu) <= READ_ONCE(priv->group_mtu);
}

static inline bool ipoib_peer_may_connect(const struct ipoib_peer *peer)
{
	return READ_ONCE(peer->priv->connected) && !ipoib_peer_is_faster_by_ud(peer);
}

static inline bool ipoib_peer_time_to_connect(const struct ipoib_peer *peer)
{
	enum peer_state state = READ_ONCE(peer->state);

	return ipoib_peer_may_connect(peer) && state != PEER_RETRYING && state != PEER_ASKING &&
	       time_after_eq(jiffies, READ_ONCE(peer->connect_after));
}

/*
 * Call this when the peer is not expected to get a connection soon. From then on a packet
 * that is too large for a datagram causes an ICMP error, so that the stack learns the
 * smaller path MTU. See ipoib_peer_address().
 */
static inline void ipoib_peer_end_outage(struct ipoib_peer *peer)
{
	WRITE_ONCE(peer->outage_until, jiffies);
}

extern const enum ipoib_peer_state ipoib_peer_reported_state[];

unsigned long ipoib_peer_back_off(struct ipoib_peer *peer, unsigned long longest);
void ipoib_peer_set_state(struct ipoib_peer *peer, enum peer_state state);
bool ipoib_peer_in_outage(const struct ipoib_peer *peer);

#endif
