// SPDX-License-Identifier: GPL-2.0
/* Changes a peer's state, and keeps the times that follow from that. */

#include "common/trace.h"
#include "dest/peer_state.h"

/* Packets wait this long for a connection, and then go by UD. */
#define IPOIB_CONNECT_TIMEOUT	(2 * HZ)
/* A peer whose address lacks IPOIB_ADDR_RC may never answer, so its packets wait less. */
#define IPOIB_ASKING_TIMEOUT	(HZ / 2)
#define IPOIB_FIRST_BACKOFF	HZ
#define IPOIB_MAX_BACKOFF	(16 * HZ)
/* A peer that has had no connection for this long is no longer expected to get one soon. */
#define IPOIB_LONGEST_OUTAGE	(60 * HZ)

const enum ipoib_peer_state ipoib_peer_reported_state[] = {
	[PEER_RESOLVING]	= IPOIB_PEER_RESOLVING,
	[PEER_IDLE]		= IPOIB_PEER_IDLE,
	[PEER_CONNECTING]	= IPOIB_PEER_CONNECTING,
	[PEER_CONNECTED]	= IPOIB_PEER_CONNECTED,
	[PEER_FALLBACK]		= IPOIB_PEER_FALLBACK,
	[PEER_RETRYING]		= IPOIB_PEER_RETRYING,
	[PEER_ASKING]		= IPOIB_PEER_IDLE,
	[PEER_PROMOTING]	= IPOIB_PEER_IDLE,
	[PEER_DEAD]		= IPOIB_PEER_DEAD,
};

/*
 * Counts a failure of @peer, and returns the jiffies to wait before the next try to connect.
 * The wait doubles with each failure up to @longest, and is then shortened at random.
 */
unsigned long ipoib_peer_back_off(struct ipoib_peer *peer, unsigned long longest)
{
	unsigned long wait = min_t(unsigned long, IPOIB_FIRST_BACKOFF << peer->failures, longest);

	peer->failures = min(peer->failures + 1, IPOIB_MAX_DOUBLINGS);
	peer->quick_retries = 0;
	return ipoib_jitter(wait);
}

void ipoib_peer_set_state(struct ipoib_peer *peer, enum peer_state state)
{
	lockdep_assert_held(&peer->lock);
	WARN_ON_ONCE(peer->state == PEER_DEAD || state == PEER_RESOLVING);
	ipoib_trace(peer, peer->priv->netdev->name, ipoib_peer_gid(peer), ipoib_peer_qpn(peer),
		    ipoib_peer_reported_state[peer->state], ipoib_peer_reported_state[state], NULL);

	if (ipoib_state_uses_ud(state) &&
	    (peer->state == PEER_CONNECTING || peer->state == PEER_CONNECTED)) {
		WRITE_ONCE(peer->outage_until, jiffies + IPOIB_LONGEST_OUTAGE);
		if (state == PEER_FALLBACK || state == PEER_RETRYING)
			ipoib_count(peer->priv, IPOIB_RC_FALLBACKS);
	}

	if (state == PEER_IDLE)
		WRITE_ONCE(peer->connect_after, jiffies);
	else if (state == PEER_FALLBACK)
		WRITE_ONCE(peer->connect_after,
			   jiffies + ipoib_peer_back_off(peer, IPOIB_MAX_BACKOFF));
	else if (state == PEER_CONNECTING)
		peer->connect_deadline =
			jiffies + (peer->has_rc ? IPOIB_CONNECT_TIMEOUT : IPOIB_ASKING_TIMEOUT);

	/* Only ipoib_peer_flush() turns use_ud on, once no pending packet can be overtaken. */
	if (!ipoib_state_uses_ud(state))
		WRITE_ONCE(peer->use_ud, false);
	WRITE_ONCE(peer->state, state);
}

/* Whether UD is only standing in for a connection to @peer that we expect to have soon. */
bool ipoib_peer_in_outage(const struct ipoib_peer *peer)
{
	unsigned long until = READ_ONCE(peer->outage_until);

	return ipoib_peer_may_connect(peer) &&
	       time_in_range_open(jiffies, until - IPOIB_LONGEST_OUTAGE, until);
}
