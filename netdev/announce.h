/* SPDX-License-Identifier: GPL-2.0 */
/* Tells the neighbours our link address when the carrier comes. */
#ifndef IPOIB_ANNOUNCE_H
#define IPOIB_ANNOUNCE_H

#include "ipoib.h"

/**
 * struct ipoib_announce - the announcements of one interface, protected by RTNL
 * @netdev: the interface
 * @work: watches the IP addresses, and announces them
 * @watching: @work may act
 * @watch_until: when @work stops looking for new addresses, in jiffies
 * @send_after: the earliest time for the next announcement, in jiffies
 * @digest: a hash of the IP addresses that @work last saw, or 0 if it could announce none
 * @left: how many more times these addresses are to be announced
 */
struct ipoib_announce {
	struct net_device *netdev;
	struct delayed_work work;
	bool watching;
	unsigned long watch_until;
	unsigned long send_after;
	u32 digest;
	unsigned int left;
};

void ipoib_announce_init(struct ipoib_announce *announce, struct net_device *netdev);
void ipoib_announce_start(struct ipoib_announce *announce);
void ipoib_announce_stop(struct ipoib_announce *announce);
void ipoib_announce_destroy(struct ipoib_announce *announce);

#endif
