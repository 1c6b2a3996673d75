/* SPDX-License-Identifier: GPL-2.0 */
/* What ipoib_cm.c and ipoib_auto.c know of a connection. It is all under the port's cm_lock. */
#ifndef IPOIB_CM_TABLE_H
#define IPOIB_CM_TABLE_H

#include "common/load.h"
#include "transport/conn.h"

struct ipoib_cm_entry {
	struct ipoib_dev *priv;
	struct ipoib_conn *conn;
	struct ipoib_cm_side *side;
	struct list_head node;		/* in its interface's list of all */
	struct list_head live;		/* in @side->live, or empty */
	long ring_bytes;		/* what the budget was charged for the first buffers */

	/* For an automatic connection */
	struct ipoib_load load;
	u32 traffic;			/* ipoib_conn_traffic() when @load was last updated */
	u32 single_traffic;		/* ipoib_conn_single_traffic() at that time */
	unsigned long busy_at;
};

static inline bool ipoib_same_peer(const struct ipoib_conn_attr *a, const struct ipoib_conn_attr *b)
{
	return a->peer_qpn == b->peer_qpn && ipoib_gid_equal(&a->path.dgid, &b->path.dgid);
}

/* An evicted connection stops counting as live at once, and not only when its work item runs. */
static inline void ipoib_cm_evict_entry(struct ipoib_cm_entry *entry)
{
	ipoib_sampler_remove(&entry->side->live, &entry->live);
	ipoib_conn_end(entry->conn, IPOIB_END_EVICTED);
}

bool ipoib_auto_has_room(struct ipoib_dev *priv, struct ipoib_cm_side *side,
			 const struct ipoib_conn_attr *attr);
void ipoib_auto_trim(struct ipoib_cm_side *side);

#endif
