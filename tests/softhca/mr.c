// SPDX-License-Identifier: GPL-2.0
/*
 * Memory regions of user space. The engine finds one by its key each time, so
 * a region is dead once it has left the table.
 */
#include <linux/highmem.h>
#include <linux/mm.h>

#include "user.h"

#define SUPPORTED_ACCESS (IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_READ | \
			  IB_ACCESS_REMOTE_ATOMIC | IB_ACCESS_OPTIONAL)

struct shca_mr {
	struct ib_mr ibmr;
	struct ib_pd *pd;
	u64 iova;
	u64 length;
	u32 offset;		/* of the first byte, in pages[0] */
	int access;
	int nr_pages;
	struct page *pages[];
};

/* Kernel consumers have SHCA_LKEY, but the core offers them no device without this verb. */
struct ib_mr *shca_get_dma_mr(struct ib_pd *pd, int access)
{
	return ERR_PTR(-EOPNOTSUPP);
}

static void free_mr(struct shca_mr *mr)
{
	unpin_user_pages_dirty_lock(mr->pages, mr->nr_pages, ib_access_writable(mr->access));
	kvfree(mr);
}

static int pin(struct shca_mr *mr, u64 start, int nr_pages)
{
	unsigned int flags = FOLL_LONGTERM | (ib_access_writable(mr->access) ? FOLL_WRITE : 0);
	int pinned = pin_user_pages_fast(start & PAGE_MASK, nr_pages, flags, mr->pages);

	if (pinned < 0)
		return pinned;
	mr->nr_pages = pinned;
	return pinned == nr_pages ? 0 : -EFAULT;
}

struct ib_mr *shca_reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access,
			       SHCA_DMAH_PARAMETER struct ib_udata *udata)
{
	struct shca *hca = to_shca(pd->device);
	struct shca_mr *mr;
	int nr_pages, err;

	if (access & ~SUPPORTED_ACCESS)
		return ERR_PTR(-EOPNOTSUPP);
	if (!length || length > SHCA_MAX_MR_SIZE)
		return ERR_PTR(-EINVAL);

	nr_pages = PFN_UP(offset_in_page(start) + length);
	mr = kvzalloc(struct_size(mr, pages, nr_pages), GFP_KERNEL);
	if (!mr)
		return ERR_PTR(-ENOMEM);
	mr->pd = pd;
	mr->iova = iova;
	mr->length = length;
	mr->offset = offset_in_page(start);
	mr->access = access;

	err = pin(mr, start, nr_pages) ?:
	      xa_alloc_cyclic_irq(&hca->mrs, &mr->ibmr.lkey, mr, XA_LIMIT(1, SHCA_MAX_MRS),
				  &hca->next_mr, GFP_KERNEL);
	if (err < 0) {
		free_mr(mr);
		return ERR_PTR(err);
	}
	mr->ibmr.rkey = mr->ibmr.lkey;
	shca_inc(hca, SHCA_MRS);
	return &mr->ibmr;
}

int shca_dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata)
{
	struct shca *hca = to_shca(ibmr->device);
	unsigned long flags;

	flags = shca_lock();
	xa_erase(&hca->mrs, ibmr->lkey);
	shca_unlock(flags);

	free_mr(container_of(ibmr, struct shca_mr, ibmr));
	shca_dec(hca, SHCA_MRS);
	return 0;
}

/*
 * Copies to the region if @access is a kind of write, else from it. Returns
 * false, and copies nothing, unless the key gives @qp that access to all of it.
 */
bool shca_mr_copy(struct shca_qp *qp, const struct ib_sge *where, void *buf, int access)
{
	const struct shca_mr *mr = xa_load(&qp->hca->mrs, where->lkey);
	u32 left = where->length, part;
	u64 at;

	lockdep_assert_held(&shca_fabric_lock);

	if (!left)
		return true;
	if (!mr || mr->pd != qp->ibqp.pd || access & ~mr->access || left > mr->length ||
	    where->addr - mr->iova > mr->length - left)
		return false;

	at = mr->offset + where->addr - mr->iova;
	for (; left; at += part, buf += part, left -= part) {
		part = min_t(u32, left, PAGE_SIZE - offset_in_page(at));
		if (ib_access_writable(access))
			memcpy_to_page(mr->pages[PFN_DOWN(at)], offset_in_page(at), buf, part);
		else
			memcpy_from_page(buf, mr->pages[PFN_DOWN(at)], offset_in_page(at), part);
	}
	return true;
}
