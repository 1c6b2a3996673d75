/* SPDX-License-Identifier: GPL-2.0 */
/* What older kernels lack, under its upstream name where it has one. */
#ifndef IPOIB_COMPAT_H
#define IPOIB_COMPAT_H

#include <linux/netdevice.h>
#include <linux/timer.h>
#include <linux/version.h>

#include <compat/config.h>

#if LINUX_VERSION_MAJOR * 100 + LINUX_VERSION_PATCHLEVEL < 601
#error "ib_ipoib needs Linux 6.1 or later"
#endif
#if !IS_ENABLED(CONFIG_INFINIBAND) || !IS_ENABLED(CONFIG_PAGE_POOL)
#error "ib_ipoib needs a kernel with CONFIG_INFINIBAND and CONFIG_PAGE_POOL"
#endif

#ifdef HAVE_NET_GSO_H
#include <net/gso.h>
#endif

#ifdef HAVE_PAGE_POOL_HELPERS_H
#include <net/page_pool/helpers.h>
#else
#include <net/page_pool.h>
#endif

/* Before 6.7 a pool that hands out fragments wants a count on whole pages too. */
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

static inline void compat_page_pool_set_napi(struct page_pool_params *params,
					     struct napi_struct *napi)
{
#ifdef HAVE_PAGE_POOL_NETDEV
	params->netdev = napi->dev;
	params->napi = napi;
#endif
}

/* Whether GRO has packets that the stack has not seen yet. */
static inline bool compat_gro_pending(const struct napi_struct *napi)
{
	return napi->gro_bitmask || napi->rx_count;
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

#ifndef timer_container_of
#define timer_container_of from_timer
#endif

#endif
