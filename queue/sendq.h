/* SPDX-License-Identifier: GPL-2.0 */
/* A QP's send ring, and the backlog of what does not fit in it. */
#ifndef IPOIB_SENDQ_H
#define IPOIB_SENDQ_H

#include <linux/dynamic_queue_limits.h>

#include "packet/fit.h"
#include "queue/backlog.h"
#include "queue/send_progress.h"
#include "queue/send_slot.h"
#include "queue/wr_id.h"

#define IPOIB_SIGNALS_PER_WINDOW	4

struct ipoib_qp;

enum ipoib_sendq_state {
	IPOIB_SENDQ_CLOSED,	/* refuses packets */
	IPOIB_SENDQ_PAUSED,	/* adds all packets to the backlog */
	IPOIB_SENDQ_RUNNING,
};

/**
 * struct ipoib_sendq - the send side of a QP
 * @lock: serializes senders, NAPI and the progress timer, and all changes but to @completed
 * @state: whether packets are accepted, and whether they are posted
 * @head: the next position to fill
 * @posted: the first position that has not been given to the HCA
 * @signalled: the position after the last one that asked for a completion
 * @tail: the oldest position that the HCA may still own
 * @claimed: how many slots are being mapped outside @lock, and will take the next positions
 * @window: how many positions may be in use at once; at most @size
 * @size: the number of positions, a power of two
 * @signal_interval: the most sends in a row of which only the last is signalled
 * @ring_bytes: the truesize of the skbs in the ring, and in claimed and @completed slots
 * @unsignalled_bytes: the part of that at or after @signalled
 * @backlogged: the backlog may hold packets, or a fence may be waiting
 * @serving: someone is moving packets from the backlog to the ring
 * @closing: ipoib_sendq_close() waits for the claimed slots, so no more may be claimed
 * @fence_wanted: a fence is to be sent when the packets before it have left the backlog
 * @ring: the slot at each position from @tail to @head
 * @pool: the slots
 * @chain: the first staged work request, or NULL
 * @chain_end: where to link the next one
 * @hca: the device that the slots are mapped for
 * @caps: what a packet must meet to be posted as it is
 * @qkey: the Q_Key for datagrams
 * @tag: identifies the queue in its work request IDs
 * @bytes: the total length of all packets that were put in slots
 * @completed: the slots with an skb that the present poll has completed; only NAPI uses it
 * @next_completed: links the channel's queues that have such slots
 * @dql: limits @ring_bytes to what keeps the link busy
 * @backlog: packets that wait for room in the ring
 * @starved: in the channel's list of queues that wait for ring memory
 * @progress: notices when sends stop completing
 * @marker_ah: keeps the address handle of the drain marker alive
 * @failed: completed when a send fails; the QP's status then says why
 * @drained: completed when NAPI has seen the drain marker
 *
 * @head, @posted, @signalled and @tail are free-running counters, which are masked to
 * index @ring. Modulo 2^32, tail <= posted <= head <= tail + window - claimed.
 */
struct ipoib_sendq {
	spinlock_t lock;	/* see above */
	enum ipoib_sendq_state state;
	u32 head;
	u32 posted;
	u32 signalled;
	u32 tail;
	u32 claimed;
	u32 window;
	u32 size;
	u32 signal_interval;
	u32 ring_bytes;
	u32 unsignalled_bytes;
	bool backlogged;
	bool serving;
	bool closing;
	bool fence_wanted;
	struct ipoib_send_slot **ring;
	struct ipoib_slot_pool pool;
	struct ib_send_wr *chain;
	struct ib_send_wr **chain_end;
	struct ib_device *hca;
	struct ipoib_tx_caps caps;
	u32 qkey;
	u64 tag;
	u64 bytes;

	struct ipoib_send_slot *completed;
	struct ipoib_sendq *next_completed;
	struct dql dql;
	struct ipoib_backlog backlog;
	struct list_head starved;
	struct ipoib_progress progress;

	struct ipoib_ah *marker_ah;
	struct completion failed;
	struct completion drained;
};

void ipoib_sendq_init(struct ipoib_sendq *sq);
int ipoib_sendq_alloc(struct ipoib_sendq *sq, u32 size, bool for_packets);
void ipoib_sendq_unlist(struct ipoib_sendq *sq);
void ipoib_sendq_free(struct ipoib_sendq *sq);

void ipoib_sendq_open(struct ipoib_sendq *sq, const struct ipoib_tx_caps *caps, u32 window,
		      u32 qkey);
void ipoib_sendq_run(struct ipoib_sendq *sq);
void ipoib_sendq_close(struct ipoib_sendq *sq, struct sk_buff_head *unsent);
int ipoib_sendq_post_marker(struct ipoib_sendq *sq, bool always);

struct ipoib_sendq *ipoib_sendq_xmit(struct ipoib_sendq *sq, struct sk_buff **packets,
				     struct ipoib_dest dest, bool more);
void ipoib_sendq_flush(struct ipoib_sendq *sq);
void ipoib_sendq_probe(struct ipoib_sendq *sq);
void ipoib_sendq_fence(struct ipoib_sendq *sq);
void ipoib_sendq_answer_fence(struct ipoib_sendq *sq);
void ipoib_sendq_complete(struct ipoib_sendq *sq, const struct ib_wc *wc);
void ipoib_sendqs_refill(struct ipoib_channel *ch);

/* For the send queue's own files */
void ipoib_sendq_doorbell(struct ipoib_sendq *sq);
void ipoib_sendq_post_backlog(struct ipoib_sendq *sq, bool its_turn);
void ipoib_sendq_discard_all(struct ipoib_sendq *sq);

static inline void ipoib_sendq_clear_chain(struct ipoib_sendq *sq)
{
	sq->posted = sq->head;
	sq->chain = NULL;
	sq->chain_end = &sq->chain;
}

static inline struct ipoib_send_slot *ipoib_sendq_slot(struct ipoib_sendq *sq, u32 position)
{
	return sq->ring[position & (sq->size - 1)];
}

/* Returns whether a signalled send has yet to complete. The lock need not be held. */
static inline bool ipoib_sendq_busy(const struct ipoib_sendq *sq)
{
	return ipoib_ring_after(READ_ONCE(sq->signalled), READ_ONCE(sq->tail));
}

/* If so, IPOIB_QP_CAUGHT_UP is still to come. The lock need not be held. */
static inline bool ipoib_sendq_congested(const struct ipoib_sendq *sq)
{
	return READ_ONCE(sq->backlogged);
}

#endif
