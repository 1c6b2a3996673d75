// SPDX-License-Identifier: GPL-2.0
/*
 * User verbs, in the ABI of rdma-core's rxe provider: the process maps a ring
 * for each queue, and rings the doorbell with an empty post.
 *
 * The engine copies requests from such a ring into the work queue that a kernel
 * consumer would have posted to, so the transports see no difference, and
 * nothing that they have checked can change. The two have the same number of
 * slots, and an entry has the same place in both.
 */
#include <linux/vmalloc.h>
#include <rdma/uverbs_ioctl.h>

#include "compat/rxe.h"
#include "user.h"

#define RXE_ABI_VERSION 2

struct shca_context {
	struct ib_ucontext ibcontext;
};

/* Its queue holds a reference, as does mmap() while it runs. A mapping holds the pages. */
struct shca_user_ring {
	struct rdma_user_mmap_entry entry;
	struct rxe_queue_buf *buf;
	u32 mask;
	u32 slot_shift;
};

static struct shca_user_ring *to_ring(struct rdma_user_mmap_entry *entry)
{
	return container_of(entry, struct shca_user_ring, entry);
}

static void *ring_slot(const struct shca_user_ring *ring, u32 index)
{
	return ring->buf->data + ((size_t)(index & ring->mask) << ring->slot_shift);
}

static void free_ring(struct rdma_user_mmap_entry *entry)
{
	vfree(to_ring(entry)->buf);
	kfree(to_ring(entry));
}

static int share_ring(struct shca_user_ring **owner, u32 mask, size_t slot_size,
		      struct ib_udata *udata, struct mminfo *info)
{
	struct shca_context *context = rdma_udata_to_drv_context(udata, struct shca_context,
								 ibcontext);
	u32 slot_shift = order_base_2(slot_size);
	struct shca_user_ring *ring;
	size_t size;
	int err;

	ring = kzalloc(sizeof(*ring), GFP_KERNEL);
	if (!ring)
		return -ENOMEM;
	size = PAGE_ALIGN(struct_size(ring->buf, data, (size_t)(mask + 1) << slot_shift));
	ring->buf = vmalloc_user(size);
	err = ring->buf ? rdma_user_mmap_entry_insert(&context->ibcontext, &ring->entry, size) :
			  -ENOMEM;
	if (err) {
		free_ring(&ring->entry);
		return err;
	}

	ring->mask = mask;
	ring->slot_shift = slot_shift;
	ring->buf->index_mask = mask;
	ring->buf->log2_elem_size = slot_shift;
	info->offset = rdma_user_mmap_get_offset(&ring->entry);
	info->size = size;
	*owner = ring;
	return 0;
}

/* Ends a queue's hold on its ring, which may be NULL. */
void shca_user_ring_put(struct shca_user_ring *ring)
{
	if (ring)
		rdma_user_mmap_entry_remove(&ring->entry);
}

static int map_ring(struct ib_ucontext *context, struct vm_area_struct *vma)
{
	struct rdma_user_mmap_entry *entry = rdma_user_mmap_entry_get(context, vma);
	int err;

	if (!entry)
		return -EINVAL;
	err = remap_vmalloc_range(vma, to_ring(entry)->buf, 0);
	rdma_user_mmap_entry_put(entry);
	return err;
}

static int reply(struct ib_udata *udata, void *response, size_t size)
{
	return udata->outlen < size ? -EINVAL : ib_copy_to_udata(udata, response, size);
}

/* If one of the next three fails, freeing the queue puts what it has shared. */
int shca_user_share_cq(struct shca_cq *cq, struct ib_udata *udata)
{
	struct rxe_create_cq_resp response = {};

	return share_ring(&cq->user, cq->mask, sizeof(struct ib_uverbs_wc), udata, &response.mi) ?:
	       reply(udata, &response, sizeof(response));
}

static int share_recvs(struct shca_wq *rq, struct ib_udata *udata, struct mminfo *info)
{
	return share_ring(&rq->user, rq->mask,
			  sizeof(struct rxe_recv_wqe) + rq->max_sge * sizeof(struct rxe_sge),
			  udata, info);
}

int shca_user_share_srq(struct shca_srq *srq, struct ib_udata *udata)
{
	struct rxe_create_srq_resp response = {};

	return share_recvs(&srq->rq, udata, &response.mi) ?:
	       reply(udata, &response, sizeof(response));
}

int shca_user_share_qp(struct shca_qp *qp, struct ib_udata *udata)
{
	size_t data = max_t(size_t, qp->sq.max_sge * sizeof(struct rxe_sge), qp->max_inline);
	struct rxe_create_qp_resp response = {};

	/* The engine looks for the regions of receives in the QP's domain. */
	if (qp->ibqp.srq && qp->ibqp.srq->pd != qp->ibqp.pd)
		return -EOPNOTSUPP;
	return share_ring(&qp->sq.user, qp->sq.mask, sizeof(struct rxe_send_wqe) + data, udata,
			  &response.sq_mi) ?:
	       (qp->ibqp.srq ? 0 : share_recvs(&qp->rq, udata, &response.rq_mi)) ?:
	       reply(udata, &response, sizeof(response));
}

static bool has_news(const struct shca_wq *wq)
{
	u32 producer;

	lockdep_assert_held(&shca_fabric_lock);

	if (!wq->user)
		return false;
	/* Pairs with the release that ends a post in user space. */
	producer = smp_load_acquire(&wq->user->buf->producer_index);
	return (producer ^ wq->head) & wq->mask && wq->head - wq->tail < wq->mask;
}

/* Returns how many there are. The library lets no more through than were granted. */
static u32 fetch_sges(struct ib_sge *sge, const struct rxe_dma_info *from, u32 max_sge)
{
	u32 i, num_sge = min(READ_ONCE(from->num_sge), max_sge);

	for (i = 0; i < num_sge; i++)
		sge[i] = (struct ib_sge){
			.addr = from->sge[i].addr,
			.length = from->sge[i].length,
			.lkey = from->sge[i].lkey,
		};
	return num_sge;
}

static void fetch_send(struct shca_qp *qp, struct shca_send_wqe *wqe,
		       const struct rxe_send_wqe *from)
{
	*wqe = (struct shca_send_wqe){
		.wr_id = from->wr.wr_id,
		.opcode = from->wr.opcode,
		.flags = from->wr.send_flags,
		.imm = from->wr.ex.imm_data,
	};
	if (shca_qp_is_datagram(qp)) {
		wqe->ah_id = shca_rxe_ah_num(&from->wr);
		wqe->dest_qpn = from->wr.wr.ud.remote_qpn;
		wqe->qkey = from->wr.wr.ud.remote_qkey;
	} else {
		wqe->remote_addr = from->wr.wr.rdma.remote_addr;
		wqe->rkey = from->wr.wr.rdma.rkey;
	}

	if (wqe->opcode == IB_WR_RDMA_READ)
		wqe->flags &= ~IB_SEND_INLINE;
	if (wqe->flags & IB_SEND_INLINE) {
		wqe->len = min(READ_ONCE(from->dma.length), qp->max_inline);
		memcpy(wqe->sge, from->dma.inline_data, wqe->len);
	} else {
		wqe->num_sge = fetch_sges(wqe->sge, &from->dma, qp->sq.max_sge);
	}
}

void shca_user_fetch_recvs(struct shca_wq *rq)
{
	const struct rxe_recv_wqe *from;
	struct shca_recv_wqe *wqe;

	for (; has_news(rq); rq->head++) {
		from = ring_slot(rq->user, rq->head);
		wqe = shca_wq_slot(rq, rq->head);
		wqe->wr_id = from->wr_id;
		wqe->num_sge = fetch_sges(wqe->sge, &from->dma, rq->max_sge);
	}
}

/* Takes in all that has been posted to the QP, if it is a process's. */
void shca_user_fetch(struct shca_qp *qp)
{
	struct shca_wq *sq = &qp->sq;

	for (; has_news(sq); sq->head++)
		fetch_send(qp, shca_wq_slot(sq, sq->head), ring_slot(sq->user, sq->head));
	shca_user_fetch_recvs(&qp->rq);
}

void shca_user_free_slots(struct shca_wq *wq)
{
	/* Pairs with the acquire in user space's test for a full ring. */
	smp_store_release(&wq->user->buf->consumer_index, wq->tail & wq->mask);
}

/* Returns false if the CQ is full. */
bool shca_user_complete(struct shca_cq *cq, const struct ib_wc *wc)
{
	struct rxe_queue_buf *buf = cq->user->buf;
	/* Pairs with the release that ends a poll in user space. */
	u32 consumer = smp_load_acquire(&buf->consumer_index);
	struct ib_uverbs_wc *to;

	if (((cq->head - consumer) & cq->mask) >= cq->ibcq.cqe)
		return false;

	to = ring_slot(cq->user, cq->head);
	*to = (struct ib_uverbs_wc){
		.wr_id = wc->wr_id,
		.status = wc->status,
		.opcode = wc->opcode,
		.vendor_err = wc->vendor_err,
		.byte_len = wc->byte_len,
		.ex.imm_data = wc->ex.imm_data,
		.qp_num = wc->qp->qp_num,
		.src_qp = wc->src_qp,
		.wc_flags = wc->wc_flags & (IB_WC_GRH | IB_WC_WITH_IMM),
		.pkey_index = wc->pkey_index,
		.slid = wc->slid,
		.sl = wc->sl,
		.dlid_path_bits = wc->dlid_path_bits,
	};
	/* The kernel's side of the CQ stays empty. */
	cq->tail = ++cq->head;
	/* Pairs with the acquire that begins a poll in user space. */
	smp_store_release(&buf->producer_index, cq->head & cq->mask);
	return true;
}

static int create_user_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *init,
			  struct ib_udata *udata)
{
	struct rxe_create_ah_resp response = {};
	int err;

	err = shca_create_ah(ibah, init, udata);
	if (err || !udata)
		return err;
	response.ah_num = to_shca_ah(ibah)->id;
	err = reply(udata, &response, sizeof(response));
	if (err)
		shca_destroy_ah(ibah, 0);
	return err;
}

/* A context holds nothing of its own, so the core can take it from a process at any time. */
static int open_context(struct ib_ucontext *context, struct ib_udata *udata)
{
	return 0;
}

static void close_context(struct ib_ucontext *context)
{
}

static const struct ib_device_ops user_ops = {
	.driver_id = RDMA_DRIVER_RXE,
	.uverbs_abi_ver = RXE_ABI_VERSION,

	.alloc_ucontext = open_context,
	.dealloc_ucontext = close_context,
	.disassociate_ucontext = close_context,
	.mmap = map_ring,
	.mmap_free = free_ring,

	INIT_RDMA_OBJ_SIZE(ib_ucontext, shca_context, ibcontext),
};

/* The HCA is not yet registered. */
void shca_user_enable(struct shca *hca)
{
	hca->ibdev.uverbs_cmd_mask |= BIT_ULL(IB_USER_VERBS_CMD_POST_SEND) |
				      BIT_ULL(IB_USER_VERBS_CMD_REQ_NOTIFY_CQ);
	ib_set_device_ops(&hca->ibdev, &user_ops);
	shca_offer_user_verbs(&hca->ibdev, create_user_ah);
}
