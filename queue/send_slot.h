/* SPDX-License-Identifier: GPL-2.0 */
/* One entry of a send ring: a work request, and the memory that it points to. */
#ifndef IPOIB_SEND_SLOT_H
#define IPOIB_SEND_SLOT_H

#include "queue/ah.h"

/*
 * One SGE each for the slot's buffer, the skb's linear part and the usual 17
 * fragments. With more, mlx5's descriptors can exceed 512 bytes, and firmware
 * may refuse to create the QP.
 */
#define IPOIB_MAX_SEND_SGE	19

#define IPOIB_SLOT_BYTES	256
/* A packet up to this size is always copied, so the ring does not hold its skb. */
#define IPOIB_SLOT_COPY_MAX	(IPOIB_SLOT_BYTES - sizeof(struct ipoib_ext_header))

/**
 * struct ipoib_send_slot - everything that one send needs
 * @ud: the work request; RC uses only @ud.wr
 * @skb: the packet, if the HCA reads from it; NULL if it was copied to @buffer
 * @ah: the address handle of a datagram
 * @buffer: holds the wire header, and as much of the packet as is worth copying
 * @next_free: links the pool's free slots
 * @truesize: that of @skb
 * @in_use: the slot is in the ring
 * @nr_mapped: how many SGEs map @skb; they start at @sge[1]
 * @linear_mapped: whether the first of them maps its linear part, and not a page
 * @sge: @sge[0] maps @buffer for as long as the slot exists
 */
struct ipoib_send_slot {
	struct ib_ud_wr ud;
	struct sk_buff *skb;
	struct ipoib_ah *ah;
	void *buffer;
	struct ipoib_send_slot *next_free;
	u32 truesize;
	bool in_use;
	u8 nr_mapped;
	bool linear_mapped;
	struct ib_sge sge[IPOIB_MAX_SEND_SGE];
};

/*
 * The slots of one send queue. They are allocated a few at a time, as its ring
 * first gets that deep, so a quiet connection has few whatever its ring's size.
 */
struct ipoib_slot_pool {
	struct ipoib_send_slot *free;
	struct ipoib_slot_group *groups;
	u32 count;
};

int ipoib_slot_pool_grow(struct ipoib_slot_pool *pool, struct ipoib_port *port, gfp_t gfp);
void ipoib_slot_pool_shrink(struct ipoib_slot_pool *pool, struct ib_device *hca, u32 keep);

static inline struct ipoib_send_slot *ipoib_slot_get(struct ipoib_slot_pool *pool)
{
	struct ipoib_send_slot *slot = pool->free;

	pool->free = slot->next_free;
	slot->in_use = true;
	return slot;
}

static inline void ipoib_slot_put(struct ipoib_slot_pool *pool, struct ipoib_send_slot *slot)
{
	slot->in_use = false;
	slot->next_free = pool->free;
	pool->free = slot;
}

int ipoib_slot_load_rc(struct ib_device *hca, struct ipoib_send_slot *slot, struct sk_buff *skb,
		       bool extended);
int ipoib_slot_load_ud(struct ib_device *hca, struct ipoib_send_slot *slot, struct sk_buff *skb,
		       struct ipoib_dest dest, u32 qkey);
void ipoib_slot_unmap(struct ib_device *hca, struct ipoib_send_slot *slot);

/* Empties a slot that the HCA is done with. @budget is as for napi_consume_skb(). */
static inline void ipoib_slot_release(struct ib_device *hca, struct ipoib_send_slot *slot,
				      int budget)
{
	if (slot->skb) {
		ipoib_slot_unmap(hca, slot);
		napi_consume_skb(slot->skb, budget);
		slot->skb = NULL;
	}
	if (slot->ah) {
		ipoib_ah_put(slot->ah);
		slot->ah = NULL;
	}
}

#endif
