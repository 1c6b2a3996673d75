/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Before Linux 5.15 a page pool hands out no fragments, and an skb cannot give a page
 * back to it. Some later kernels cannot do so safely. This wraps such a pool, and takes
 * over the names of its type and functions.
 *
 * The wrapper only lends pages. It keeps a reference to each, and every piece that it
 * hands out is one more, which the stack drops as it would for any page. A page with just
 * our reference left is free again, and has kept its DMA mapping.
 */
#ifndef IPOIB_COMPAT_LENDING_POOL_H
#define IPOIB_COMPAT_LENDING_POOL_H

#include <linux/slab.h>

/*
 * How many of the oldest loans each allocation examines. It ends every one of them whose page
 * is free. One pass through the list thus takes a quarter as many allocations as the list has
 * loans, and each adds one loan. That bounds the list at 4/3 of the pages in use.
 *
 * If an allocation stopped at the first free page, the list would not shrink. It would still
 * grow at each run of pages that an idle receive ring holds, so free pages would pile up.
 */
#define LENDING_POOL_TRIES 4

struct page_loan {
	struct list_head node;
	struct page *page;
};

/**
 * struct lending_pool - a page pool whose pages can go into skbs
 * @p: the parameters
 * @source: the kernel's pool, which allocates, maps and syncs
 * @loans: the pages that may be in use, the oldest first
 * @nr_loans: how many those are
 * @frag_page: the page that fragments are being cut from, or NULL; it counts as in use
 * @frag_offset: where its next fragment starts
 */
struct lending_pool {
	struct page_pool_params p;
	struct page_pool *source;
	struct list_head loans;
	unsigned int nr_loans;
	struct page *frag_page;
	unsigned int frag_offset;
};

static inline struct lending_pool *lending_pool_create(const struct page_pool_params *params)
{
	struct lending_pool *pool = kzalloc(sizeof(*pool), GFP_KERNEL);
	struct page_pool *source = pool ? page_pool_create(params) : ERR_PTR(-ENOMEM);

	if (IS_ERR(source)) {
		kfree(pool);
		return ERR_CAST(source);
	}
	pool->p = *params;
	pool->source = source;
	INIT_LIST_HEAD(&pool->loans);
	return pool;
}

/* If the page is still in use, the source unmaps it and leaves it to its other users. */
static inline void lending_pool_end_loan(struct lending_pool *pool, struct page_loan *loan,
					 bool in_napi)
{
	page_pool_put_full_page(pool->source, loan->page, in_napi);
	list_del(&loan->node);
	pool->nr_loans--;
}

static inline void lending_pool_destroy(struct lending_pool *pool)
{
	if (!pool)
		return;
	while (pool->nr_loans) {
		struct page_loan *loan = list_first_entry(&pool->loans, struct page_loan, node);

		lending_pool_end_loan(pool, loan, false);
		kfree(loan);
	}
	page_pool_destroy(pool->source);
	kfree(pool);
}

/* Ends the oldest loan and returns it, if its page is free. If not, it becomes the newest. */
static inline struct page_loan *lending_pool_reclaim(struct lending_pool *pool)
{
	struct page_loan *loan = list_first_entry(&pool->loans, struct page_loan, node);

	if (page_ref_count(loan->page) > 1 || loan->page == pool->frag_page) {
		list_move_tail(&loan->node, &pool->loans);
		return NULL;
	}
	lending_pool_end_loan(pool, loan, true);
	return loan;
}

static inline struct page *lending_pool_alloc_pages(struct lending_pool *pool, gfp_t gfp)
{
	unsigned int tries = min_t(unsigned int, pool->nr_loans, LENDING_POOL_TRIES);
	struct page_loan *loan = NULL;

	while (tries--) {
		struct page_loan *ended = lending_pool_reclaim(pool);

		if (loan)
			kfree(ended);
		else
			loan = ended;
	}
	if (!loan)
		loan = kmalloc(sizeof(*loan), gfp);
	if (!loan)
		return NULL;

	loan->page = page_pool_alloc_pages(pool->source, gfp);
	if (!loan->page) {
		kfree(loan);
		return NULL;
	}
#ifdef HAVE_SKB_PP_RECYCLE
	/*
	 * In the first kernels with skb->pp_recycle, GRO may merge this page into another
	 * driver's skb that has the flag set. Freeing that skb would give the page back to
	 * pool->source while it is on loan. Without the signature, it is freed as a plain page.
	 */
	loan->page->pp_magic &= ~PP_SIGNATURE;
#endif
	list_add_tail(&loan->node, &pool->loans);
	pool->nr_loans++;
	get_page(loan->page);
	return loan->page;
}

static inline struct page *lending_pool_alloc_frag(struct lending_pool *pool, unsigned int *offset,
						   unsigned int size, gfp_t gfp)
{
	size = ALIGN(size, dma_get_cache_alignment());
	if (pool->frag_page && pool->frag_offset + size <= PAGE_SIZE << pool->p.order) {
		get_page(pool->frag_page);
	} else {
		pool->frag_page = lending_pool_alloc_pages(pool, gfp);
		pool->frag_offset = 0;
	}
	*offset = pool->frag_offset;
	pool->frag_offset += size;
	return pool->frag_page;
}

/*
 * Ends loans whose pages are free, and then frees up to @most of the source's unused pages. One
 * call examines only the oldest loans, but it moves those in use to the end of the list, so
 * repeated calls reach them all.
 */
static inline void lending_pool_shrink(struct lending_pool *pool, unsigned int keep,
				       unsigned int most)
{
	unsigned int tries = min(pool->nr_loans, most * LENDING_POOL_TRIES);

	while (tries--)
		kfree(lending_pool_reclaim(pool));
	compat_page_pool_shrink(pool->source, keep, most);
}

/*
 * Whether lending_pool_shrink() may find pages to free. Only the pool's consumer, NAPI, may
 * walk the loans to see which pages are free, so other callers must assume that any loan is.
 */
static inline bool lending_pool_has_more(struct lending_pool *pool, unsigned int keep)
{
	return READ_ONCE(pool->nr_loans) || compat_page_pool_has_more(pool->source, keep);
}

#define page_pool			lending_pool
#define page_pool_create		lending_pool_create
#define page_pool_destroy		lending_pool_destroy
#define page_pool_alloc_pages		lending_pool_alloc_pages
#define page_pool_alloc_frag		lending_pool_alloc_frag
#define compat_page_pool_has_more	lending_pool_has_more
#define compat_page_pool_shrink		lending_pool_shrink
#define compat_page_pool_inflight(pool)	compat_page_pool_inflight((pool)->source)
#define page_pool_dev_alloc_frag(pool, offset, size) \
	lending_pool_alloc_frag(pool, offset, size, GFP_ATOMIC | __GFP_NOWARN)
#define page_pool_put_full_page(pool, page, ...) ((void)(pool), put_page(page))
#define skb_mark_for_recycle(skb)	((void)(skb))

#endif
