/* SPDX-License-Identifier: GPL-2.0 */
/* Where the module for "make try" differs from the installed one, apart from its names. */
#ifndef IPOIB_TRIAL_H
#define IPOIB_TRIAL_H

#include <net/net_namespace.h>

#include "ipoib.h"

#ifdef IPOIB_TRIAL
void ipoib_trial_begin(struct ib_client *client);
void ipoib_trial_end(void);
struct net *ipoib_port_home(struct ib_device *hca, u32 num);
#else
static inline void ipoib_trial_begin(struct ib_client *client)
{
}

static inline void ipoib_trial_end(void)
{
}

/* Returns the namespace in which a port's interface appears, or NULL to leave the port alone. */
static inline struct net *ipoib_port_home(struct ib_device *hca, u32 num)
{
	return &init_net;
}
#endif

#endif
