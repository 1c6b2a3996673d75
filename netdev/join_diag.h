/* SPDX-License-Identifier: GPL-2.0 */
/* Finds out why the SA refuses our join of the broadcast group. */
#ifndef IPOIB_JOIN_DIAG_H
#define IPOIB_JOIN_DIAG_H

#include "sa/mad.h"

/**
 * struct ipoib_join_diag - the diagnosis of a refused join
 * @sa: the query for the broadcast group's record
 * @priv: the interface
 * @asking: a query is in flight
 * @asked_at: when the last query was sent, in jiffies
 * @port_mtu: the port's active MTU at that time
 * @port_speed: its speed in Mb/s, or negative if that is unknown
 * @finding: what the latest query found
 * @last_finding: what the query before the latest found
 * @cause: the diagnosis, or IPOIB_LINK_JOINING while there is none
 *
 * While @asking is set, only the MAD callbacks write to this struct. At other times
 * RTNL protects it.
 */
struct ipoib_join_diag {
	struct ipoib_sa sa;
	struct ipoib_dev *priv;
	bool asking;
	unsigned long asked_at;
	enum ib_mtu port_mtu;
	int port_speed;
	enum ipoib_link_state finding;
	enum ipoib_link_state last_finding;
	enum ipoib_link_state cause;
};

void ipoib_join_diag_init(struct ipoib_join_diag *diag, struct ipoib_dev *priv);
enum ipoib_link_state ipoib_join_diag_cause(struct ipoib_join_diag *diag, enum ib_mtu port_mtu,
					    int port_speed);
void ipoib_join_diag_forget(struct ipoib_join_diag *diag);

#endif
