/* SPDX-License-Identifier: GPL-2.0 */
/* What rdma_cm needs of us to accept connections by IP address. */
#ifndef IPOIB_RDMA_CM_H
#define IPOIB_RDMA_CM_H

#include "ipoib.h"

struct net_device *ipoib_rdma_cm_find(struct ipoib_port *port, u16 pkey, const union ib_gid *gid,
				      const struct sockaddr *addr);

#endif
