/* SPDX-License-Identifier: GPL-2.0 */
/* Finds out why the SA refuses our join of the broadcast group. */
#ifndef IPOIB_REFUSAL_H
#define IPOIB_REFUSAL_H

#include "ipoib_sa.h"

/* The MAD worker's while @asking, and otherwise under RTNL. */
struct ipoib_refusal {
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

void ipoib_refusal_init(struct ipoib_refusal *refusal, struct ipoib_dev *priv,
			void (*changed)(struct ipoib_dev *priv));
enum ipoib_link_state ipoib_refusal_cause(struct ipoib_refusal *refusal, enum ib_mtu port_mtu,
					  int port_speed);
void ipoib_refusal_forget(struct ipoib_refusal *refusal);

#endif
