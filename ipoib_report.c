// SPDX-License-Identifier: GPL-2.0
/* Collects what each part of an interface says of itself. */

#include <linux/rtnetlink.h>
#include <linux/sort.h>

#include "ipoib_cm.h"
#include "ipoib_link.h"
#include "ipoib_mcast.h"
#include "ipoib_path.h"
#include "ipoib_peer.h"
#include "ipoib_report.h"

#define IPOIB_FIRST_ROWS	16

static struct ipoib_rows *ipoib_report(struct ipoib_dev *priv, size_t row_size,
				       void (*list)(struct ipoib_dev *, struct ipoib_rows *))
{
	unsigned int room = IPOIB_FIRST_ROWS;
	struct ipoib_rows *rows;

	/* Any user may ask, so the memory is charged to whoever does. */
	while ((rows = kvzalloc(struct_size(rows, data, room * row_size), GFP_KERNEL_ACCOUNT))) {
		rows->row_size = row_size;
		rows->room = room;
		list(priv, rows);
		if (rows->count <= room)
			break;
		room = rows->count + rows->count / 4;
		kvfree(rows);
	}
	return rows;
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

struct ipoib_rows *ipoib_report_status(struct ipoib_dev *priv)
{
	return ipoib_report(priv, sizeof(struct ipoib_status_row), ipoib_list_status);
}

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

	return ipoib_compare_addresses(a, b) ?: (int)a->state - (int)b->state;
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
struct ipoib_rows *ipoib_report_peers(struct ipoib_dev *priv)
{
	struct ipoib_peer_row *row;
	unsigned int i, kept = 0;
	struct ipoib_rows *rows;

	rows = ipoib_report(priv, sizeof(*row), ipoib_list_peers);
	if (!rows)
		return NULL;

	row = ipoib_rows_at(rows, 0);
	sort(row, rows->count, sizeof(*row), ipoib_compare_peers, NULL);
	for (i = 0; i < rows->count; i++) {
		if (kept && row[i].state == IPOIB_PEER_PASSIVE &&
		    !ipoib_compare_addresses(&row[kept - 1], &row[i]))
			ipoib_add_accepted(&row[kept - 1], &row[i]);
		else
			row[kept++] = row[i];
	}
	rows->count = kept;
	return rows;
}

/* For rows that begin with a GID. */
static int ipoib_compare_gids(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(union ib_gid));
}

static struct ipoib_rows *ipoib_sort_by_gid(struct ipoib_rows *rows)
{
	if (rows)
		sort(rows->data, rows->count, rows->row_size, ipoib_compare_gids, NULL);
	return rows;
}

struct ipoib_rows *ipoib_report_groups(struct ipoib_dev *priv)
{
	return ipoib_sort_by_gid(ipoib_report(priv, sizeof(struct ipoib_group_row),
					      ipoib_mcast_list));
}

struct ipoib_rows *ipoib_report_paths(struct ipoib_dev *priv)
{
	return ipoib_sort_by_gid(ipoib_report(priv, sizeof(struct ipoib_path_row),
					      ipoib_paths_list));
}
