// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps receive buffers posted.
 *
 * Most hosts of a cluster hear little from most others, so a queue starts with a few
 * buffers. But each time it runs empty the sender stops for a while. So it grows in large
 * steps, so that a burst finds it empty only once, and shrinks over minutes. Posted
 * buffers cannot be taken back, so it shrinks only as messages use them.
 */

#include "common/limit.h"
#include "common/stats.h"
#include "queue/qp.h"
#include "queue/rx.h"
#include "queue/srq.h"

#define IPOIB_CHAIN_LEN		16

/* A queue grows to IPOIB_CHAIN_DEPTH if it gets this many messages within this time. */
#define IPOIB_BUSY_MESSAGES	256
#define IPOIB_BUSY_TIME		(HZ / 4)

#define IPOIB_GROWTH		8
#define IPOIB_REVIEW_TIME	(60 * HZ)

#define IPOIB_FILL_TIMEOUT	(2 * HZ)

/*
 * Charges @rq->budget so that @buffers buffers are paid for, counting those already paid.
 * Returns false, and charges nothing, if that would leave less than @reserve bytes free.
 */
bool ipoib_recvq_charge(struct ipoib_recvq *rq, u32 buffers, long reserve)
{
	if (buffers <= rq->paid)
		return true;
	if (!ipoib_budget_charge(rq->budget, (long)(buffers - rq->paid) * rq->buffer_size,
				 reserve)) {
		if (!rq->budget->optional)
			ipoib_limit_reached(rq->ch->priv, IPOIB_LIMIT_RECEIVE_MEMORY);
		return false;
	}
	WRITE_ONCE(rq->paid, buffers);
	return true;
}

/* Refunds @rq->budget so that at most @buffers buffers remain charged to it. */
static void ipoib_recvq_refund(struct ipoib_recvq *rq, u32 buffers)
{
	if (buffers >= rq->paid)
		return;
	ipoib_budget_refund(rq->budget, (long)(rq->paid - buffers) * rq->buffer_size);
	WRITE_ONCE(rq->paid, buffers);
}

static void ipoib_recvq_set_target(struct ipoib_recvq *rq, u32 target)
{
	rq->target = target;
	rq->batch = 1;
	if (target >= rq->spares + IPOIB_CHAIN_DEPTH && rq->depth >= IPOIB_CHAIN_DEPTH)
		rq->batch = IPOIB_CHAIN_LEN;
}

/*
 * Returns the highest target that @rq may have. The optional budget, which serves automatic
 * connections, is so small that two queues of full size would use it up. So the queues that
 * have grown get equal parts of it.
 */
static u32 ipoib_recvq_most(const struct ipoib_recvq *rq)
{
	const struct ipoib_budget *budget = rq->budget;
	long part;

	if (!budget->optional || !READ_ONCE(rq->has_grown))
		return rq->size;
	part = (budget->limit - ipoib_recvq_reserve(budget)) / max(atomic_read(&budget->grown), 1);
	return max_t(long, part / rq->buffer_size, rq->floor);
}

/*
 * Whether @rq has more buffers than its part of the budget, because other queues have come to
 * need theirs. Only messages can use those buffers up, so a quiet queue keeps them.
 */
bool ipoib_recvq_exceeds_part(const struct ipoib_recvq *rq)
{
	return READ_ONCE(rq->paid) > ipoib_recvq_most(rq);
}

/*
 * Raises @rq->target, the number of buffers to keep posted, to @wanted, or as far towards it as
 * ipoib_recvq_most() and the free part of @rq->budget allow.
 */
void ipoib_recvq_grow(struct ipoib_recvq *rq, u32 wanted)
{
	u32 old = rq->target, target;

	if (!rq->has_grown) {
		WRITE_ONCE(rq->has_grown, true);
		atomic_inc(&rq->budget->grown);
	}
	wanted = min(wanted, ipoib_recvq_most(rq));
	target = max(old, wanted);
	while (!ipoib_recvq_charge(rq, target, ipoib_recvq_reserve(rq->budget)))
		target = old + (target - old) / 2;
	ipoib_recvq_set_target(rq, target);
	/* A queue that is short of buffers posts each at once, without waiting for a chain. */
	if (target < wanted)
		rq->batch = 1;
}

/*
 * Records that @rq has received @count messages. Raises @rq->target if a burst uses more than
 * half of it or messages arrive at a high rate. Lowers it by up to half after each
 * IPOIB_REVIEW_TIME in which fewer buffers were needed, and also if it exceeds
 * ipoib_recvq_most(). A burst is all the messages that arrive before NAPI next finds its CQs
 * empty.
 */
static void ipoib_recvq_measure_load(struct ipoib_recvq *rq, u32 count)
{
	if (rq->pass != rq->ch->pass) {
		rq->pass = rq->ch->pass;
		rq->burst = 0;
	}
	rq->burst = min(rq->burst + count, rq->size);
	rq->needed = max(rq->needed, 4 * rq->burst);
	if (unlikely(2 * rq->burst > rq->target + 1))
		ipoib_recvq_grow(rq, min(IPOIB_GROWTH * rq->target, rq->depth));

	rq->recent += count;
	if (unlikely(rq->recent >= IPOIB_BUSY_MESSAGES)) {
		if (time_before(jiffies, rq->since + IPOIB_BUSY_TIME)) {
			rq->needed = max_t(u32, rq->needed, IPOIB_CHAIN_DEPTH);
			ipoib_recvq_grow(rq, min_t(u32, IPOIB_CHAIN_DEPTH, rq->depth));
		}
		if (rq->target > ipoib_recvq_most(rq))
			ipoib_recvq_set_target(rq, ipoib_recvq_most(rq));
		rq->recent = 0;
		rq->since = jiffies;
	}

	if (unlikely(jiffies - rq->reviewed_at > IPOIB_REVIEW_TIME)) {
		u32 target = max3(rq->target / 2, rq->needed, rq->floor + rq->spares);

		ipoib_recvq_set_target(rq, min(target, rq->target));
		rq->needed = 0;
		rq->reviewed_at = jiffies;
	}
	WRITE_ONCE(rq->last_used, jiffies);
}

/* Creates a buffer without any pieces. ipoib_buffer_make_whole() adds them. */
static struct ipoib_buffer *ipoib_buffer_create(struct ipoib_recvq *rq)
{
	struct ipoib_buffer *buffer;
	unsigned int i;

	buffer = kzalloc_node(sizeof(*buffer), GFP_ATOMIC | __GFP_NOWARN, rq->ch->node);
	if (!buffer)
		return NULL;

	for (i = 0; i < IPOIB_MAX_RECV_SGE; i++)
		buffer->sge[i].lkey = rq->ch->priv->port->pd->local_dma_lkey;
	buffer->missing = rq->buffer_size;
	buffer->wr.sg_list = buffer->sge + IPOIB_MAX_RECV_SGE;

	while (rq->buffers[rq->free_slot])
		rq->free_slot++;
	buffer->wr.wr_id = rq->tag | IPOIB_WR_RECV | FIELD_PREP(IPOIB_WR_SLOT, rq->free_slot);
	rq->buffers[rq->free_slot] = buffer;
	rq->allocated++;
	return buffer;
}

static bool ipoib_piece_alloc(struct ipoib_piece *piece, struct page_pool *pool, u32 length,
			      gfp_t gfp)
{
	u32 page_size = PAGE_SIZE << pool->p.order;

	if (length > page_size / 2) {
		piece->offset = 0;
		piece->truesize = page_size;
		piece->page = page_pool_alloc_pages(pool, gfp | __GFP_NOWARN);
	} else {
		/*
		 * A datagram's buffer can end in a piece of only a few bytes, which pins a
		 * whole page all the same. So no piece counts for less than half a small
		 * piece.
		 */
		piece->truesize = max_t(u32, length, IPOIB_SMALL_PIECE / 2);
		piece->page = page_pool_alloc_frag(pool, &piece->offset, SKB_DATA_ALIGN(length),
						   gfp | __GFP_NOWARN);
	}
	return piece->page;
}

static bool ipoib_piece_alloc_large(struct ipoib_piece *piece, struct ipoib_channel *ch)
{
	struct page_pool *pool = ch->large_pool ? ch->large_pool : ch->pool;

	/*
	 * A failed high-order allocation takes long, and memory that is too fragmented now
	 * will hardly be better at once. So after a failure, do not try again in the same
	 * jiffy.
	 */
	if (unlikely(jiffies - ch->large_failed_at < 1))
		return false;
	/* Small pieces can stand in for this one, so leave the emergency reserves alone. */
	if (ipoib_piece_alloc(piece, pool, IPOIB_LARGE_PIECE, GFP_NOWAIT | __GFP_NOMEMALLOC))
		return true;
	ch->large_failed_at = jiffies;
	return false;
}

/*
 * Allocates @piece to fill the end of the gap of @missing bytes at the front of a receive
 * buffer. Returns the piece's length, or 0 if there is no memory.
 *
 * If @missing is not a multiple of IPOIB_SMALL_PIECE, the piece holds the remainder. If it is a
 * multiple of IPOIB_LARGE_PIECE, we try for a large piece. Otherwise the piece is small.
 *
 * The gap is what the previous packet used up. So a 64 KiB buffer that was used up entirely gets
 * two large pieces. The gap that a short packet left gets small ones, which suit the next short
 * packet.
 */
static u32 ipoib_piece_choose(struct ipoib_piece *piece, struct ipoib_channel *ch, u32 missing)
{
	u32 length = missing % IPOIB_SMALL_PIECE;

	if (!length) {
		if (!(missing % IPOIB_LARGE_PIECE) && likely(ipoib_piece_alloc_large(piece, ch)))
			return IPOIB_LARGE_PIECE;
		length = IPOIB_SMALL_PIECE;
	}
	return ipoib_piece_alloc(piece, ch->pool, length, GFP_ATOMIC) ? length : 0;
}

/*
 * Allocates the pieces that @buffer lacks, from back to front. Returns false if memory runs
 * out, and a later call then continues where this one stopped.
 */
static bool ipoib_buffer_make_whole(struct ipoib_buffer *buffer, struct ipoib_channel *ch)
{
	struct ib_device *hca = ch->priv->port->hca;

	while (buffer->missing) {
		struct ipoib_piece *piece = ipoib_buffer_pieces(buffer) - 1;
		struct ib_sge *sge = buffer->wr.sg_list - 1;

		sge->length = ipoib_piece_choose(piece, ch, buffer->missing);
		if (unlikely(!sge->length))
			return false;

		/* The pool maps its pages, except for a software HCA, which has no DMA device. */
		if (ib_uses_virt_dma(hca))
			sge->addr = ib_dma_map_page(hca, piece->page, piece->offset, sge->length,
						    DMA_FROM_DEVICE);
		else
			sge->addr = page_pool_get_dma_addr(piece->page) + piece->offset;
		buffer->missing -= sge->length;
		buffer->wr.sg_list = sge;
		buffer->wr.num_sge++;
	}
	return true;
}

static void ipoib_buffer_destroy(struct ipoib_buffer *buffer, struct ipoib_channel *ch)
{
	struct ipoib_piece *piece = ipoib_buffer_pieces(buffer);
	int i;

	for (i = 0; i < buffer->wr.num_sge; i++, piece++) {
		struct page_pool *pool = PageCompound(piece->page) ? ch->large_pool : ch->pool;

		page_pool_put_full_page(pool, piece->page, false);
	}
	kfree(buffer);
}

static void ipoib_recvq_keep(struct ipoib_recvq *rq, struct ipoib_buffer *buffer)
{
	buffer->wr.next = rq->spare;
	rq->spare = &buffer->wr;
}

/* Frees unposted buffers while @rq has more than @rq->target, and refunds @rq->budget. */
static void ipoib_recvq_shed(struct ipoib_recvq *rq)
{
	while (rq->allocated > rq->target && rq->spare) {
		u32 slot = FIELD_GET(IPOIB_WR_SLOT, rq->spare->wr_id);

		rq->spare = rq->spare->next;
		ipoib_buffer_destroy(rq->buffers[slot], rq->ch);
		rq->buffers[slot] = NULL;
		rq->free_slot = min(rq->free_slot, slot);
		rq->allocated--;
	}
	ipoib_recvq_refund(rq, max(rq->allocated, rq->target));
}

/* Returns a spare or new buffer with all its pieces, or NULL if there is no memory. */
static struct ipoib_buffer *ipoib_recvq_take(struct ipoib_recvq *rq)
{
	struct ipoib_buffer *buffer;

	if (likely(rq->spare)) {
		buffer = container_of(rq->spare, struct ipoib_buffer, wr);
		rq->spare = buffer->wr.next;
	} else {
		buffer = ipoib_buffer_create(rq);
		if (!buffer)
			return NULL;
	}

	if (likely(ipoib_buffer_make_whole(buffer, rq->ch)))
		return buffer;
	ipoib_recvq_keep(rq, buffer);
	return NULL;
}

/* Has the next poll call ipoib_recvq_replenish(). */
void ipoib_recvq_mark(struct ipoib_recvq *rq)
{
	ipoib_channel_mark(rq->ch, &rq->ch->recvqs, rq, rq->tag);
}

/*
 * Posts buffers until @rq->target are posted. If an allocation or the post fails, it has NAPI
 * try again soon.
 */
static void ipoib_recvq_refill(struct ipoib_recvq *rq)
{
	struct ib_recv_wr *chain = NULL;
	struct ipoib_buffer *buffer;
	const struct ib_recv_wr *bad;
	u32 posted = rq->posted;
	int err = 0;

	while (posted < rq->target && (buffer = ipoib_recvq_take(rq))) {
		buffer->wr.next = chain;
		chain = &buffer->wr;
		posted++;
	}

	bad = chain;	/* not every HCA's driver sets it */
	if (likely(chain)) {
		if (rq->srq)
			err = ib_post_srq_recv(rq->srq->ibsrq, chain, &bad);
		else
			err = ib_post_recv(rq->qp->ibqp, chain, &bad);
	}
	/* After an error, @bad and the buffers behind it were not posted. */
	while (unlikely(err) && bad) {
		buffer = rq->buffers[FIELD_GET(IPOIB_WR_SLOT, bad->wr_id)];
		bad = bad->next;
		ipoib_recvq_keep(rq, buffer);
		posted--;
	}
	WRITE_ONCE(rq->ch->refilled, rq->ch->refilled + posted - rq->posted);
	WRITE_ONCE(rq->posted, posted);

	if (unlikely(posted < rq->target)) {
		ipoib_count(rq->ch->priv, IPOIB_RX_REFILL_FAILED);
		ipoib_recvq_mark(rq);
		ipoib_channel_poll_soon(rq->ch);
	}
}

/*
 * Posts the buffers that @rq lacks, and completes @rq->filled if it has reached its target. If
 * @rq is closed, it only completes @rq->emptied once no buffer is posted. NAPI calls this for a
 * queue that was marked because it is new, has been closed, could not be refilled, or is an SRQ
 * whose target may have to rise.
 */
void ipoib_recvq_replenish(struct ipoib_recvq *rq)
{
	if (READ_ONCE(rq->closed)) {
		if (!rq->posted)
			complete_all(&rq->emptied);
		return;
	}
	ipoib_recvq_refill(rq);
	if (rq->posted >= rq->target)
		complete_all(&rq->filled);
}

/* Handles a receive completion of @qp, which is NULL if it is gone. */
static void ipoib_recvq_complete_one(struct ipoib_recvq *rq, struct ipoib_qp *qp,
				     const struct ib_wc *wc)
{
	struct ipoib_buffer *buffer = rq->buffers[FIELD_GET(IPOIB_WR_SLOT, wc->wr_id)];

	WRITE_ONCE(rq->posted, rq->posted - 1);

	if (likely(wc->status == IB_WC_SUCCESS && qp && wc->byte_len <= rq->buffer_size)) {
		WRITE_ONCE(qp->last_used, jiffies);
		WRITE_ONCE(qp->received, true);
		ipoib_rx(qp, buffer, wc);
	} else if (wc->status != IB_WC_WR_FLUSH_ERR) {
		/* If the error was fatal to the QP, an event or a flush will report that. */
		ipoib_count(rq->ch->priv, IPOIB_RX_FAILED);
	} else if (qp) {
		ipoib_qp_report_error(qp);
		if (!rq->srq)
			WRITE_ONCE(rq->closed, true);
	}
	ipoib_recvq_keep(rq, buffer);
}

/*
 * Handles the completions at @wc in NAPI, for as long as they are this queue's and come
 * before @end. It delivers the packets and recycles their buffers. Returns the next
 * unhandled completion.
 */
const struct ib_wc *ipoib_recvq_complete(struct ipoib_recvq *rq, const struct ib_wc *wc,
					 const struct ib_wc *end)
{
	const struct ib_wc *first = wc;
	struct ipoib_qp *qp = rq->qp;

	do {
		if (!rq->qp && (!qp || qp->ibqp != wc->qp))
			qp = ipoib_qp_find(rq->ch, wc->qp);
		ipoib_recvq_complete_one(rq, qp, wc);
	} while (++wc < end &&
		 (wc->wr_id & (IPOIB_WR_TAG | IPOIB_WR_RECV)) == (rq->tag | IPOIB_WR_RECV));

	if (unlikely(READ_ONCE(rq->closed))) {
		if (!rq->posted)
			complete_all(&rq->emptied);
		return wc;
	}
	if (rq->budget)
		ipoib_recvq_measure_load(rq, wc - first);
	if (unlikely(rq->paid > rq->target))
		ipoib_recvq_shed(rq);
	if (rq->posted + rq->batch <= rq->target)
		ipoib_recvq_refill(rq);
	return wc;
}

/* Asks NAPI to post the first buffers, and waits until it has. */
int ipoib_recvq_fill(struct ipoib_recvq *rq)
{
	if (completion_done(&rq->filled))
		return 0;
	ipoib_recvq_mark(rq);
	return ipoib_channel_wait(rq->ch, &rq->filled, jiffies + IPOIB_FILL_TIMEOUT) ? 0 : -ENOMEM;
}

/* Stops posting to a ring. rq->emptied completes when all its buffers are back. */
void ipoib_recvq_close(struct ipoib_recvq *rq)
{
	WRITE_ONCE(rq->closed, true);
	ipoib_recvq_mark(rq);
}

u64 ipoib_recvq_posted_bytes(struct ipoib_dev *priv)
{
	struct ipoib_recvq *rq;
	unsigned long index;
	unsigned int i;
	u64 bytes = 0;

	rcu_read_lock();
	for (i = 0; i < priv->max_channels; i++)
		xa_for_each(&priv->channels[i].recvqs, index, rq)
			bytes += (u64)READ_ONCE(rq->posted) * rq->buffer_size;
	rcu_read_unlock();
	return bytes;
}

/* Removes the queue from the channel's table. NAPI may use it for one more grace period. */
void ipoib_recvq_unlist(struct ipoib_recvq *rq)
{
	xa_erase_bh(&rq->ch->recvqs, ipoib_wr_index(rq->tag));
}

/* Frees the queue and its buffers. Neither NAPI nor any QP may still be using it. */
void ipoib_recvq_destroy(struct ipoib_recvq *rq)
{
	u32 i;

	for (i = 0; i < rq->size; i++)
		if (rq->buffers[i])
			ipoib_buffer_destroy(rq->buffers[i], rq->ch);
	ipoib_recvq_refund(rq, rq->srq ? 0 : rq->floor);
	if (rq->has_grown)
		atomic_dec(&rq->budget->grown);
	kvfree(rq);
}

struct ipoib_recvq *ipoib_recvq_alloc(struct ipoib_channel *ch, u32 buffer_size, u32 size,
				      u32 first, struct ipoib_budget *budget)
{
	struct ipoib_recvq *rq;

	rq = kvzalloc_node(struct_size(rq, buffers, size), GFP_KERNEL, ch->node);
	if (!rq)
		return NULL;

	rq->ch = ch;
	rq->buffer_size = buffer_size;
	rq->size = size;
	rq->depth = size;
	rq->floor = min(first, size);
	rq->budget = budget;
	rq->reviewed_at = jiffies;
	rq->last_used = jiffies;
	rq->since = jiffies;
	ipoib_recvq_set_target(rq, rq->floor);
	init_completion(&rq->filled);
	init_completion(&rq->emptied);
	return rq;
}

struct ipoib_recvq *ipoib_recvq_create_ring(struct ipoib_qp *qp, u32 buffer_size, u32 size,
					    u32 target)
{
	struct ipoib_recvq *rq;
	int err;

	rq = ipoib_recvq_alloc(qp->ch, buffer_size, size, target, qp->ring_budget);
	if (!rq)
		return ERR_PTR(-ENOMEM);
	rq->qp = qp;
	rq->paid = rq->floor;

	err = ipoib_channel_add_queue(qp->ch, &qp->ch->recvqs, rq, &rq->tag);
	if (err) {
		ipoib_recvq_destroy(rq);
		return ERR_PTR(err);
	}
	return rq;
}
