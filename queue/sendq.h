/* SPDX-License-Identifier: GPL-2.0 */
/* A QP's send ring, and the backlog of what does not fit in it. */
#ifndef IPOIB_SENDQ_H
#define IPOIB_SENDQ_H

#include <linux/dynamic_queue_limits.h>

#include "packet/fit.h"
#include "queue/backlog.h"
#include "queue/channel.h"
#include "queue/pacing.h"
#include "queue/send_slot.h"

#define IPOIB_SIGNALS_PER_WINDOW	4

enum ipoib_sendq_state {
	IPOIB_SENDQ_CLOSED,	/* refuses packets */
	IPOIB_SENDQ_PAUSED,	/* adds all packets to the backlog */
	IPOIB_SENDQ_RUNNING,
};

/* How long sends take to complete. One send is timed at a time, and at most one per jiffy. */
struct ipoib_send_timing {
	u64 posted_at;		/* in ns; 0 while no send is being timed */
	unsigned long jiffy;	/* when the last timed send was posted */
	u32 end;		/* the position after that send */
	bool alone;		/* the timed send had no earlier signalled send to wait for */
	bool slow;		/* the last timed send took longer than IPOIB_SLOW_SEND_NS */
	u32 least_ns;		/* how long a send takes without queueing of our own */
	u32 completed;		/* dql.num_completed at... */
	u64 completed_at;	/* ...the end of the last timed send */
};

/* Notices when sends stop completing. */
struct ipoib_progress {
	struct timer_list timer;	/* ticks while a completion is outstanding */
	bool running;
	u32 stalls;			/* how many ticks in a row have seen no completion */
	u32 max_stalls;			/* at so many stalls, the queue gives up */
	u32 wary_ticks;			/* not 0 for a while after a likely RNR wait */
	u32 far_ticks;			/* how many ticks in a row found the ring too short */
	bool optional;			/* an automatic connection: one stall, and UD takes over */
	u32 tail;			/* the ring's tail at the previous tick */
};

/*
 * @head, @posted, @signalled and @tail are free-running counters, which are masked to
 * index @ring. Modulo 2^32, tail <= posted <= head <= tail + window - claimed.
 */
struct ipoib_sendq {
	spinlock_t lock;	/* for all changes, except to @completed and @next_completed */
	enum ipoib_sendq_state state;
	u32 head;		/* the next position to fill */
	u32 posted;		/* the first position that has not been given to the HCA */
	u32 signalled;		/* the position after the last send that asked for a completion */
	u32 tail;		/* the oldest position that the HCA may still own */
	u32 claimed;		/* slots that are being mapped outside @lock */
	u32 window;		/* how many positions may be in use at once */
	u32 size;		/* how many positions @ring has, a power of two */
	u32 signal_interval;	/* the most sends in a row of which only the last is signalled */
	u32 copy_max;		/* the longest packet that is copied into its slot, and freed */
	u32 ring_bytes;		/* the truesize of the skbs in all slots */
	u32 unsignalled_bytes;	/* the part of @ring_bytes at or after @signalled */
	u32 ring_charge;	/* the part of @ring_bytes that is charged to max_send_buffer */
	bool backlogged;	/* the backlog may hold packets, or a fence may be waiting */
	bool serving;		/* someone is moving packets from the backlog to the ring */
	bool closing;		/* ipoib_sendq_wait_for_claims() waits, so the queue stays paused */
	bool fence_wanted;	/* a fence waits for the packets before it to leave the backlog */
	struct ipoib_send_slot **ring;
	struct ipoib_slot_pool pool;
	struct ib_send_wr *chain;	/* the first staged work request, or NULL */
	struct ib_send_wr **chain_end;	/* where to link the next work request */
	struct ib_device *hca;
	struct ipoib_tx_caps caps;	/* what a packet must meet to be posted as it is */
	u32 qkey;
	u64 tag;		/* identifies the queue in its work request IDs */
	u64 bytes;		/* the length of all packets that were put in slots */
	u64 single_load;	/* bytes of mapped non-GSO packets, plus IPOIB_PACKET_LOAD each */

	/* Only NAPI uses these, to finish a poll's completions at its end. */
	struct ipoib_send_slot *completed;
	struct ipoib_sendq *next_completed;

	struct dql dql;		/* limits @ring_bytes to what keeps the link busy */
	struct ipoib_send_timing timing;
	struct ipoib_pacing pacing;
	struct sk_buff_head returned;	/* paced packets that the peer had no buffer for */
	struct ipoib_progress progress;
	struct ipoib_backlog backlog;
	unsigned long stopped;	/* the TX queues that wait for the backlog, modulo BITS_PER_LONG */

	struct ipoib_ah *marker_ah;	/* keeps the drain marker's address handle alive */
	struct completion failed;	/* a send has failed; the QP's status says why */
	struct completion drained;	/* NAPI has seen the drain marker */
};

/* sendq.c */
struct sk_buff *ipoib_sendq_xmit(struct ipoib_sendq *sq, struct sk_buff *skb,
				 struct ipoib_dest dest, bool more);
void ipoib_sendq_flush(struct ipoib_sendq *sq);
void ipoib_sendq_stop_txq(struct ipoib_sendq *sq, unsigned int queue);
void ipoib_sendq_expect_rate(struct ipoib_sendq *sq, u64 rate);
void ipoib_sendq_fence(struct ipoib_sendq *sq);
bool ipoib_sendq_fence_ring(struct ipoib_sendq *sq);
void ipoib_sendq_answer_fence(struct ipoib_sendq *sq);
void ipoib_sendq_complete(struct ipoib_sendq *sq, const struct ib_wc *wc);
void ipoib_sendqs_refill(struct ipoib_channel *ch);

/* sendq.c, for sendq_life.c */
void ipoib_sendq_doorbell(struct ipoib_sendq *sq);
void ipoib_sendq_post_backlog(struct ipoib_sendq *sq);
void ipoib_sendq_probe(struct ipoib_sendq *sq);
void ipoib_sendq_orphan(struct ipoib_sendq *sq);
void ipoib_sendq_wake_txqs(struct ipoib_sendq *sq);
void ipoib_sendq_wait_for_claims(struct ipoib_sendq *sq);
void ipoib_sendq_discard_all(struct ipoib_sendq *sq);

/* sendq_life.c */
void ipoib_sendq_init(struct ipoib_sendq *sq);
int ipoib_sendq_alloc(struct ipoib_sendq *sq, u32 size, bool for_packets);
void ipoib_sendq_allow_silence(struct ipoib_sendq *sq, u64 ms);
void ipoib_sendq_pace(struct ipoib_sendq *sq, u32 gap_ns);
void ipoib_sendq_open(struct ipoib_sendq *sq, const struct ipoib_tx_caps *caps, u32 window,
		      u32 qkey);
void ipoib_sendq_run(struct ipoib_sendq *sq);
bool ipoib_sendq_is_too_short(const struct ipoib_sendq *sq, u32 sends, unsigned long time);
void ipoib_sendq_follow_stall(struct ipoib_sendq *sq, const struct ipoib_sendq *other);
bool ipoib_sendq_wind_down(struct ipoib_sendq *sq, bool even_stalled);
void ipoib_sendq_take_backlog(struct ipoib_sendq *sq, struct sk_buff_head *unsent);
void ipoib_sendq_close(struct ipoib_sendq *sq, struct sk_buff_head *unsent);
int ipoib_sendq_post_marker(struct ipoib_sendq *sq, bool always);
void ipoib_sendq_unlist(struct ipoib_sendq *sq);
void ipoib_sendq_free(struct ipoib_sendq *sq);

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

/* Only a paced queue copies no packet. That is settled before it opens, so no lock is needed. */
static inline bool ipoib_sendq_is_paced(const struct ipoib_sendq *sq)
{
	return !sq->copy_max;
}

/* Returns whether a signalled send has yet to complete. The lock need not be held. */
static inline bool ipoib_sendq_busy(const struct ipoib_sendq *sq)
{
	return ipoib_ring_after(READ_ONCE(sq->signalled), READ_ONCE(sq->tail));
}

/*
 * Whether the backlog will be served without the caller's help: a signalled send has yet to
 * complete, or there are staged or claimed slots that are about to be posted.
 */
static inline bool ipoib_sendq_will_be_served(const struct ipoib_sendq *sq)
{
	return sq->chain || sq->claimed || ipoib_sendq_busy(sq);
}

#endif
