/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A path or group publishes its address handle under RCU. Each send holds a
 * reference until it is known to be complete, because the HCA may read the handle
 * until then.
 */
#ifndef IPOIB_AH_H
#define IPOIB_AH_H

#include "ipoib.h"

struct ipoib_ah {
	struct ib_ah *ibah;
	refcount_t refs;
	struct rcu_head rcu;
};

/* Where a datagram goes. For a packet on a connection, both fields are zero. */
struct ipoib_dest {
	struct ipoib_ah *ah;
	u32 qpn;
};

struct ipoib_ah *ipoib_ah_create(struct ipoib_port *port, struct rdma_ah_attr *attr);
void ipoib_ah_free(struct ipoib_ah *ah);
void ipoib_ah_retire(struct ipoib_ah *ah);

/* The caller must hold a reference already, or have found @ah in this RCU read section. */
static inline struct ipoib_ah *ipoib_ah_get(struct ipoib_ah *ah)
{
	refcount_inc(&ah->refs);
	return ah;
}

static inline void ipoib_ah_put(struct ipoib_ah *ah)
{
	if (ah && refcount_dec_and_test(&ah->refs))
		ipoib_ah_free(ah);
}

#endif
