/* SPDX-License-Identifier: GPL-2.0 */
/* One entry of a send ring: a work request, and the memory that it points to. */
#ifndef IPOIB_SEND_SLOT_H
#define IPOIB_SEND_SLOT_H

#include "packet/offload.h"
#include "queue/ah.h"

/*
 * One SGE each for the slot's buffer, the skb's linear part and the usual 17
 * fragments. With more, mlx5's descriptors can exceed 512 bytes, and firmware
 * may refuse to create the QP.
 */
#define IPOIB_MAX_SEND_SGE	19

#define IPOIB_SLOT_BYTES	256
#define IPOIB_SLOT_COPY_MAX	(IPOIB_SLOT_BYTES - sizeof(struct ipoib_ext_header))

/**
 * struct ipoib_send_slot - everything that one send needs
 * @ud: the work request; RC uses only @ud.wr
 * @skb: the packet; in the ring, NULL if it was copied to @buffer
 * @ah: the address handle of a datagram
 * @buffer: holds the wire header, and as much of the packet as is worth copying
 * @dma: the HCA's address of @buffer
 * @next: links slots that are not in the ring
 * @truesize: the truesize of @skb, or 0 if @skb is to be copied
 * @charge: what max_send_buffer has been charged for @skb
 * @in_use: the slot is not in the pool's free list
 * @failed: @skb could not be mapped
 * @nr_mapped: how many SGEs map @skb; they start at @sge[1]
 * @linear_mapped: whether the first of them maps its linear part, and not a page
 * @sge: @sge[0] is for @buffer
 */
struct ipoib_send_slot {
	struct ib_ud_wr ud;
	struct sk_buff *skb;
	struct ipoib_ah *ah;
	void *buffer;
	u64 dma;
	struct ipoib_send_slot *next;
	u32 truesize;
	u32 charge;
	bool in_use;
	bool failed;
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

int ipoib_slot_pool_grow(struct ipoib_slot_pool *pool, struct ipoib_port *port, gfp_t gfp,
			 int node);
void ipoib_slot_pool_shrink(struct ipoib_slot_pool *pool, struct ib_device *hca, u32 keep);

static inline struct ipoib_send_slot *ipoib_slot_get(struct ipoib_slot_pool *pool)
{
	struct ipoib_send_slot *slot = pool->free;

	pool->free = slot->next;
	slot->in_use = true;
	slot->ud.wr.send_flags = 0;
	return slot;
}

static inline void ipoib_slot_put(struct ipoib_slot_pool *pool, struct ipoib_send_slot *slot)
{
	if (slot->ah) {
		ipoib_ah_put(slot->ah);
		slot->ah = NULL;
	}
	slot->in_use = false;
	slot->next = pool->free;
	pool->free = slot;
}

/*
 * Writes the wire header for @skb into the slot's buffer, and returns its length. The
 * header does not go into the skb's headroom, because a packet capture may share the skb's
 * data.
 */
static __always_inline u32 ipoib_slot_put_header(struct ipoib_send_slot *slot,
						 const struct sk_buff *skb, bool extended)
{
	if (extended)
		return ipoib_offload_put(slot->buffer, skb);
	return ipoib_wire_put_header(slot->buffer, skb->protocol);
}

/* Has the HCA fetch the first @len bytes of the slot's buffer. */
static inline void ipoib_slot_sync(struct ib_device *hca, struct ipoib_send_slot *slot, u32 len)
{
	slot->sge[0].addr = slot->dma;
	slot->sge[0].length = len;
	ib_dma_sync_single_for_device(hca, slot->dma, len, DMA_TO_DEVICE);
}

/* A small TCP packet has one fragment, and skb_copy_bits() would triple the cost of copying it. */
static inline void ipoib_copy_paged_data(void *to, const struct sk_buff *skb)
{
	const skb_frag_t *frag = &skb_shinfo(skb)->frags[0];

	if (!IS_ENABLED(CONFIG_HIGHMEM) && skb_shinfo(skb)->nr_frags &&
	    skb_frag_size(frag) == skb->data_len)
		memcpy(to, skb_frag_address(frag), skb->data_len);
	else
		skb_copy_bits(skb, skb_headlen(skb), to, skb->data_len);
}

/*
 * Copies @skb into the slot. A message of up to @max_inline bytes then goes into the work
 * request itself, which saves the HCA a read across PCIe. An inline SGE holds a CPU
 * address, not a DMA address.
 */
static __always_inline void ipoib_slot_copy(struct ib_device *hca, struct ipoib_send_slot *slot,
					    const struct sk_buff *skb, bool extended,
					    u32 max_inline)
{
	u32 header_len = ipoib_slot_put_header(slot, skb, extended);
	u32 len = header_len + skb->len;

	memcpy(slot->buffer + header_len, skb->data, skb_headlen(skb));
	if (skb_is_nonlinear(skb))
		ipoib_copy_paged_data(slot->buffer + header_len + skb_headlen(skb), skb);

	slot->ud.wr.num_sge = 1;
	if (len > max_inline) {
		ipoib_slot_sync(hca, slot, len);
		return;
	}
	slot->ud.wr.send_flags |= IB_SEND_INLINE;
	slot->sge[0].addr = (uintptr_t)slot->buffer;
	slot->sge[0].length = len;
}

/* Makes the slot ready to send @skb as a datagram. It keeps a reference to @dest.ah. */
static inline void ipoib_slot_address(struct ipoib_send_slot *slot, const struct sk_buff *skb,
				      struct ipoib_dest dest, u32 qkey)
{
	struct ib_ud_wr *ud = &slot->ud;

	slot->ah = ipoib_ah_get(dest.ah);
	ud->ah = dest.ah->ibah;
	ud->remote_qpn = dest.qpn;
	ud->remote_qkey = qkey;
	ud->wr.opcode = IB_WR_SEND;
	ud->wr.sg_list = slot->sge;
	if (skb->ip_summed == CHECKSUM_PARTIAL)
		ud->wr.send_flags |= IB_SEND_IP_CSUM;
}

int ipoib_slot_map(struct ib_device *hca, struct ipoib_send_slot *slot, bool extended);

static inline void ipoib_slot_unmap(struct ib_device *hca, struct ipoib_send_slot *slot)
{
	struct ib_sge *sge = &slot->sge[1], *end = sge + slot->nr_mapped;

	if (slot->linear_mapped) {
		ib_dma_unmap_single(hca, sge->addr, sge->length, DMA_TO_DEVICE);
		sge++;
	}
	for (; sge < end; sge++)
		ib_dma_unmap_page(hca, sge->addr, sge->length, DMA_TO_DEVICE);
}

/* Lets go of a packet that the HCA is done with. @budget is as for napi_consume_skb(). */
static inline void ipoib_slot_release_skb(struct ib_device *hca, struct ipoib_send_slot *slot,
					  int budget)
{
	ipoib_slot_unmap(hca, slot);
	napi_consume_skb(slot->skb, budget);
	slot->skb = NULL;
}

#endif
