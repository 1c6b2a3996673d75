// SPDX-License-Identifier: GPL-2.0
/* Describes peers to admins. */

#include "dest/peer.h"
#include "dest/promotion.h"

unsigned int ipoib_peers_count(struct ipoib_dev *priv)
{
	return ipoib_peer_table_count(priv->peers);
}

/*
 * Counts the peers that have fallen back to UD. A peer that keeps failing to connect
 * alternates between PEER_FALLBACK and PEER_RETRYING, so both states count.
 */
unsigned int ipoib_peers_count_fallback(struct ipoib_dev *priv)
{
	struct ipoib_peer *peer;
	unsigned int count = 0;

	rcu_read_lock();
	list_for_each_entry_rcu(peer, &priv->peers->all, entry.node) {
		enum peer_state state = READ_ONCE(peer->state);

		count += state == PEER_FALLBACK || state == PEER_RETRYING;
	}
	rcu_read_unlock();
	return count;
}

static enum ipoib_why_ud ipoib_peer_why_ud(const struct ipoib_peer *peer)
{
	if (!READ_ONCE(peer->priv->connected))
		return ipoib_promotion_why_not(peer);
	if (ipoib_peer_is_faster_by_ud(peer))
		return IPOIB_WHY_DATAGRAMS_ARE_FASTER;
	if (peer->asked || peer->state == PEER_ASKING)
		return IPOIB_WHY_PEER_LACKS_RC;
	if (peer->state == PEER_IDLE)
		return IPOIB_WHY_NOT_NEEDED_YET;
	return IPOIB_WHY_CONNECTION_FAILED;
}

static void ipoib_peer_describe(struct ipoib_peer *peer, struct ipoib_peer_info *info)
	__must_hold(&peer->lock)
{
	struct ipoib_lanes *lanes = &peer->lanes;
	unsigned int i;

	memcpy(&info->gid, ipoib_peer_gid(peer), sizeof(info->gid));
	info->qpn = ipoib_peer_qpn(peer);
	info->lid = READ_ONCE(peer->lid);
	info->state = ipoib_peer_reported_state[peer->state];
	info->backlog_bytes = peer->pending.bytes;
	info->tx_bytes = atomic64_read(&peer->tx_bytes);
	info->last_used = READ_ONCE(peer->last_used);
	info->error = peer->error;
	info->error_at = peer->error_at;

	for_each_set_bit(i, &lanes->in_use, IPOIB_MAX_CHANNELS)
		ipoib_conn_describe(lanes->conns[i], info);
	if (lanes->in_use) {
		info->transport = IPOIB_TRANSPORT_RC;
		info->mtu = ipoib_conn_attr(lanes->conns[lanes->home])->remote.mtu;
	} else if (peer->use_ud) {
		info->transport = IPOIB_TRANSPORT_UD;
		info->why_ud = ipoib_peer_why_ud(peer);
		info->mtu = peer->priv->group_mtu;
	}
	info->mtu = min(info->mtu, READ_ONCE(peer->priv->netdev->mtu));
}

void ipoib_peers_list(struct ipoib_dev *priv, struct ipoib_snapshot *snap)
{
	struct ipoib_peer_info *info;
	struct ipoib_peer *peer;

	rcu_read_lock();
	list_for_each_entry_rcu(peer, &priv->peers->all, entry.node) {
		spin_lock_bh(&peer->lock);
		info = peer->state == PEER_DEAD ? NULL : ipoib_snapshot_add(snap);
		if (info)
			ipoib_peer_describe(peer, info);
		spin_unlock_bh(&peer->lock);
	}
	rcu_read_unlock();
}
