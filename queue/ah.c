// SPDX-License-Identifier: GPL-2.0
/* Reference-counted address handles. */

#include "queue/ah.h"

/* Creates a handle from @attr. Even on failure, it drops any GID reference in @attr. */
struct ipoib_ah *ipoib_ah_create(struct ipoib_port *port, struct rdma_ah_attr *attr)
{
	struct ipoib_ah *ah;
	struct ib_ah *ibah;

	ibah = rdma_create_ah(port->pd, attr, RDMA_CREATE_AH_SLEEPABLE);
	rdma_destroy_ah_attr(attr);
	if (IS_ERR(ibah))
		return ERR_CAST(ibah);

	ah = kmalloc(sizeof(*ah), GFP_KERNEL);
	if (!ah) {
		rdma_destroy_ah(ibah, RDMA_DESTROY_AH_SLEEPABLE);
		return ERR_PTR(-ENOMEM);
	}
	ah->ibah = ibah;
	refcount_set(&ah->refs, 1);
	return ah;
}

void ipoib_ah_free(struct ipoib_ah *ah)
{
	rdma_destroy_ah(ah->ibah, 0);
	kfree(ah);
}

static void ipoib_ah_put_rcu(struct rcu_head *rcu)
{
	ipoib_ah_put(container_of(rcu, struct ipoib_ah, rcu));
}

/*
 * Drops the reference that a path or group holds on @ah, which may be NULL. The drop comes
 * after an RCU grace period, because senders may have found @ah without taking a reference.
 */
void ipoib_ah_retire(struct ipoib_ah *ah)
{
	if (ah)
		call_rcu(&ah->rcu, ipoib_ah_put_rcu);
}
