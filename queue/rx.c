// SPDX-License-Identifier: GPL-2.0
/* Checks a received message, builds its skb and hands that to the stack. */

#include <linux/hash.h>
#include <net/busy_poll.h>

#include "common/stats.h"
#include "packet/offload.h"
#include "packet/restore.h"
#include "queue/qp.h"
#include "queue/rx.h"

/* A packet up to this size is copied, and its buffer posted again whole. */
#define IPOIB_COPYBREAK		256
static_assert(IPOIB_MAX_TUNNEL_HEADERS <= IPOIB_COPYBREAK);

/*
 * A large page holds the pieces of many packets, and any of them can pin it. So with
 * large pages, a packet of up to IPOIB_SLAB_PACKET bytes is copied into the slab, and so
 * are the headers of longer packets.
 */
#define IPOIB_LARGE_PAGES	(PAGE_SIZE > IPOIB_SMALL_PIECE)
#define IPOIB_SLAB_PACKET	(min_t(u32, PAGE_SIZE, IPOIB_LARGE_PIECE) / 2)

/* The link header ends on a cache line, which keeps IP aligned. */
#define IPOIB_RX_HEADROOM	SKB_DATA_ALIGN(NET_SKB_PAD + sizeof(struct ipoib_link_header))

/*
 * Writes a link header for @proto in front of @skb->data. The message carries no link address,
 * so that field is zeroed, because GRO compares the whole header.
 */
static __always_inline void ipoib_rx_put_link_header(struct sk_buff *skb, __be16 proto)
{
	struct ipoib_link_header *link = (struct ipoib_link_header *)skb->data - 1;

	skb_set_mac_header(skb, -(int)sizeof(*link));
	*link = (struct ipoib_link_header){ .header.proto = proto };
}

/*
 * Allocates an skb whose payload will be pieces of a receive buffer. Its head is a fragment
 * of a page from the pool, and can pin that whole page. That is tolerable here, because the
 * first piece as a rule adds as much as a page to the skb's truesize.
 *
 * Taking the address of offset makes the compiler add a stack protector. The function is
 * not inline, so that small packets do not pay for that check.
 */
static noinline struct sk_buff *ipoib_rx_alloc_paged(struct ipoib_channel *ch)
{
	u32 size = SKB_DATA_ALIGN(IPOIB_RX_HEADROOM + IPOIB_COPYBREAK) +
		   SKB_DATA_ALIGN(sizeof(struct skb_shared_info));
	unsigned int offset;
	struct sk_buff *skb;
	struct page *page;

	page = page_pool_dev_alloc_frag(ch->pool, &offset, size);
	if (unlikely(!page))
		return NULL;
	skb = napi_build_skb(page_address(page) + offset, size);
	if (unlikely(!skb))
		page_pool_put_full_page(ch->pool, page, true);
	return skb;
}

/*
 * Allocates an skb whose head comes from the slab. A head that was a fragment of a page
 * from the pool could pin that whole page, which is about five times a small skb's
 * truesize.
 */
static __always_inline struct sk_buff *ipoib_rx_alloc_linear(u32 len)
{
	return __alloc_skb(IPOIB_RX_HEADROOM + len, GFP_ATOMIC | __GFP_NOWARN,
			   SKB_ALLOC_RX | SKB_ALLOC_NAPI, NUMA_NO_NODE);
}

/* Sets up a new @skb, and copies @copy bytes of @packet in. */
static __always_inline void ipoib_rx_fill(struct ipoib_channel *ch, struct sk_buff *skb,
					  __be16 proto, const void *packet, u32 copy)
{
	/* Mark even an skb without pool pages: GRO and TCP join only skbs whose marks agree. */
	skb_mark_for_recycle(skb);
	skb_reserve(skb, IPOIB_RX_HEADROOM);
	ipoib_rx_put_link_header(skb, proto);

	/*
	 * If the compiler knew the bound on @copy, it would inline a slow string
	 * instruction.
	 */
	OPTIMIZER_HIDE_VAR(copy);
	__skb_put_data(skb, packet, copy);
	skb->dev = ch->napi.dev;
	skb->protocol = proto;
	skb_record_rx_queue(skb, ch->index);
}

/* Appends a copy of bytes @start to @end - 1 of @buffer to @skb. @buffer keeps its pieces. */
static void ipoib_rx_copy_all(struct ipoib_channel *ch, struct sk_buff *skb,
			      struct ipoib_buffer *buffer, u32 start, u32 end)
{
	const struct ipoib_piece *piece = ipoib_buffer_pieces(buffer);
	const struct ib_sge *sge = buffer->wr.sg_list;
	struct ib_device *hca = ch->priv->port->hca;
	u32 len = min(end, sge->length);

	/* The caller syncs the first piece. */
	__skb_put_data(skb, page_address(piece->page) + piece->offset + start, len - start);
	for (end -= len; end; end -= len) {
		piece++;
		sge++;
		len = min(end, sge->length);
		ib_dma_sync_single_for_cpu(hca, sge->addr, len, DMA_FROM_DEVICE);
		__skb_put_data(skb, page_address(piece->page) + piece->offset, len);
		ib_dma_sync_single_for_device(hca, sge->addr, len, DMA_FROM_DEVICE);
	}
}

/*
 * Appends copies of bytes @start to @end - 1 of @piece to @skb, in small pieces. Returns
 * where it stopped, which is before @end only if memory ran out.
 */
static noinline u32 ipoib_rx_copy_piece(struct ipoib_channel *ch, struct sk_buff *skb,
					const struct ipoib_piece *piece, u32 start, u32 end)
{
	const void *data = page_address(piece->page) + piece->offset;

	while (start < end) {
		u32 len = min_t(u32, end - start, IPOIB_SMALL_PIECE);
		unsigned int offset;
		struct page *page;

		page = page_pool_dev_alloc_frag(ch->pool, &offset, IPOIB_SMALL_PIECE);
		if (!page)
			break;
		memcpy(page_address(page) + offset, data + start, len);
		skb_fill_page_desc(skb, skb_shinfo(skb)->nr_frags, page, offset, len);
		skb->truesize += IPOIB_SMALL_PIECE;
		start += len;
	}
	return start;
}

/*
 * Cuts the first @length bytes off a piece. Its truesize is not reduced, because the skb
 * that later takes the rest still pins the memory of the whole piece.
 */
static void ipoib_piece_shorten(struct ipoib_piece *piece, struct ib_sge *sge, u32 length)
{
	piece->offset += length;
	sge->addr += length;
	sge->length -= length;
}

/*
 * Attaches bytes @start to @end - 1 of @buffer to @skb as page fragments, and
 * removes the pieces that hold them from @buffer. @start lies in the first piece,
 * which the caller has already synced for the CPU.
 *
 * A packet of less than half a large piece would pin the whole piece, so its data is
 * copied. The piece then gives up the bytes that the packet filled, and small pieces
 * take their place: the next such packet needs no copy.
 */
static __always_inline void ipoib_rx_take_pieces(struct ipoib_channel *ch, struct sk_buff *skb,
						 struct ipoib_buffer *buffer, u32 start, u32 end)
{
	struct ipoib_piece *piece = ipoib_buffer_pieces(buffer);
	struct ib_sge *sge = buffer->wr.sg_list;
	u32 i, taken = 0;

	skb->len += end - start;
	skb->data_len = end - start;

	/* At the usual MTUs, a plain peer's packet or a datagram takes one small piece. */
	if (end <= sge->length && sge->length <= IPOIB_SMALL_PIECE) {
		skb_fill_page_desc(skb, 0, piece->page, piece->offset + start, end - start);
		skb->truesize += piece->truesize;
		buffer->missing = sge->length;
		buffer->wr.sg_list++;
		buffer->wr.num_sge--;
		return;
	}

	for (i = 0; taken < end; start = 0) {
		u32 filled = min(end - taken, sge->length);
		u32 needed = round_up(filled, IPOIB_SMALL_PIECE);

		if (i)
			ib_dma_sync_single_for_cpu(ch->priv->port->hca, sge->addr, filled,
						   DMA_FROM_DEVICE);

		if (unlikely(needed < sge->length) && end <= IPOIB_LARGE_PIECE / 2) {
			skb_shinfo(skb)->nr_frags = i;
			start = ipoib_rx_copy_piece(ch, skb, piece, start, filled);
			i = skb_shinfo(skb)->nr_frags;
			if (likely(start == filled)) {
				ipoib_piece_shorten(piece, sge, needed);
				taken += needed;
				break;
			}
		}

		__skb_fill_page_desc(skb, i++, piece->page, piece->offset + start, filled - start);
		skb->truesize += piece++->truesize;
		taken += sge++->length;
		buffer->wr.num_sge--;
	}
	skb_shinfo(skb)->nr_frags = i;
	buffer->wr.sg_list = sge;
	buffer->missing = taken;
}

/*
 * Hashes a TCP or UDP packet's addresses and ports, as a NIC would. We have found its
 * headers anyway, and the hash spares GRO, RPS and tunnels a dissection of their own.
 */
static __always_inline void ipoib_rx_set_hash(struct sk_buff *skb, struct ipoib_headers headers,
					      u64 seed)
{
	const struct ipv6hdr *ipv6 = (const void *)skb->data;
	const struct iphdr *ipv4 = (const void *)skb->data;
	u32 source, destination, ports, hash;

	if (!headers.l4_proto || !(skb->dev->features & NETIF_F_RXHASH))
		return;

	ports = *(const u32 *)(skb->data + headers.l4_start);
	if (skb->protocol == htons(ETH_P_IP)) {
		source = (__force u32)ipv4->saddr;
		destination = (__force u32)ipv4->daddr;
	} else {
		source = ipv6_addr_hash(&ipv6->saddr);
		destination = ipv6_addr_hash(&ipv6->daddr);
	}
	hash = hash_64(((u64)destination << 32 | source) ^ seed, 32);
	hash = hash_64(((u64)ports << 32 | hash) ^ seed, 32);
	skb_set_hash(skb, hash ? hash : 1, PKT_HASH_TYPE_L4);
}

/*
 * Returns an skb for bytes @start to @end - 1 of @buffer, whose first piece is at @data, or
 * NULL if there is no memory. A small packet is copied whole. Of a larger one, only the
 * @header_len bytes of headers go into the linear part, so that GRO can merge the pages.
 */
static __always_inline struct sk_buff *ipoib_rx_skb(struct ipoib_channel *ch,
						    struct ipoib_buffer *buffer, const void *data,
						    u32 start, u32 end, __be16 proto,
						    u32 header_len)
{
	u32 len = end - start;
	struct sk_buff *skb;

	if (len <= IPOIB_COPYBREAK)
		skb = ipoib_rx_alloc_linear(len);
	else if (IPOIB_LARGE_PAGES)
		skb = ipoib_rx_alloc_linear(len <= IPOIB_SLAB_PACKET ? len : IPOIB_COPYBREAK);
	else
		skb = ipoib_rx_alloc_paged(ch);

	if (unlikely(!skb)) {
		ipoib_count(ch->priv, IPOIB_RX_NO_MEMORY);
	} else if (len <= IPOIB_COPYBREAK) {
		ipoib_rx_fill(ch, skb, proto, data + start, len);
	} else {
		ipoib_rx_fill(ch, skb, proto, data + start, header_len);
		if (IPOIB_LARGE_PAGES && len <= IPOIB_SLAB_PACKET)
			ipoib_rx_copy_all(ch, skb, buffer, start + header_len, end);
		else
			ipoib_rx_take_pieces(ch, skb, buffer, start + header_len, end);
	}
	return skb;
}

/* Returns an skb for an extended message with IPOIB_EXT_TUNNEL, or NULL if it is dropped. */
static noinline struct sk_buff *ipoib_rx_tunnel(struct ipoib_qp *qp, struct ipoib_buffer *buffer,
						const struct ipoib_ext_header *ext, u32 end)
{
	u32 len = end - sizeof(*ext);
	struct ipoib_headers outer = ipoib_wire_headers(ext->header.proto, ext + 1, len);
	struct ipoib_tunnel tunnel;
	struct sk_buff *skb;

	if (!ipoib_wire_get_tunnel(ext, ext + 1, len, outer, qp->rx_features, &tunnel)) {
		ipoib_count(qp->ch->priv, IPOIB_RX_BAD_HEADER);
		return NULL;
	}
	skb = ipoib_rx_skb(qp->ch, buffer, ext, sizeof(*ext), end, ext->header.proto,
			   tunnel.inner.len);
	if (skb) {
		ipoib_offload_get_tunnel(skb, ext, outer, &tunnel);
		ipoib_rx_set_hash(skb, outer, qp->ch->priv->hash_seed);
	}
	return skb;
}

/* Returns an skb for an extended message of @end bytes, or NULL if it is dropped or a fence. */
static struct sk_buff *ipoib_rx_extended(struct ipoib_qp *qp, struct ipoib_buffer *buffer,
					 const struct ipoib_ext_header *ext, u32 end)
{
	u32 len = end - sizeof(*ext);
	struct ipoib_headers headers;
	struct sk_buff *skb;

	if (unlikely(end <= sizeof(*ext))) {
		if (end)
			goto bad_header;
		qp->ops->event(qp, IPOIB_QP_FENCE);
		return NULL;
	}
	if (unlikely(ext->flags & IPOIB_EXT_TUNNEL))
		return ipoib_rx_tunnel(qp, buffer, ext, end);

	headers = ipoib_wire_headers(ext->header.proto, ext + 1, len);
	if (unlikely(!ipoib_wire_ext_valid(ext, ext + 1, len, headers, qp->rx_features)))
		goto bad_header;
	skb = ipoib_rx_skb(qp->ch, buffer, ext, sizeof(*ext), end, ext->header.proto, headers.len);
	if (unlikely(!skb))
		return NULL;
	/*
	 * A small packet is linear, and unless it is GSO it never keeps a partial checksum.
	 * Finish that checksum here, which is cheaper than leaving it to ipoib_restore().
	 */
	if (len <= IPOIB_COPYBREAK && ext->flags && !ext->gso_type)
		ipoib_restore_linear(skb, headers.l4_start, le16_to_cpu(ext->csum_offset));
	else if (ext->flags)
		ipoib_offload_get(skb, ext, headers);
	ipoib_rx_set_hash(skb, headers, qp->ch->priv->hash_seed);
	return skb;

bad_header:
	ipoib_count(qp->ch->priv, IPOIB_RX_BAD_HEADER);
	return NULL;
}

/*
 * Marks the checksum of datagram @skb as verified if the HCA has checked it, and applies @qp's
 * rx_filter. Returns false if @skb is to be dropped. IPv4 without a GRH, which is unicast and
 * the usual case, skips the filter.
 */
static __always_inline bool ipoib_rx_datagram(struct ipoib_qp *qp, struct sk_buff *skb,
					      const void *data, const struct ib_wc *wc)
{
	if ((wc->wc_flags & IB_WC_IP_CSUM_OK) && qp->verifies_checksums &&
	    (skb->dev->features & NETIF_F_RXCSUM))
		skb->ip_summed = CHECKSUM_UNNECESSARY;
	if (!(wc->wc_flags & IB_WC_GRH) && skb->protocol == htons(ETH_P_IP))
		return true;
	return qp->ops->rx_filter(qp, skb, data, wc);
}

/* Returns an skb for a plain message or a datagram, or NULL if it is dropped. */
static struct sk_buff *ipoib_rx_plain(struct ipoib_qp *qp, struct ipoib_buffer *buffer,
				      const void *data, const struct ib_wc *wc)
{
	const struct ipoib_header *header = data + qp->header_offset;
	u32 start = qp->header_offset + sizeof(*header);
	struct ipoib_headers headers;
	struct sk_buff *skb;

	if (unlikely(wc->byte_len <= start)) {
		ipoib_count(qp->ch->priv, IPOIB_RX_MALFORMED);
		return NULL;
	}

	headers = ipoib_wire_headers(header->proto, header + 1, wc->byte_len - start);
	skb = ipoib_rx_skb(qp->ch, buffer, data, start, wc->byte_len, header->proto, headers.len);
	if (unlikely(!skb))
		return NULL;
	ipoib_rx_set_hash(skb, headers, qp->ch->priv->hash_seed);

	if (qp->header_offset && !ipoib_rx_datagram(qp, skb, data, wc)) {
		consume_skb(skb);
		return NULL;
	}
	return skb;
}

/*
 * Returns whether @skb is worth passing to GRO. GRO gains nothing for a small packet, which was
 * copied, or for a packet so large that two would exceed GRO's limit. Nor does it for a GSO
 * packet, which already holds all that its sender sent at once, unless it may be a piece of a
 * BIG TCP packet.
 */
static __always_inline bool ipoib_rx_may_merge(const struct sk_buff *skb)
{
	const struct skb_shared_info *shinfo = skb_shinfo(skb);
	u32 limit;

	if (IPOIB_LARGE_PAGES ? skb->len <= IPOIB_COPYBREAK : !skb_is_nonlinear(skb))
		return false;
	limit = netif_get_gro_max_size(skb->dev, skb);
	if (shinfo->gso_size &&
	    (limit <= GRO_LEGACY_MAX_SIZE || (shinfo->gso_type & SKB_GSO_DODGY)))
		return false;
	return 2 * skb->len < limit;
}

/*
 * Passes @skb to the stack. A packet that gains nothing from GRO bypasses it, unless GRO may
 * still hold earlier packets, which it would overtake. In that case the packet goes through GRO
 * too, and asks ipoib_poll() for a flush, after which packets can bypass GRO again.
 */
static __always_inline void ipoib_rx_deliver(struct ipoib_channel *ch, struct sk_buff *skb)
{
	if (ipoib_rx_may_merge(skb)) {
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

static noinline void ipoib_rx_deliver_restored(struct ipoib_channel *ch, struct sk_buff *skb)
{
	bool segmented = skb_is_gso(skb);
	struct sk_buff *list = ipoib_restore(skb), *next;

	if (IS_ERR(list)) {
		ipoib_count(ch->priv,
			    list == ERR_PTR(-ENOMEM) ? IPOIB_RX_NO_MEMORY : IPOIB_RX_MALFORMED);
		return;
	}
	if (!segmented) {
		ipoib_rx_deliver(ch, list);
		return;
	}

	/* GRO joins as many segments as its limits allow, and passes the others on in batches. */
	ipoib_count(ch->priv, IPOIB_RX_SEGMENTED);
	ch->gro_used = true;
	skb_list_walk_safe(list, skb, next) {
		skb_mark_not_on_list(skb);
		ipoib_rx_put_link_header(skb, skb->protocol);
		napi_gro_receive(&ch->napi, skb);
		/* Each segment is work for the stack, which ipoib_poll() charges to its budget. */
		if (next)
			ch->load.packets++;
	}
}

static void ipoib_rx_count(struct ipoib_qp *qp, u32 len)
{
	struct ipoib_channel_load *load = &qp->ch->load;

	ipoib_count_rx(qp->traffic, len + sizeof(struct ipoib_header));
	qp->rx_bytes += len;
	qp->rx_packets++;
	/* Count even if moderation is not adaptive: testing for that would cost as much. */
	load->packets++;
	load->bytes += len;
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
	/* The first piece is large enough to hold all headers. */
	if (qp->extended)
		skb = ipoib_rx_extended(qp, buffer, data, wc->byte_len);
	else
		skb = ipoib_rx_plain(qp, buffer, data, wc);
	/* If the skb did not take the first piece, the HCA gets it back. */
	if (!buffer->missing && first)
		ib_dma_sync_single_for_device(hca, sge->addr, first, DMA_FROM_DEVICE);
	if (unlikely(!skb))
		return;

	ipoib_rx_count(qp, skb->len);
	if (skb->ip_summed == CHECKSUM_PARTIAL && !ipoib_keep_offloads(skb))
		ipoib_rx_deliver_restored(qp->ch, skb);
	else
		ipoib_rx_deliver(qp->ch, skb);
}
