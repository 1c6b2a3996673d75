// SPDX-License-Identifier: GPL-2.0
/* Turns a packet into a work request, by copying it or by mapping it for DMA. */

#include <linux/tcp.h>

#include "queue/send_slot.h"

#define IPOIB_SLOT_BYTES	256
#define IPOIB_SLOTS_PER_PAGE	(PAGE_SIZE / IPOIB_SLOT_BYTES)

void ipoib_slot_unmap(struct ib_device *hca, struct ipoib_send_slot *slot)
{
	struct ib_sge *sge = &slot->sge[1], *end = sge + slot->nr_mapped;

	if (slot->linear_mapped) {
		ib_dma_unmap_single(hca, sge->addr, sge->length, DMA_TO_DEVICE);
		sge++;
	}
	for (; sge < end; sge++)
		ib_dma_unmap_page(hca, sge->addr, sge->length, DMA_TO_DEVICE);
}

/* Maps @skb from byte @copied on, which is within its linear part. */
static int ipoib_slot_map(struct ib_device *hca, struct ipoib_send_slot *slot,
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

/* Returns how many bytes of @skb to copy into a buffer with @room bytes free. */
static u32 ipoib_slot_copy_len(const struct sk_buff *skb, u32 room)
{
	if (skb->len <= room)
		return skb->len;
	/* Copying the protocol headers of a large packet saves a mapping and an SGE. */
	if (skb_headlen(skb) <= room)
		return skb_headlen(skb);
	return 0;
}

/*
 * Copies the first @copy bytes of @skb into the slot's buffer, behind a wire header
 * of @header_len bytes, and maps the rest. If anything was mapped, the slot now
 * owns @skb. Otherwise the caller still has to free it.
 */
static __always_inline int ipoib_slot_load(struct ib_device *hca, struct ipoib_send_slot *slot,
					   struct sk_buff *skb, u32 header_len, u32 copy)
{
	slot->ud.wr.num_sge = 1;
	if (copy < skb->len) {
		if (ipoib_slot_map(hca, slot, skb, copy))
			return -ENOMEM;
		slot->ud.wr.num_sge += slot->nr_mapped;
		slot->skb = skb;
	}

	if (copy <= skb_headlen(skb))
		memcpy(slot->buffer + header_len, skb->data, copy);
	else
		skb_copy_bits(skb, 0, slot->buffer + header_len, copy);
	slot->sge[0].length = header_len + copy;
	ib_dma_sync_single_for_device(hca, slot->sge[0].addr, header_len + copy, DMA_TO_DEVICE);
	return 0;
}

/* The wire header is built in the slot and not in the skb, whose data a tap may share. */
int ipoib_slot_load_rc(struct ib_device *hca, struct ipoib_send_slot *slot, struct sk_buff *skb,
		       bool extended)
{
	const struct skb_shared_info *shinfo = skb_shinfo(skb);
	u32 header_len;

	if (extended) {
		header_len = ipoib_wire_put_ext_header(slot->buffer, skb->protocol);
		if (skb->ip_summed == CHECKSUM_PARTIAL)
			ipoib_wire_put_partial(slot->buffer, skb_checksum_start_offset(skb),
					       skb->csum_offset);
		if (shinfo->gso_size)
			ipoib_wire_put_gso(slot->buffer, shinfo->gso_size,
					   shinfo->gso_type & SKB_GSO_TCP_ECN);
	} else {
		header_len = ipoib_wire_put_header(slot->buffer, skb->protocol);
	}
	return ipoib_slot_load(hca, slot, skb, header_len,
			       ipoib_slot_copy_len(skb, IPOIB_SLOT_BYTES - header_len));
}

int ipoib_slot_load_ud(struct ib_device *hca, struct ipoib_send_slot *slot, struct sk_buff *skb,
		       struct ipoib_dest dest, u32 qkey)
{
	u32 copy, header_len = ipoib_wire_put_header(slot->buffer, skb->protocol);
	struct ib_ud_wr *ud = &slot->ud;
	bool lso = skb_is_gso(skb);
	int err;

	if (lso)
		copy = skb_tcp_all_headers(skb);
	else
		copy = ipoib_slot_copy_len(skb, IPOIB_SLOT_BYTES - header_len);
	err = ipoib_slot_load(hca, slot, skb, header_len, copy);
	if (unlikely(err))
		return err;

	slot->ah = ipoib_ah_get(dest.ah);
	ud->ah = dest.ah->ibah;
	ud->remote_qpn = dest.qpn;
	ud->remote_qkey = qkey;
	ud->wr.opcode = IB_WR_SEND;
	ud->wr.sg_list = slot->sge;
	if (skb->ip_summed == CHECKSUM_PARTIAL)
		ud->wr.send_flags |= IB_SEND_IP_CSUM;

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

static int ipoib_slots_map_buffers(struct ib_device *hca, struct ipoib_send_slot *slots, u32 count)
{
	void *page = NULL;
	u64 addr = 0;
	u32 i;

	for (i = 0; i < count; i++) {
		u32 offset = (i % IPOIB_SLOTS_PER_PAGE) * IPOIB_SLOT_BYTES;

		if (!offset) {
			page = (void *)get_zeroed_page(GFP_KERNEL);
			if (!page)
				return -ENOMEM;
			addr = ib_dma_map_single(hca, page, PAGE_SIZE, DMA_TO_DEVICE);
			if (ib_dma_mapping_error(hca, addr)) {
				free_page((unsigned long)page);
				return -ENOMEM;
			}
		}
		slots[i].buffer = page + offset;
		slots[i].sge[0].addr = addr + offset;
	}
	return 0;
}

/* Frees the slots and the packets that they still hold. The HCA must be done with them. */
void ipoib_slots_free(struct ib_device *hca, struct ipoib_send_slot *slots, u32 count)
{
	u32 i;

	for (i = 0; i < count; i++)
		ipoib_slot_release(hca, &slots[i], 0);
	for (i = 0; i < count && slots[i].buffer; i += IPOIB_SLOTS_PER_PAGE) {
		ib_dma_unmap_single(hca, slots[i].sge[0].addr, PAGE_SIZE, DMA_TO_DEVICE);
		free_page((unsigned long)slots[i].buffer);
	}
	kvfree(slots);
}

/*
 * Returns @count slots whose work requests are chained in a circle, or NULL.
 * Slots without buffers can send only empty messages.
 */
struct ipoib_send_slot *ipoib_slots_alloc(struct ipoib_port *port, u32 count, bool with_buffers)
{
	struct ipoib_send_slot *slots = kvcalloc(count, sizeof(*slots), GFP_KERNEL);
	u32 i, j;

	if (!slots)
		return NULL;
	if (with_buffers && ipoib_slots_map_buffers(port->hca, slots, count)) {
		ipoib_slots_free(port->hca, slots, count);
		return NULL;
	}

	for (i = 0; i < count; i++) {
		slots[i].ud.wr.next = &slots[(i + 1) % count].ud.wr;
		slots[i].ud.wr.opcode = IB_WR_SEND;
		slots[i].ud.wr.sg_list = slots[i].sge;
		for (j = 0; j < IPOIB_MAX_SEND_SGE; j++)
			slots[i].sge[j].lkey = port->pd->local_dma_lkey;
	}
	return slots;
}
