/* SPDX-License-Identifier: GPL-2.0 */
/* Connected mode: the table of an interface's connections. */
#ifndef IPOIB_CM_H
#define IPOIB_CM_H

#include "transport/conn.h"

/* Established connections */
struct ipoib_cm_counts {
	u64 opened;
	u64 accepted;
	u64 extended;
};

/* What a connection is opened for. Only a peer's first connection may evict an idle one. */
enum ipoib_cm_purpose {
	IPOIB_CM_FIRST,
	IPOIB_CM_LANE,
};

int ipoib_cm_create(struct ipoib_dev *priv);
void ipoib_cm_destroy(struct ipoib_dev *priv);
int ipoib_cm_start(struct ipoib_dev *priv);
void ipoib_cm_stop_accepting(struct ipoib_dev *priv);
void ipoib_cm_stop(struct ipoib_dev *priv);
void ipoib_cm_set_channels(struct ipoib_dev *priv, unsigned int count);

struct ipoib_conn *ipoib_cm_connect(struct ipoib_dev *priv, struct ipoib_conn_attr *attr,
				    enum ipoib_cm_purpose purpose, struct delayed_work *owner,
				    struct ipoib_reason *error);

void ipoib_cm_for_each(struct ipoib_dev *priv, void (*fn)(struct ipoib_conn *conn, void *data),
		       void *data);
void ipoib_cm_end_all(struct ipoib_dev *priv, enum ipoib_end why);
void ipoib_cm_peer_moved(struct ipoib_dev *priv, const union ib_gid *gid, u32 old_lid);
void ipoib_cm_peer_restarted(struct ipoib_dev *priv, const struct ipoib_conn *lost);
bool ipoib_cm_reset_peer(struct ipoib_dev *priv, const union ib_gid *gid, u32 qpn);
struct ipoib_cm_counts ipoib_cm_count(struct ipoib_dev *priv);
void ipoib_cm_list_accepted(struct ipoib_dev *priv, struct ipoib_snapshot *snap);

#endif
