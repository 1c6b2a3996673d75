// SPDX-License-Identifier: GPL-2.0
/* Checks a received message, builds its skb and hands that to the stack. */

#include <net/busy_poll.h>

#include "common/stats.h"
#include "queue/qp.h"
#include "queue/rx.h"

/* A packet up to this size is copied, and its buffer posted again whole. */
#define IPOIB_COPYBREAK		256

/* The link header ends on a cache line, which keeps IP aligned. */
#define IPOIB_RX_HEADROOM	SKB_DATA_ALIGN(NET_SKB_PAD + sizeof(struct ipoib_link_header))

/* Allocates an skb with @room bytes of linear space, and copies @copy bytes of @packet in. */
static struct sk_buff *ipoib_rx_alloc(struct ipoib_channel *ch, __be16 proto, const void *packet,
				      u32 copy, u32 room)
{
	u32 size = SKB_DATA_ALIGN(IPOIB_RX_HEADROOM + room) +
		   SKB_DATA_ALIGN(sizeof(struct skb_shared_info));
	struct ipoib_link_header *link;
	unsigned int offset;
	struct sk_buff *skb;
	struct page *page;

	page = page_pool_dev_alloc_frag(ch->pool, &offset, size);
	if (unlikely(!page))
		return NULL;
	skb = napi_build_skb(page_address(page) + offset, size);
	if (unlikely(!skb)) {
		page_pool_put_full_page(ch->pool, page, true);
		return NULL;
	}
	skb_mark_for_recycle(skb);

	/* GRO compares the whole link header, so zero the address, which the wire lacks. */
	skb_reserve(skb, IPOIB_RX_HEADROOM);
	skb_set_mac_header(skb, -(int)sizeof(*link));
	link = (struct ipoib_link_header *)skb->data - 1;
	*link = (struct ipoib_link_header){ .header.proto = proto };

	/*
	 * If the compiler knew the bound on @copy, it would inline a slow string
	 * instruction.
	 */
	OPTIMIZER_HIDE_VAR(copy);
	__skb_put_data(skb, packet, copy);
	skb->dev = ch->napi.dev;
	skb->protocol = proto;
	skb_record_rx_queue(skb, ch->index);
	return skb;
}

/*
 * Attaches bytes @start to @end - 1 of @buffer to @skb as page fragments, and
 * removes the pieces that hold them from @buffer. @start lies in the first piece,
 * which the caller has already synced for the CPU.
 */
static void ipoib_rx_take_pieces(struct ib_device *hca, struct sk_buff *skb,
				 struct ipoib_buffer *buffer, u32 start, u32 end)
{
	const struct ipoib_piece *piece = ipoib_buffer_pieces(buffer);
	struct ib_sge *sge = buffer->wr.sg_list;
	u32 i, taken = 0;

	skb->len += end - start;
	skb->data_len = end - start;

	for (i = 0; taken < end; i++, piece++, sge++) {
		u32 filled = min(end - taken, sge->length);

		if (i)
			ib_dma_sync_single_for_cpu(hca, sge->addr, filled, DMA_FROM_DEVICE);
		__skb_fill_page_desc(skb, i, piece->page, piece->offset + start, filled - start);
		skb->truesize += piece->truesize;
		taken += sge->length;
		start = 0;
	}
	skb_shinfo(skb)->nr_frags = i;
	buffer->wr.sg_list = sge;
	buffer->wr.num_sge -= i;
	buffer->missing = taken;
}

/*
 * Restores the checksum and GSO state that the packet had in the sender's stack.
 * The local stack then trusts the checksum, and a device that forwards the packet
 * can still finish and segment it.
 */
static void ipoib_rx_set_partial(struct sk_buff *skb, const struct ipoib_ext_header *ext,
				 struct ipoib_headers headers)
{
	struct skb_shared_info *shinfo = skb_shinfo(skb);
	u32 gso_size = le16_to_cpu(ext->gso_size);
	u32 payload = skb->len - headers.len;

	skb->ip_summed = CHECKSUM_PARTIAL;
	skb->csum_start = skb_headroom(skb) + headers.l4_start;
	skb->csum_offset = le16_to_cpu(ext->csum_offset);
	skb_set_transport_header(skb, headers.l4_start);
	if (!ext->gso_type || payload <= gso_size)
		return;

	shinfo->gso_size = gso_size;
	shinfo->gso_segs = DIV_ROUND_UP(payload, gso_size);
	shinfo->gso_type = SKB_GSO_DODGY |
			   (skb->protocol == htons(ETH_P_IP) ? SKB_GSO_TCPV4 : SKB_GSO_TCPV6);
	if (ext->gso_type & IPOIB_EXT_GSO_ECN)
		shinfo->gso_type |= SKB_GSO_TCP_ECN;
}

/*
 * Returns an skb for the message in @buffer, or NULL if it is dropped or is a
 * fence. @data points to the first piece, which is large enough to hold all
 * headers.
 */
static struct sk_buff *ipoib_rx_build(struct ipoib_qp *qp, struct ipoib_buffer *buffer,
				      const void *data, const struct ib_wc *wc)
{
	const struct ipoib_header *header = data + qp->header_offset;
	u32 start = qp->header_offset + sizeof(*header);
	const struct ipoib_ext_header *ext = data;
	struct ipoib_dev *priv = qp->ch->priv;
	struct ipoib_headers headers = {};
	struct sk_buff *skb;
	u32 len, copy;

	if (qp->extended)
		start = sizeof(*ext);
	if (unlikely(wc->byte_len <= start)) {
		if (qp->extended && !wc->byte_len)
			qp->ops->event(qp, IPOIB_QP_FENCE);
		else
			ipoib_count(priv, qp->extended ? IPOIB_RX_BAD_HEADER : IPOIB_RX_MALFORMED);
		return NULL;
	}

	len = wc->byte_len - start;
	if (qp->extended || len > IPOIB_COPYBREAK)
		headers = ipoib_wire_headers(header->proto, data + start, len);
	if (qp->extended && unlikely(!ipoib_wire_ext_valid(ext, headers, qp->rx_features))) {
		ipoib_count(priv, IPOIB_RX_BAD_HEADER);
		return NULL;
	}

	/* With just the headers in the linear part, GRO can merge the pages. */
	copy = len <= IPOIB_COPYBREAK ? len : headers.len;
	skb = ipoib_rx_alloc(qp->ch, header->proto, data + start, copy,
			     min_t(u32, len, IPOIB_COPYBREAK));
	if (unlikely(!skb)) {
		ipoib_count(priv, IPOIB_RX_NO_MEMORY);
		return NULL;
	}
	if (copy < len)
		ipoib_rx_take_pieces(priv->port->hca, skb, buffer, start + copy, wc->byte_len);
	if (qp->extended && ext->flags)
		ipoib_rx_set_partial(skb, ext, headers);

	if (qp->ops->rx_filter && !qp->ops->rx_filter(qp, skb, data, wc)) {
		consume_skb(skb);
		return NULL;
	}
	return skb;
}

/*
 * A small packet, which was copied and so is linear, gains nothing from GRO and
 * bypasses it. But if GRO may still hold earlier packets, that would reorder them.
 * In that case the small packet goes through GRO too, and asks ipoib_channel_poll()
 * for a flush, after which small packets can bypass GRO again.
 */
static void ipoib_rx_deliver(struct ipoib_channel *ch, struct sk_buff *skb)
{
	if (skb_is_nonlinear(skb)) {
		ch->gro_used = true;
		napi_gro_receive(&ch->napi, skb);
	} else if (ch->gro_used) {
		ch->gro_flush_wanted = true;
		napi_gro_receive(&ch->napi, skb);
	} else {
		skb_mark_napi_id(skb, &ch->napi);
		netif_receive_skb(skb);
	}
}

/* Passes the message in @buffer to the stack. The skb may take pieces out of @buffer. */
void ipoib_rx(struct ipoib_qp *qp, struct ipoib_buffer *buffer, const struct ib_wc *wc)
{
	const struct ipoib_piece *piece = ipoib_buffer_pieces(buffer);
	const void *data = page_address(piece->page) + piece->offset;
	const struct ib_sge *sge = buffer->wr.sg_list;
	u32 first = min(wc->byte_len, sge->length);
	struct ib_device *hca = qp->ibqp->device;
	struct sk_buff *skb;

	if (likely(first))
		ib_dma_sync_single_for_cpu(hca, sge->addr, first, DMA_FROM_DEVICE);
	skb = ipoib_rx_build(qp, buffer, data, wc);
	/* If the skb did not take the first piece, the HCA gets it back. */
	if (!buffer->missing && first)
		ib_dma_sync_single_for_device(hca, sge->addr, first, DMA_FROM_DEVICE);
	if (unlikely(!skb))
		return;

	ipoib_count_rx(qp->traffic, skb->len + sizeof(struct ipoib_header));
	qp->rx_bytes += skb->len;
	ipoib_rx_deliver(qp->ch, skb);
}
