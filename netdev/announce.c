// SPDX-License-Identifier: GPL-2.0
/*
 * A link address holds a QPN, which can change whenever the interface is created.
 * Neighbours would go on sending to the old address until their entries expire. So we
 * have the stack send gratuitous ARP and unsolicited neighbour advertisements.
 * arp_notify and ndisc_notify cannot do this, as they act before there is carrier.
 *
 * An address can be announced only when the stack has started the queues, a bond
 * has taken the link, the address has been added, and duplicate address detection
 * has ended. These come in any order, and the last has no notifier. So we poll for
 * as long as a neighbour may trust an old entry, and announce after each change.
 */

#include <linux/if_arp.h>
#include <linux/inetdevice.h>
#include <linux/jhash.h>
#include <linux/rtnetlink.h>
#include <net/addrconf.h>
#include <net/sch_generic.h>

#include "netdev/announce.h"

#define IPOIB_ANNOUNCE_WATCH	(60 * HZ)
#define IPOIB_ANNOUNCE_POLL	(HZ / 4)
/* An announcement may be lost, so we repeat it. RFC 4861 wants at least a second in between. */
#define IPOIB_ANNOUNCEMENTS	2
#define IPOIB_ANNOUNCE_GAP	HZ

static u32 ipoib_digest_ipv4(struct net_device *netdev)
{
	struct in_device *in_dev = __in_dev_get_rtnl(netdev);
	const struct in_ifaddr *ifa;
	u32 digest = 0;

	if (!in_dev)
		return 0;

	in_dev_for_each_ifa_rtnl(ifa, in_dev)
		if (!ipv4_is_multicast(ifa->ifa_local))
			digest = jhash(&ifa->ifa_local, sizeof(ifa->ifa_local), digest);
	return digest;
}

static u32 ipoib_digest_ipv6(struct net_device *netdev)
{
	u32 digest = 0;
#if IS_ENABLED(CONFIG_IPV6)
	struct inet6_dev *idev = __in6_dev_get(netdev);
	const struct inet6_ifaddr *ifa;

	if (!idev)
		return 0;

	read_lock_bh(&idev->lock);
	list_for_each_entry(ifa, &idev->addr_list, if_list)
		if (!(ifa->flags & IFA_F_TENTATIVE) && !ipv6_addr_is_multicast(&ifa->addr))
			digest = jhash(&ifa->addr, sizeof(ifa->addr), digest);
	read_unlock_bh(&idev->lock);
#endif
	return digest;
}

static bool ipoib_can_send(const struct net_device *netdev)
{
	return netif_carrier_ok(netdev) && !qdisc_tx_is_noop(netdev);
}

/* Returns the device that has the IP addresses: our bond, or else the interface itself. */
static struct net_device *ipoib_address_owner(struct net_device *netdev)
{
	struct net_device *master = netdev_master_upper_dev_get(netdev);

	return master && master->type == ARPHRD_INFINIBAND ? master : netdev;
}

static void ipoib_announce_poll(struct ipoib_announce *announce)
{
	struct net_device *owner = ipoib_address_owner(announce->netdev);
	u32 digest = 0;

	if (ipoib_can_send(announce->netdev) && ipoib_can_send(owner))
		digest = ipoib_digest_ipv4(owner) + ipoib_digest_ipv6(owner);
	if (digest != announce->digest && time_before(jiffies, announce->watch_until)) {
		announce->digest = digest;
		announce->left = digest ? IPOIB_ANNOUNCEMENTS : 0;
	}

	if (announce->left && time_after_eq(jiffies, announce->send_after)) {
		call_netdevice_notifiers(NETDEV_NOTIFY_PEERS, owner);
		announce->send_after = jiffies + IPOIB_ANNOUNCE_GAP;
		announce->left--;
	}

	if (announce->left || time_before(jiffies, announce->watch_until))
		queue_delayed_work(ipoib_link_wq, &announce->work, IPOIB_ANNOUNCE_POLL);
}

static void ipoib_announce_work(struct work_struct *work)
{
	struct ipoib_announce *announce = container_of(work, struct ipoib_announce, work.work);

	rtnl_lock();
	if (announce->watching)
		ipoib_announce_poll(announce);
	rtnl_unlock();
}

void ipoib_announce_start(struct ipoib_announce *announce)
{
	ASSERT_RTNL();

	announce->watching = true;
	announce->watch_until = jiffies + IPOIB_ANNOUNCE_WATCH;
	announce->send_after = jiffies;
	announce->digest = 0;
	announce->left = 0;
	mod_delayed_work(ipoib_link_wq, &announce->work, 1);
}

/*
 * Stops the announcements. The work item takes RTNL, which the caller holds, so this cannot
 * wait for it. If the work item runs later, it does nothing.
 */
void ipoib_announce_stop(struct ipoib_announce *announce)
{
	ASSERT_RTNL();

	announce->watching = false;
}

void ipoib_announce_init(struct ipoib_announce *announce, struct net_device *netdev)
{
	announce->netdev = netdev;
	INIT_DELAYED_WORK(&announce->work, ipoib_announce_work);
}

/* Cancels the work item and waits for it. It takes RTNL, so the caller must not hold RTNL. */
void ipoib_announce_destroy(struct ipoib_announce *announce)
{
	cancel_delayed_work_sync(&announce->work);
}
