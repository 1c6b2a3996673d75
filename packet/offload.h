/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Translates between an skb's checksum and GSO state and the header of an extended
 * message. The receiver's skb ends up as the sender's was, and packet/restore.h then
 * decides whether the stack may have it like that.
 */
#ifndef IPOIB_OFFLOAD_H
#define IPOIB_OFFLOAD_H

#include <linux/skbuff.h>

#include "packet/headers.h"

/* A train is a UDP GSO packet: one skb that stands for several datagrams. */
static inline bool ipoib_is_train(const struct sk_buff *skb)
{
	return skb_is_gso(skb) && (skb_shinfo(skb)->gso_type & SKB_GSO_UDP_L4);
}

static inline u8 ipoib_offload_wire_gso_type(u32 gso_type)
{
	u8 ecn = gso_type & SKB_GSO_TCP_ECN ? IPOIB_EXT_GSO_ECN : 0;

	if (gso_type & SKB_GSO_UDP_L4)
		return IPOIB_EXT_GSO_UDP;
	return ecn | (gso_type & SKB_GSO_TCPV4 ? IPOIB_EXT_GSO_TCPV4 : IPOIB_EXT_GSO_TCPV6);
}

/* Writes the header for @skb, and returns its length. */
static __always_inline u32 ipoib_offload_put(struct ipoib_ext_header *ext,
					     const struct sk_buff *skb)
{
	const struct skb_shared_info *shinfo = skb_shinfo(skb);
	u32 link_len = skb->inner_network_header - skb->inner_mac_header;
	u32 len = ipoib_wire_put_ext_header(ext, skb->protocol);

	if (skb->ip_summed != CHECKSUM_PARTIAL)
		return len;

	ipoib_wire_put_partial(ext, skb_checksum_start_offset(skb), skb->csum_offset);
	if (skb->encapsulation)
		ipoib_wire_put_tunnel(ext, skb_inner_network_offset(skb), link_len == ETH_HLEN);
	if (shinfo->gso_size)
		ipoib_wire_put_gso(ext, ipoib_offload_wire_gso_type(shinfo->gso_type),
				   shinfo->gso_size);
	return len;
}

u32 ipoib_tunnel_gso_type(__be16 outer_proto, u8 payload_proto, bool checksummed);
bool ipoib_offload_accepted(const struct sk_buff *skb, u32 features);
void ipoib_offload_unfinish_outer(struct sk_buff *skb);

void ipoib_offload_get_gso(struct sk_buff *skb, const struct ipoib_ext_header *ext,
			   u32 header_len);
void ipoib_offload_get_tunnel(struct sk_buff *skb, const struct ipoib_ext_header *ext,
			      struct ipoib_headers outer, const struct ipoib_tunnel *tunnel);

/* Applies a valid header with IPOIB_EXT_PARTIAL to @skb, whose packet has these @headers. */
static __always_inline void ipoib_offload_get(struct sk_buff *skb,
					      const struct ipoib_ext_header *ext,
					      struct ipoib_headers headers)
{
	skb->ip_summed = CHECKSUM_PARTIAL;
	skb->csum_start = skb_headroom(skb) + headers.l4_start;
	skb->csum_offset = le16_to_cpu(ext->csum_offset);
	skb_set_transport_header(skb, headers.l4_start);
	if (ext->gso_type)
		ipoib_offload_get_gso(skb, ext, headers.len);
}

#endif
