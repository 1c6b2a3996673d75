// SPDX-License-Identifier: GPL-2.0
/* Checks a received message, builds its skb and hands that to GRO. */

#include "ipoib_qp.h"
#include "ipoib_rx.h"
#include "ipoib_stats.h"

/* A packet up to this size is copied, and its buffer posted again whole. */
#define IPOIB_COPYBREAK		256

static struct sk_buff *ipoib_rx_alloc(struct ipoib_channel *ch, __be16 proto, const void *packet,
				      u32 copy)
{
	struct ipoib_link_header *link;
	struct sk_buff *skb;

	/* Our link header keeps IP aligned, so undo the padding meant for Ethernet. */
	skb = napi_alloc_skb(&ch->napi, NET_IP_ALIGN + sizeof(*link) + IPOIB_COPYBREAK);
	if (unlikely(!skb))
		return NULL;
	skb_reserve(skb, NET_IP_ALIGN);

	/* GRO compares all of the link header. The wire carries no address for it. */
	link = (struct ipoib_link_header *)skb->data;
	*link = (struct ipoib_link_header){ .header.proto = proto };
	skb_reset_mac_header(skb);
	skb_reserve(skb, sizeof(*link));

	__skb_put_data(skb, packet, copy);
	skb->protocol = proto;
	skb_record_rx_queue(skb, ch->index);
	skb_mark_for_recycle(skb);
	return skb;
}

/* Moves the pages with bytes @start to @end - 1 of @buffer to @skb. */
static void ipoib_rx_take_pages(struct ib_device *hca, struct sk_buff *skb,
				struct ipoib_buffer *buffer, u32 start, u32 end)
{
	u32 i, truesize = 0, left = end;

	skb->len += end - start;
	skb->data_len = end - start;

	for (i = 0; left; i++) {
		const struct ib_sge *sge = &buffer->sge[i];
		u32 filled = min(left, sge->length);

		if (i)
			ib_dma_sync_single_for_cpu(hca, sge->addr, filled, DMA_FROM_DEVICE);
		__skb_fill_page_desc(skb, i, buffer->pages[i],
				     ipoib_buffer_offset(buffer, i) + start, filled - start);
		truesize += ipoib_is_page_fragment(sge->length) ? SKB_DATA_ALIGN(sge->length) :
								  PAGE_SIZE;
		left -= filled;
		start = 0;
	}
	skb_shinfo(skb)->nr_frags = i;
	skb->truesize += truesize;
	buffer->missing = i;
}

/* The packet is as the sender's stack held it, so forwarding it stays correct. */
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

/* @data is the start of @buffer. The parsers need no more than its first page. */
static struct sk_buff *ipoib_rx_build(struct ipoib_qp *qp, struct ipoib_buffer *buffer,
				      const void *data, const struct ib_wc *wc)
{
	const struct ipoib_header *header = data + qp->header_offset;
	u32 len, copy, start = qp->header_offset + sizeof(*header);
	struct ipoib_dev *priv = qp->ch->priv;
	struct ipoib_ext_header ext = {};
	struct ipoib_headers headers;
	struct sk_buff *skb;

	if (qp->extended)
		start = sizeof(ext);
	if (unlikely(wc->byte_len <= start)) {
		if (qp->extended && !wc->byte_len)
			qp->ops->event(qp, IPOIB_QP_FENCE);
		else
			ipoib_count(priv, qp->extended ? IPOIB_RX_BAD_HEADER : IPOIB_RX_MALFORMED);
		return NULL;
	}

	len = wc->byte_len - start;
	headers = ipoib_wire_headers(header->proto, data + start, len);
	if (qp->extended) {
		ext = *(const struct ipoib_ext_header *)data;
		if (unlikely(!ipoib_wire_ext_valid(&ext, headers, qp->rx_features))) {
			ipoib_count(priv, IPOIB_RX_BAD_HEADER);
			return NULL;
		}
	}

	/* With just the headers in the linear part, GRO can merge the pages. */
	copy = len <= IPOIB_COPYBREAK ? len : headers.len;
	skb = ipoib_rx_alloc(qp->ch, header->proto, data + start, copy);
	if (unlikely(!skb)) {
		ipoib_count(priv, IPOIB_RX_NO_MEMORY);
		return NULL;
	}
	if (copy < len)
		ipoib_rx_take_pages(priv->port->hca, skb, buffer, start + copy, wc->byte_len);
	if (ext.flags)
		ipoib_rx_set_partial(skb, &ext, headers);

	if (qp->ops->screen && !qp->ops->screen(qp, skb, data, wc)) {
		consume_skb(skb);
		return NULL;
	}
	return skb;
}

void ipoib_rx(struct ipoib_qp *qp, struct ipoib_buffer *buffer, const struct ib_wc *wc)
{
	const void *data = page_address(buffer->pages[0]) + ipoib_buffer_offset(buffer, 0);
	u32 first = min(wc->byte_len, buffer->sge[0].length);
	struct ib_device *hca = qp->ibqp->device;
	struct sk_buff *skb;

	if (likely(first))
		ib_dma_sync_single_for_cpu(hca, buffer->sge[0].addr, first, DMA_FROM_DEVICE);
	skb = ipoib_rx_build(qp, buffer, data, wc);
	if (!buffer->missing && first)
		ib_dma_sync_single_for_device(hca, buffer->sge[0].addr, first, DMA_FROM_DEVICE);
	if (unlikely(!skb))
		return;

	__this_cpu_inc(qp->traffic->rx_packets);
	__this_cpu_add(qp->traffic->rx_bytes, skb->len + sizeof(struct ipoib_header));
	napi_gro_receive(&qp->ch->napi, skb);
}
