/* SPDX-License-Identifier: GPL-2.0 */
/* Net devices, their queues and NAPI on older kernels. */
#ifndef IPOIB_COMPAT_NETDEV_H
#define IPOIB_COMPAT_NETDEV_H

#include <linux/netdevice.h>
#include <net/netdev_lock.h>
#include <net/netdev_queues.h>

#ifndef HAVE_NETIF_QUEUE_SET_NAPI
enum netdev_queue_type {
	NETDEV_QUEUE_TYPE_RX,
	NETDEV_QUEUE_TYPE_TX,
};

static inline void netif_queue_set_napi(struct net_device *dev, unsigned int queue_index,
					enum netdev_queue_type type, struct napi_struct *napi)
{
}
#endif

#ifdef HAVE_RX_MODE_ASYNC
#define COMPAT_RX_MODE(...)
#define compat_rx_mode(name) name
#else
/* Defines compat_rx_mode(name), a wrapper for ->ndo_set_rx_mode(). @name must not sleep. */
#define COMPAT_RX_MODE(name)				\
static void name##_compat(struct net_device *dev)	\
{							\
	name(dev, &dev->uc, &dev->mc);			\
}

#define compat_rx_mode(name) name##_compat
#define ndo_set_rx_mode_async ndo_set_rx_mode
#endif

#ifdef HAVE_SELECT_QUEUE_WITHOUT_FALLBACK
#define COMPAT_SELECT_QUEUE(...)
#define compat_select_queue(name) name
#else
/* Defines compat_select_queue(name), a wrapper for RHEL 8. Its fallback is netdev_pick_tx(). */
#define COMPAT_SELECT_QUEUE(name)							\
static u16 name##_compat(struct net_device *dev, struct sk_buff *skb,			\
			 struct net_device *sb_dev, select_queue_fallback_t fallback)	\
{											\
	return name(dev, skb, sb_dev);							\
}

#define compat_select_queue(name) name##_compat
#endif

#ifndef HAVE_NETIF_GET_FLAGS
#define netif_get_flags dev_get_flags
#endif

/*
 * Before Linux 6.15, RTNL alone does what the instance lock does. HAVE_REQUEST_OPS_LOCK decides
 * on all the macros below, and not a probe for each function. A kernel may have the _locked
 * functions, and yet not hold the instance lock when it calls our operations.
 */
#ifdef HAVE_REQUEST_OPS_LOCK
#define compat_request_ops_lock(dev) ((dev)->request_ops_lock = true)
#else
#define compat_request_ops_lock(dev) ((void)(dev))
#define netdev_lock_ops(dev) ((void)(dev))
#define netdev_unlock_ops(dev) ((void)(dev))
#define netif_set_mtu dev_set_mtu
#define netif_napi_add_locked netif_napi_add
#define __netif_napi_del_locked __netif_napi_del
#define napi_enable_locked napi_enable
#define napi_disable_locked napi_disable
#endif

#ifndef HAVE_NETDEV_ASSERT_LOCKED_OPS
#define netdev_assert_locked_ops(dev) ((void)(dev))
#endif

#ifndef HAVE_NAPI_ADD_WITHOUT_WEIGHT
#define netif_napi_add(dev, napi, poll) netif_napi_add(dev, napi, poll, NAPI_POLL_WEIGHT)
#endif

#ifndef HAVE_NDO_ETH_IOCTL
#define ndo_eth_ioctl ndo_do_ioctl
#endif

#ifndef HAVE_NETDEV_XMIT_SET_MORE
static inline void netdev_xmit_set_more(bool more)
{
	__this_cpu_write(softnet_data.xmit.more, more);
}
#endif

#ifndef HAVE_NETIF_SET_REAL_NUM_QUEUES
static inline int netif_set_real_num_queues(struct net_device *dev, unsigned int txqs,
					    unsigned int rxqs)
{
	unsigned int old_txqs = dev->real_num_tx_queues;
	int err = netif_set_real_num_tx_queues(dev, txqs);

	if (err)
		return err;
	err = netif_set_real_num_rx_queues(dev, rxqs);
	if (err)
		netif_set_real_num_tx_queues(dev, old_txqs);
	return err;
}
#endif

/* These kernels have no BIG TCP. */
#ifndef HAVE_NETIF_SET_TSO_MAX_SIZE
#define netif_set_tso_max_size netif_set_gso_max_size
#endif

#ifndef NETIF_F_GRO_UDP_FWD
#define NETIF_F_GRO_UDP_FWD 0
#endif

#ifndef GRO_LEGACY_MAX_SIZE
#define GRO_LEGACY_MAX_SIZE 65536U
#endif

#ifndef HAVE_NETIF_GET_GRO_MAX_SIZE
static inline unsigned int netif_get_gro_max_size(const struct net_device *dev,
						  const struct sk_buff *skb)
{
#ifdef HAVE_GRO_MAX_SIZE
	if (skb->protocol == htons(ETH_P_IPV6))
		return READ_ONCE(dev->gro_max_size);
#endif
#ifdef HAVE_GRO_IPV4_MAX_SIZE
	return READ_ONCE(dev->gro_ipv4_max_size);
#elif defined(HAVE_GRO_MAX_SIZE)
	return min(READ_ONCE(dev->gro_max_size), GRO_LEGACY_MAX_SIZE);
#else
	return GRO_LEGACY_MAX_SIZE;
#endif
}
#endif

/*
 * On older kernels the counters of struct pcpu_sw_netstats are plain u64s. u64_stats_t has the
 * same layout, so a cast lets the u64_stats helpers update them.
 */
#ifndef HAVE_SW_NETSTATS_U64_STATS
#define u64_stats_add(counter, value) u64_stats_add((u64_stats_t *)(counter), value)
#define u64_stats_inc(counter) u64_stats_inc((u64_stats_t *)(counter))
#endif

static inline bool compat_netif_has_xps(const struct net_device *dev)
{
#if !defined(CONFIG_XPS)
	return false;
#elif defined(HAVE_XPS_MAPS)
	return rcu_access_pointer(dev->xps_maps[XPS_CPUS]) ||
	       rcu_access_pointer(dev->xps_maps[XPS_RXQS]);
#else
	return rcu_access_pointer(dev->xps_cpus_map) || rcu_access_pointer(dev->xps_rxqs_map);
#endif
}

#endif
