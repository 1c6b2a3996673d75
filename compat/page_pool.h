/* SPDX-License-Identifier: GPL-2.0 */
/* Page pools on older kernels, and what no kernel exports of them. */
#ifndef IPOIB_COMPAT_PAGE_POOL_H
#define IPOIB_COMPAT_PAGE_POOL_H

#include <linux/version.h>
#include <net/page_pool/helpers.h>

/*
 * The first kernels with page pool fragments miscount them when TCP merges a cloned packet, and
 * then reuse a page that is still being read (fixed upstream by 1effe8ca4e34 and 0646dc31ca88).
 * The fixes changed no header, so no probe can find them. We take a kernel as fixed if its
 * version is new enough, or if it has page_pool_ref_page(), which came with a later rewrite of
 * that merge. All other kernels get the lending pool, whose pages the stack frees as plain
 * pages and never recycles.
 */
#define COMPAT_SERIES		(LINUX_VERSION_MAJOR * 100 + LINUX_VERSION_PATCHLEVEL)

#if !defined(HAVE_PAGE_POOL_FRAGMENTS) || \
	!(defined(HAVE_PAGE_POOL_REF_PAGE) || COMPAT_SERIES >= 603 || \
	  (COMPAT_SERIES == 601 && LINUX_VERSION_SUBLEVEL >= 25) || \
	  (COMPAT_SERIES == 515 && LINUX_VERSION_SUBLEVEL >= 108))
#define COMPAT_LENDING_POOL
#endif

static inline void compat_page_pool_set_napi(struct page_pool_params *params,
					     struct napi_struct *napi)
{
#ifdef HAVE_PAGE_POOL_NETDEV
	params->netdev = napi->dev;
#endif
#ifdef HAVE_PAGE_POOL_NAPI
	params->napi = napi;
#endif
}

/* Returns how many pages a pool has allocated and not yet freed. */
static inline u32 compat_page_pool_inflight(const struct page_pool *pool)
{
	s32 pages = READ_ONCE(pool->pages_state_hold_cnt) -
		    atomic_read(&pool->pages_state_release_cnt);

	return max(pages, 0);
}

/*
 * Before Linux 6.7, a pool that hands out fragments needs a fragment count on whole
 * pages too. The lending pool cuts its own fragments.
 */
#if defined(PP_FLAG_PAGE_FRAG) && !defined(COMPAT_LENDING_POOL)
#ifndef HAVE_PAGE_POOL_FRAGMENT_PAGE
#define page_pool_fragment_page page_pool_set_frag_count
#endif

static inline struct page *compat_page_pool_alloc_pages(struct page_pool *pool, gfp_t gfp)
{
	struct page *page = page_pool_alloc_pages(pool, gfp);

	if (page)
		page_pool_fragment_page(page, 1);
	return page;
}

#define page_pool_alloc_pages compat_page_pool_alloc_pages
#else
#undef PP_FLAG_PAGE_FRAG
#define PP_FLAG_PAGE_FRAG 0
#endif

/* Whether a pool has more than @keep unused pages. Anyone may ask. */
static inline bool compat_page_pool_has_more(struct page_pool *pool, unsigned int keep)
{
	return READ_ONCE(pool->alloc.count) > keep || !__ptr_ring_empty(&pool->ring);
}

/* Frees up to @most unused pages, until at most @keep are left. Only the pool's consumer may. */
static inline void compat_page_pool_shrink(struct page_pool *pool, unsigned int keep,
					   unsigned int most)
{
	struct page *page;

	while (most-- && compat_page_pool_has_more(pool, keep)) {
		page = page_pool_alloc_pages(pool, GFP_NOWAIT | __GFP_NOWARN);
		if (!page)
			return;
		/*
		 * A pool does not recycle a page that has another reference, but unmaps and
		 * releases it. So hold a reference while we return the page, and then free the
		 * page by dropping that reference.
		 */
		get_page(page);
		page_pool_put_full_page(pool, page, false);
		put_page(page);
	}
}

#ifdef COMPAT_LENDING_POOL
#include "compat/lending_pool.h"
#endif

#endif
