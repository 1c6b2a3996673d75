/* SPDX-License-Identifier: GPL-2.0 */
/* Finds out why the SA refuses our join of the broadcast group. */
#ifndef IPOIB_JOIN_DIAG_H
#define IPOIB_JOIN_DIAG_H

#include "sa/mad.h"

/* The MAD worker's while @asking, and otherwise under RTNL. */
struct ipoib_join_diag {
	struct ipoib_sa sa;
	struct ipoib_dev *priv;
	void (*changed)(struct ipoib_dev *priv);
	bool asking;
	unsigned long asked_at;
	enum ib_mtu port_mtu;
	int port_speed;
	enum ipoib_link_state finding;
	enum ipoib_link_state last_finding;
	enum ipoib_link_state cause;
};

void ipoib_join_diag_init(struct ipoib_join_diag *diag, struct ipoib_dev *priv,
			void (*changed)(struct ipoib_dev *priv));
enum ipoib_link_state ipoib_join_diag_cause(struct ipoib_join_diag *diag, enum ib_mtu port_mtu,
					  int port_speed);
void ipoib_join_diag_forget(struct ipoib_join_diag *diag);

#endif
