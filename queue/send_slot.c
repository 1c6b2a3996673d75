// SPDX-License-Identifier: GPL-2.0
/* Turns a packet into a work request, by copying it or by mapping it for DMA. */

#include <linux/tcp.h>

#include "queue/send_slot.h"

#define IPOIB_GROUP_SLOTS	8
#define IPOIB_GROUP_BYTES	(IPOIB_GROUP_SLOTS * IPOIB_SLOT_BYTES)

/* Slots that are allocated together. Their buffers are one allocation, and one DMA mapping. */
struct ipoib_slot_group {
	struct ipoib_slot_group *next;
	struct ipoib_send_slot slots[IPOIB_GROUP_SLOTS];
};

/*
 * Maps all of @skb but its first @copied bytes for DMA, into the SGEs of @slot from the second
 * one on. @copied must not exceed the length of the linear part.
 */
static int ipoib_slot_map_rest(struct ib_device *hca, struct ipoib_send_slot *slot,
			       struct sk_buff *skb, u32 copied)
{
	const struct skb_shared_info *shinfo = skb_shinfo(skb);
	struct ib_sge *sge = &slot->sge[1];
	unsigned int i;

	slot->nr_mapped = 0;
	slot->linear_mapped = copied < skb_headlen(skb);
	if (slot->linear_mapped) {
		sge->length = skb_headlen(skb) - copied;
		sge->addr = ib_dma_map_single(hca, skb->data + copied, sge->length,
					      DMA_TO_DEVICE);
		if (ib_dma_mapping_error(hca, sge->addr))
			return -ENOMEM;
		slot->nr_mapped++;
		sge++;
	}

	for (i = 0; i < shinfo->nr_frags; i++) {
		const skb_frag_t *frag = &shinfo->frags[i];

		/* Skip an empty fragment: to an HCA, an SGE of length zero means 2 GiB. */
		sge->length = skb_frag_size(frag);
		if (unlikely(!sge->length))
			continue;
		sge->addr = ib_dma_map_page(hca, skb_frag_page(frag), skb_frag_off(frag),
					    sge->length, DMA_TO_DEVICE);
		if (ib_dma_mapping_error(hca, sge->addr)) {
			ipoib_slot_unmap(hca, slot);
			return -ENOMEM;
		}
		slot->nr_mapped++;
		sge++;
	}
	return 0;
}

/*
 * Maps the slot's skb for DMA. A short linear part, which usually holds just the protocol
 * headers, is copied into the slot's buffer instead. That saves a mapping and an SGE.
 */
int ipoib_slot_map(struct ib_device *hca, struct ipoib_send_slot *slot, bool extended)
{
	struct sk_buff *skb = slot->skb;
	u32 header_len = ipoib_slot_put_header(slot, skb, extended);
	bool lso = slot->ah && skb_is_gso(skb);
	struct ib_ud_wr *ud = &slot->ud;
	u32 copy = skb_headlen(skb);

	if (lso)
		copy = skb_tcp_all_headers(skb);
	else if (copy > IPOIB_SLOT_BYTES - header_len)
		copy = 0;
	if (ipoib_slot_map_rest(hca, slot, skb, copy))
		return -ENOMEM;

	memcpy(slot->buffer + header_len, skb->data, copy);
	ipoib_slot_sync(hca, slot, header_len + copy);
	ud->wr.num_sge = 1 + slot->nr_mapped;

	if (lso) {
		/* The headers that the HCA repeats in every segment are not given as an SGE. */
		ud->wr.opcode = IB_WR_LSO;
		ud->wr.sg_list++;
		ud->wr.num_sge--;
		ud->header = slot->buffer;
		ud->hlen = slot->sge[0].length;
		ud->mss = skb_shinfo(skb)->gso_size;
	}
	return 0;
}

static void ipoib_slot_init(struct ipoib_send_slot *slot, void *buffer, u64 addr, u32 lkey)
{
	unsigned int i;

	slot->ud.wr.opcode = IB_WR_SEND;
	slot->ud.wr.sg_list = slot->sge;
	slot->buffer = buffer;
	slot->dma = addr;
	for (i = 0; i < IPOIB_MAX_SEND_SGE; i++)
		slot->sge[i].lkey = lkey;
}

/* Adds IPOIB_GROUP_SLOTS free slots to @pool. Returns 0 or -ENOMEM. */
int ipoib_slot_pool_grow(struct ipoib_slot_pool *pool, struct ipoib_port *port, gfp_t gfp, int node)
{
	struct ipoib_slot_group *group = kzalloc_node(sizeof(*group), gfp, node);
	void *buffers = kzalloc_node(IPOIB_GROUP_BYTES, gfp, node);
	unsigned int i;
	u64 addr;

	if (!group || !buffers)
		goto free;
	addr = ib_dma_map_single(port->hca, buffers, IPOIB_GROUP_BYTES, DMA_TO_DEVICE);
	if (ib_dma_mapping_error(port->hca, addr))
		goto free;

	for (i = 0; i < IPOIB_GROUP_SLOTS; i++) {
		ipoib_slot_init(&group->slots[i], buffers + i * IPOIB_SLOT_BYTES,
				addr + i * IPOIB_SLOT_BYTES, port->pd->local_dma_lkey);
		ipoib_slot_put(pool, &group->slots[i]);
	}
	group->next = pool->groups;
	pool->groups = group;
	pool->count += IPOIB_GROUP_SLOTS;
	return 0;

free:
	kfree(buffers);
	kfree(group);
	return -ENOMEM;
}

static bool ipoib_slot_group_in_use(const struct ipoib_slot_group *group)
{
	unsigned int i;

	for (i = 0; i < IPOIB_GROUP_SLOTS; i++)
		if (group->slots[i].in_use)
			return true;
	return false;
}

/*
 * Frees groups of slots until @pool has at most @keep slots, or every remaining group has a
 * slot in use.
 */
void ipoib_slot_pool_shrink(struct ipoib_slot_pool *pool, struct ib_device *hca, u32 keep)
{
	struct ipoib_slot_group *group, **link = &pool->groups;
	unsigned int i;

	if (pool->count <= keep)
		return;

	/* The free list runs through all groups, so it is rebuilt from those that stay. */
	pool->free = NULL;
	while ((group = *link)) {
		if (pool->count > keep && !ipoib_slot_group_in_use(group)) {
			*link = group->next;
			pool->count -= IPOIB_GROUP_SLOTS;
			ib_dma_unmap_single(hca, group->slots[0].dma, IPOIB_GROUP_BYTES,
					    DMA_TO_DEVICE);
			kfree(group->slots[0].buffer);
			kfree(group);
			continue;
		}
		for (i = 0; i < IPOIB_GROUP_SLOTS; i++)
			if (!group->slots[i].in_use)
				ipoib_slot_put(pool, &group->slots[i]);
		link = &group->next;
	}
}
