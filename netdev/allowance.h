/* SPDX-License-Identifier: GPL-2.0 */
/* Keeps a container from raising what an interface may cost the host. Callers hold RTNL. */
#ifndef IPOIB_ALLOWANCE_H
#define IPOIB_ALLOWANCE_H

#include "ipoib.h"

int ipoib_allowance_admit(struct ipoib_dev *priv, struct netlink_ext_ack *extack);
void ipoib_allowance_init(struct ipoib_dev *priv);
bool ipoib_allowance_permits(unsigned int allowed, unsigned int wanted);
void ipoib_allowance_update(unsigned int *allowed, unsigned int old, unsigned int new);

#endif
