// SPDX-License-Identifier: GPL-2.0
/* Takes snapshots of an interface's status, peers, groups and paths. */

#include <linux/rtnetlink.h>
#include <linux/sort.h>

#include "common/limit.h"
#include "control/tables.h"
#include "dest/mcast.h"
#include "dest/peer.h"
#include "ipoib_cm.h"
#include "netdev/link.h"
#include "queue/recvq.h"
#include "sa/path.h"
#include "transport/datagram.h"

#define IPOIB_SPARE_ENTRIES	16

/*
 * Returns an empty snapshot of @table for the caller to kvfree(), or NULL. If @old is not
 * NULL, it is freed, and the new snapshot has room for @old->count entries plus a margin.
 */
struct ipoib_snapshot *ipoib_table_alloc_snapshot(const struct ipoib_table *table,
						  struct ipoib_snapshot *old)
{
	unsigned int room = IPOIB_SPARE_ENTRIES;
	struct ipoib_snapshot *snap;

	if (old)
		room += old->count + old->count / 4;
	kvfree(old);

	/* Unprivileged users can read the tables, so charge the memory to the reader's cgroup. */
	snap = kvzalloc(struct_size(snap, data, room * table->entry_size), GFP_KERNEL_ACCOUNT);
	if (snap) {
		snap->entry_size = table->entry_size;
		snap->room = room;
	}
	return snap;
}

/* Sorts the snapshot. Returns false if it was too small, and must be taken again. */
bool ipoib_table_finish_snapshot(const struct ipoib_table *table, struct ipoib_snapshot *snap)
{
	if (snap->count > snap->room)
		return false;
	if (table->sort)
		table->sort(snap);
	return true;
}

static void ipoib_list_status(struct ipoib_dev *priv, struct ipoib_snapshot *snap)
{
	struct ipoib_cm_counts counts = ipoib_cm_count(priv);
	struct ipoib_status_info *info = ipoib_snapshot_add(snap);
	unsigned int i;

	ASSERT_RTNL();

	*info = (struct ipoib_status_info) {
		.gid = priv->gid,
		.state = ipoib_link_state(priv),
		.cause = ipoib_link_cause(priv),
		.port = priv->port->num,
		.qpn = priv->qpn,
		.lid = ipoib_link_lid(priv),
		.mtu = priv->netdev->mtu,
		.asked_mtu = priv->admin_mtu,
		.group_mtu = priv->group_mtu,
		.channels = priv->nr_channels,
		.peers = ipoib_peers_count(priv),
		.opened = counts.opened,
		.accepted = counts.accepted,
		.limits_reached = ipoib_limits_recent(priv),
		.pkey = priv->pkey,
		.limited = ipoib_link_is_limited(priv),
		.connected = priv->connected,
		.auto_connect = priv->auto_connect,
		.srq = priv->use_srq,
		.enhanced = ipoib_is_enhanced(priv),
		.why_verbs = priv->why_verbs,
		.posted_bytes = ipoib_recvq_posted_bytes(priv),
		.pool_bytes = ipoib_channels_pool_bytes(priv),
	};
	strscpy(info->hca, priv->port->hca->name, sizeof(info->hca));
	for (i = 0; i < info->channels; i++)
		info->vectors[i] = ipoib_hca_vector(priv, i);
}

const struct ipoib_table ipoib_status_table = {
	.entry_size	= sizeof(struct ipoib_status_info),
	.list		= ipoib_list_status,
};

static void ipoib_list_peers(struct ipoib_dev *priv, struct ipoib_snapshot *snap)
{
	ipoib_peers_list(priv, snap);
	ipoib_cm_list_accepted(priv, snap);
}

static int ipoib_compare_addresses(const struct ipoib_peer_info *a, const struct ipoib_peer_info *b)
{
	int order = memcmp(&a->gid, &b->gid, sizeof(a->gid));

	if (order)
		return order;
	return (int)a->qpn - (int)b->qpn;
}

/*
 * Orders entries by GID and QPN. Among those with the same address, the peer's own entry comes
 * before the entries of the connections that we accepted from it.
 */
static int ipoib_compare_peers(const void *first, const void *second)
{
	const struct ipoib_peer_info *a = first, *b = second;
	bool a_passive = a->state == IPOIB_PEER_PASSIVE;
	bool b_passive = b->state == IPOIB_PEER_PASSIVE;
	int order = ipoib_compare_addresses(a, b);

	if (order || a_passive == b_passive)
		return order;
	return a_passive ? 1 : -1;
}

static void ipoib_add_accepted(struct ipoib_peer_info *peer, const struct ipoib_peer_info *conn)
{
	if (!peer->lid)
		peer->lid = conn->lid;
	ipoib_peer_info_add_qpns(peer, conn->local_qpns[0], conn->remote_qpns[0]);
	peer->extended |= conn->extended;
	peer->automatic |= conn->automatic;
	peer->accepted += conn->accepted;
	peer->rx_bytes += conn->rx_bytes;
	peer->last_used = ipoib_later(peer->last_used, conn->last_used);
}

/*
 * The driver does not link a peer to the connections that we accepted from it, but
 * admins want one entry for both. So sort by address, and fold each accepted
 * connection into the entry before it if that has the same address.
 */
static void ipoib_merge_peers(struct ipoib_snapshot *snap)
{
	struct ipoib_peer_info *info = ipoib_snapshot_entry(snap, 0);
	unsigned int i, kept = 0;

	sort(info, snap->count, sizeof(*info), ipoib_compare_peers, NULL);
	for (i = 0; i < snap->count; i++) {
		if (kept && info[i].state == IPOIB_PEER_PASSIVE &&
		    !ipoib_compare_addresses(&info[kept - 1], &info[i]))
			ipoib_add_accepted(&info[kept - 1], &info[i]);
		else
			info[kept++] = info[i];
	}
	snap->count = kept;
}

const struct ipoib_table ipoib_peers_table = {
	.entry_size	= sizeof(struct ipoib_peer_info),
	.list		= ipoib_list_peers,
	.sort		= ipoib_merge_peers,
};

/* Compares two entries whose first member is a GID. */
static int ipoib_compare_gids(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(union ib_gid));
}

static void ipoib_sort_by_gid(struct ipoib_snapshot *snap)
{
	sort(snap->data, snap->count, snap->entry_size, ipoib_compare_gids, NULL);
}

const struct ipoib_table ipoib_groups_table = {
	.entry_size	= sizeof(struct ipoib_group_info),
	.list		= ipoib_mcast_list,
	.sort		= ipoib_sort_by_gid,
};

const struct ipoib_table ipoib_paths_table = {
	.entry_size	= sizeof(struct ipoib_path_info),
	.list		= ipoib_paths_list,
	.sort		= ipoib_sort_by_gid,
};
