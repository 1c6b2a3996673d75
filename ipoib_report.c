// SPDX-License-Identifier: GPL-2.0
/* Collects what each part of an interface says of itself. */

#include <linux/rtnetlink.h>
#include <linux/sort.h>

#include "ipoib_cm.h"
#include "ipoib_link.h"
#include "ipoib_mcast.h"
#include "ipoib_path.h"
#include "ipoib_peers.h"
#include "ipoib_report.h"

#define IPOIB_SPARE_ROWS	16

/* Frees @old, if any. Returns NULL, or rows to kvfree() with room for all that it counted. */
struct ipoib_rows *ipoib_report_make_room(const struct ipoib_report *report,
					  struct ipoib_rows *old)
{
	unsigned int room = IPOIB_SPARE_ROWS + (old ? old->count + old->count / 4 : 0);
	struct ipoib_rows *rows;

	kvfree(old);
	/* Any user may ask, so the memory is charged to whoever does. */
	rows = kvzalloc(struct_size(rows, data, room * report->row_size), GFP_KERNEL_ACCOUNT);
	if (rows) {
		rows->row_size = report->row_size;
		rows->room = room;
	}
	return rows;
}

/* Returns whether the table did fit. */
bool ipoib_report_finish(const struct ipoib_report *report, struct ipoib_rows *rows)
{
	if (rows->count > rows->room)
		return false;
	if (report->tidy)
		report->tidy(rows);
	return true;
}

static void ipoib_list_status(struct ipoib_dev *priv, struct ipoib_rows *rows)
{
	struct ipoib_cm_census census = ipoib_cm_census(priv);
	struct ipoib_status_row *row = ipoib_rows_add(rows);

	ASSERT_RTNL();

	*row = (struct ipoib_status_row) {
		.gid = priv->gid,
		.state = ipoib_link_state(priv),
		.cause = ipoib_link_cause(priv),
		.port = priv->port->num,
		.qpn = priv->qpn,
		.lid = ipoib_link_lid(priv),
		.mtu = priv->netdev->mtu,
		.group_mtu = priv->group_mtu,
		.channels = priv->nr_channels,
		.peers = ipoib_peers_count(priv),
		.opened = census.opened,
		.accepted = census.accepted,
		.pkey = priv->pkey,
		.connected = priv->connected,
		.srq = priv->use_srq,
		.posted_bytes = ipoib_recvq_posted_bytes(priv),
		.pool_bytes = ipoib_channels_pool_bytes(priv),
	};
	strscpy(row->hca, priv->port->hca->name, sizeof(row->hca));
}

const struct ipoib_report ipoib_status_report = {
	.row_size	= sizeof(struct ipoib_status_row),
	.list		= ipoib_list_status,
};

static void ipoib_list_peers(struct ipoib_dev *priv, struct ipoib_rows *rows)
{
	ipoib_peers_list(priv, rows);
	ipoib_cm_list_accepted(priv, rows);
}

static int ipoib_compare_addresses(const struct ipoib_peer_row *a, const struct ipoib_peer_row *b)
{
	return memcmp(&a->gid, &b->gid, sizeof(a->gid)) ?: (int)a->qpn - (int)b->qpn;
}

/* A peer comes before the connections that we accepted from it. */
static int ipoib_compare_peers(const void *first, const void *second)
{
	const struct ipoib_peer_row *a = first, *b = second;

	return ipoib_compare_addresses(a, b) ?:
	       (a->state == IPOIB_PEER_PASSIVE) - (b->state == IPOIB_PEER_PASSIVE);
}

static void ipoib_add_accepted(struct ipoib_peer_row *peer, const struct ipoib_peer_row *conn)
{
	peer->lid = peer->lid ?: conn->lid;
	peer->extended |= conn->extended;
	peer->accepted += conn->accepted;
	peer->rx_bytes += conn->rx_bytes;
	peer->last_used = ipoib_later(peer->last_used, conn->last_used);
}

/* Peers and accepted connections know nothing of each other, so they meet only here. */
static void ipoib_merge_peers(struct ipoib_rows *rows)
{
	struct ipoib_peer_row *row = ipoib_rows_at(rows, 0);
	unsigned int i, kept = 0;

	sort(row, rows->count, sizeof(*row), ipoib_compare_peers, NULL);
	for (i = 0; i < rows->count; i++) {
		if (kept && row[i].state == IPOIB_PEER_PASSIVE &&
		    !ipoib_compare_addresses(&row[kept - 1], &row[i]))
			ipoib_add_accepted(&row[kept - 1], &row[i]);
		else
			row[kept++] = row[i];
	}
	rows->count = kept;
}

const struct ipoib_report ipoib_peers_report = {
	.row_size	= sizeof(struct ipoib_peer_row),
	.list		= ipoib_list_peers,
	.tidy		= ipoib_merge_peers,
};

/* For rows that begin with a GID. */
static int ipoib_compare_gids(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(union ib_gid));
}

static void ipoib_sort_by_gid(struct ipoib_rows *rows)
{
	sort(rows->data, rows->count, rows->row_size, ipoib_compare_gids, NULL);
}

const struct ipoib_report ipoib_groups_report = {
	.row_size	= sizeof(struct ipoib_group_row),
	.list		= ipoib_mcast_list,
	.tidy		= ipoib_sort_by_gid,
};

const struct ipoib_report ipoib_paths_report = {
	.row_size	= sizeof(struct ipoib_path_row),
	.list		= ipoib_paths_list,
	.tidy		= ipoib_sort_by_gid,
};
