/* SPDX-License-Identifier: GPL-2.0 */
/* An interface's listeners, and what is done to many of its connections at once. */
#ifndef IPOIB_CM_H
#define IPOIB_CM_H

#include "ipoib_conn.h"

struct ipoib_cm_census {
	u64 opened;
	u64 accepted;
	u64 extended;
};

int ipoib_cm_create(struct ipoib_dev *priv, int (*admit)(struct ipoib_conn *conn));
void ipoib_cm_destroy(struct ipoib_dev *priv);
int ipoib_cm_start(struct ipoib_dev *priv);
void ipoib_cm_stop(struct ipoib_dev *priv);
void ipoib_cm_set_channels(struct ipoib_dev *priv, unsigned int count);
void ipoib_cm_end_all(struct ipoib_dev *priv, enum ipoib_end why);
void ipoib_cm_peer_moved(struct ipoib_dev *priv, const union ib_gid *gid, u32 old_lid);
bool ipoib_cm_reset_peer(struct ipoib_dev *priv, const union ib_gid *gid, u32 qpn);
struct ipoib_cm_census ipoib_cm_census(struct ipoib_dev *priv);
void ipoib_cm_list_accepted(struct ipoib_dev *priv, struct ipoib_rows *rows);

#endif
