/* SPDX-License-Identifier: GPL-2.0 */
/* What compat/lending_pool.h needs of the kernel. No allocation fails. */
#ifndef LENDING_KERNEL_H
#define LENDING_KERNEL_H

#include "list.h"

#define PAGE_SIZE		4096U
#define GFP_KERNEL		0
#define gfp_t			int
#define ENOMEM			12
#define ERR_PTR(...)		NULL
#define ERR_CAST(...)		NULL
#define IS_ERR(pointer)		(!(pointer))
#define READ_ONCE(value)	(value)
#define ALIGN(size, unit)	round_up_to(size, unit)
#define kmalloc(size, ...)	malloc(size)
#define kzalloc(size, ...)	calloc(1, size)
#define kfree			free

static inline u32 round_up_to(u32 size, u32 unit)
{
	return (size + unit - 1) / unit * unit;
}

static inline int dma_get_cache_alignment(void)
{
	return 64;
}

struct page {
	int references;
	int pieces;	/* the test's own count of those that it holds */
};

static u32 live_pages;

static inline int page_ref_count(const struct page *page)
{
	return page->references;
}

static inline void get_page(struct page *page)
{
	page->references++;
}

static inline void put_page(struct page *page)
{
	if (--page->references)
		return;
	live_pages--;
	free(page);
}

struct page_pool_params {
	unsigned int order;
};

struct page_pool {
	u32 lent;
};

static inline struct page_pool *page_pool_create(const struct page_pool_params *params)
{
	return calloc(1, sizeof(struct page_pool));
}

static inline void page_pool_destroy(struct page_pool *pool)
{
	assert(!pool->lent);
	free(pool);
}

static inline struct page *page_pool_alloc_pages(struct page_pool *pool, gfp_t gfp)
{
	struct page *page = calloc(1, sizeof(*page));

	get_page(page);
	live_pages++;
	pool->lent++;
	return page;
}

static inline void page_pool_put_full_page(struct page_pool *pool, struct page *page, bool in_napi)
{
	pool->lent--;
	put_page(page);
}

static inline bool compat_page_pool_has_more(struct page_pool *pool, unsigned int keep)
{
	return false;
}

static inline void compat_page_pool_shrink(struct page_pool *pool, unsigned int keep,
					   unsigned int most)
{
}

#endif
