/* SPDX-License-Identifier: GPL-2.0 */
/* Supplies what older kernels lack, under its upstream name where it has one. */
#ifndef IPOIB_COMPAT_H
#define IPOIB_COMPAT_H

#include <linux/dim.h>
#include <linux/ethtool.h>
#include <linux/if_vlan.h>
#include <linux/netdevice.h>
#include <linux/timer.h>
#include <net/tcp.h>

#include <compat/config.h>

#ifdef HAVE_NET_GSO_H
#include <net/gso.h>
#endif

#ifdef HAVE_NETDEV_LOCK_H
#include <net/netdev_lock.h>
#endif

#ifdef HAVE_PAGE_POOL_HELPERS_H
#include <net/page_pool/helpers.h>
#else
#include <net/page_pool.h>
#endif

/*
 * Before Linux 6.7, a pool that hands out fragments needs a fragment count on whole
 * pages too.
 */
#ifdef PP_FLAG_PAGE_FRAG
static inline struct page *compat_page_pool_alloc_pages(struct page_pool *pool, gfp_t gfp)
{
	struct page *page = page_pool_alloc_pages(pool, gfp);

	if (page)
		page_pool_fragment_page(page, 1);
	return page;
}

#define page_pool_alloc_pages compat_page_pool_alloc_pages
#else
#define PP_FLAG_PAGE_FRAG 0
#endif

#ifndef HAVE_PAGE_POOL_REF_PAGE
#define page_pool_ref_page(page) atomic_long_inc(&(page)->pp_frag_count)
#endif

static inline void compat_page_pool_set_napi(struct page_pool_params *params,
					     struct napi_struct *napi)
{
#ifdef HAVE_PAGE_POOL_NETDEV
	params->netdev = napi->dev;
	params->napi = napi;
#endif
}

/* Returns how many pages a pool has allocated and not yet freed. No kernel exports this. */
static inline u32 compat_page_pool_inflight(const struct page_pool *pool)
{
	s32 pages = READ_ONCE(pool->pages_state_hold_cnt) -
		    atomic_read(&pool->pages_state_release_cnt);

	return max(pages, 0);
}

/*
 * Whether a pool has free pages beyond @keep in its cache. No kernel exports this
 * either. Only the pool's consumer may ask.
 */
static inline bool compat_page_pool_has_more(struct page_pool *pool, unsigned int keep)
{
	return pool->alloc.count > keep || !__ptr_ring_empty(&pool->ring);
}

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

#ifdef HAVE_SA_UNSIGNED_PATH_COUNT
#define compat_sa_path_count unsigned int
#else
#define compat_sa_path_count int
#endif

#ifdef HAVE_GENL_INFO_DUMP
#define compat_genl_dump_attrs(cb) (genl_info_dump(cb)->attrs)
#else
#define compat_genl_dump_attrs(cb) (genl_dumpit_info(cb)->attrs)
#endif

#ifdef HAVE_NEWLINK_PARAMS
#define COMPAT_NEWLINK(...)
#define compat_newlink(name) name
#else
struct rtnl_newlink_params {
	struct net *link_net;
	struct nlattr **tb;
	struct nlattr **data;
};

#define rtnl_newlink_link_net(params) ((params)->link_net)

/* Defines compat_newlink(name), a wrapper that takes the arguments of the older ->newlink(). */
#define COMPAT_NEWLINK(name)								\
static int name##_compat(struct net *net, struct net_device *dev, struct nlattr *tb[],	\
			 struct nlattr *data[], struct netlink_ext_ack *extack)		\
{											\
	return name(dev, &(struct rtnl_newlink_params){ net, tb, data }, extack);	\
}

#define compat_newlink(name) name##_compat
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

#ifndef HAVE_NETIF_GET_FLAGS
#define netif_get_flags dev_get_flags
#endif

/* Before Linux 6.15, RTNL alone does what the instance lock does. */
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

static inline void compat_add_op_needs_rtnl(struct ethtool_ops *to, const struct ethtool_ops *from)
{
#ifdef HAVE_OP_NEEDS_RTNL
	to->op_needs_rtnl |= from->op_needs_rtnl;
#endif
}

static inline void compat_copy_hwtstamp_ops(struct net_device_ops *to,
					    const struct net_device_ops *from)
{
#ifdef HAVE_NDO_HWTSTAMP
	to->ndo_hwtstamp_get = from->ndo_hwtstamp_get;
	to->ndo_hwtstamp_set = from->ndo_hwtstamp_set;
#endif
}

#ifndef HAVE_NETDEV_XMIT_SET_MORE
static inline void netdev_xmit_set_more(bool more)
{
	__this_cpu_write(softnet_data.xmit.more, more);
}
#endif

#ifdef HAVE_HOPOPT_JUMBO
/*
 * These kernels put a hop-by-hop option into a BIG TCP packet, which must not go on the
 * wire. Linux 6.1's segmentation takes it out as if the link header were Ethernet's, and
 * so damages our packets. This is the only call that a driver gets before that.
 */
static inline netdev_features_t compat_features_check(struct sk_buff *skb, struct net_device *dev,
						      netdev_features_t features)
{
	const unsigned int option_len = sizeof(struct hop_jumbo_hdr);
	int next_header = ipv6_has_hopopt_jumbo(skb);

	if (unlikely(next_header) && !skb_cow_head(skb, 0)) {
		memmove(skb->data + option_len, skb->data,
			skb_network_offset(skb) + sizeof(struct ipv6hdr));
		__skb_pull(skb, option_len);
		skb_reset_mac_header(skb);
		skb->network_header += option_len;
		ipv6_hdr(skb)->nexthdr = next_header;
	}
	return vlan_features_check(skb, features);
}
#else
#define compat_features_check NULL
#endif

#ifndef HAVE_NETIF_GET_GRO_MAX_SIZE
static inline unsigned int netif_get_gro_max_size(const struct net_device *dev,
						  const struct sk_buff *skb)
{
	if (skb->protocol == htons(ETH_P_IPV6))
		return READ_ONCE(dev->gro_max_size);
#ifdef HAVE_GRO_IPV4_MAX_SIZE
	return READ_ONCE(dev->gro_ipv4_max_size);
#else
	return GRO_LEGACY_MAX_SIZE;
#endif
}
#endif

#ifndef HAVE_NET_DIM_SAMPLE_POINTER
#define net_dim(dim, sample) net_dim(dim, *(sample))
#endif

#ifndef TCPOPT_AO
#define TCPOPT_AO 29
#endif

#ifndef timer_container_of
#define timer_container_of from_timer
#endif

#endif
