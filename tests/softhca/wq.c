// SPDX-License-Identifier: GPL-2.0
/* Work queue rings and scatter lists. */
#include "user.h"

/* The caller initialises the lock, so that each kind of queue has its own lockdep class. */
int shca_wq_init(struct shca_wq *wq, u32 depth, u32 max_sge, size_t stride, bool user)
{
	wq->depth = depth;
	wq->max_sge = max_sge;
	wq->stride = ALIGN(stride, sizeof(u64));
	/* The ring of a process keeps one slot empty. */
	wq->mask = roundup_pow_of_two((depth + user) ?: 1) - 1;
	wq->slots = kvmalloc_array(wq->mask + 1, wq->stride, GFP_KERNEL);
	return wq->slots ? 0 : -ENOMEM;
}

int shca_wq_init_recv(struct shca_wq *wq, u32 depth, u32 max_sge, bool user)
{
	return shca_wq_init(wq, depth, max_sge,
			    sizeof(struct shca_recv_wqe) + max_sge * sizeof(struct ib_sge), user);
}

void shca_wq_free(struct shca_wq *wq)
{
	shca_user_ring_put(wq->user);
	kvfree(wq->slots);
}

/* Forgets all that is posted. */
void shca_wq_reset(struct shca_wq *wq)
{
	wq->tail = shca_wq_head(wq);
	wq->unreported = 0;
	atomic_set(&wq->freed, wq->tail);
	if (wq->user)
		shca_user_free_slots(wq);
}

u64 shca_sge_bytes(const struct ib_sge *sge, u32 num_sge)
{
	u64 bytes = 0;

	while (num_sge--)
		bytes += sge++->length;
	return bytes;
}

u64 shca_wq_posted_bytes(const struct shca_wq *wq)
{
	u32 index, head = shca_wq_head(wq);
	const struct shca_recv_wqe *wqe;
	u64 bytes = 0;

	for (index = wq->tail; index != head; index++) {
		wqe = shca_wq_slot(wq, index);
		bytes += shca_sge_bytes(wqe->sge, wqe->num_sge);
	}
	return bytes;
}

enum ib_wc_status shca_sge_check(struct shca *hca, const struct ib_sge *sge, u32 num_sge)
{
	for (; num_sge--; sge++) {
		if (!sge->length) {
			shca_violation(hca, "zero-length SGE");
			return IB_WC_LOC_LEN_ERR;
		}
		if (sge->lkey != SHCA_LKEY) {
			shca_violation(hca, "wrong lkey %#x", sge->lkey);
			return IB_WC_LOC_PROT_ERR;
		}
	}
	return IB_WC_SUCCESS;
}
