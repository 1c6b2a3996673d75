// SPDX-License-Identifier: GPL-2.0
/* The parts of packet/offload.h that a plain small packet does not need. */

#include <linux/in.h>
#include <net/ip6_checksum.h>
#include <net/udp.h>

#include "packet/offload.h"

static u32 ipoib_offload_skb_gso_type(u8 wire_type)
{
	u32 ecn = wire_type & IPOIB_EXT_GSO_ECN ? SKB_GSO_TCP_ECN : 0;

	switch (wire_type & ~IPOIB_EXT_GSO_ECN) {
	case IPOIB_EXT_GSO_TCPV4:
		return SKB_GSO_TCPV4 | ecn;
	case IPOIB_EXT_GSO_TCPV6:
		return SKB_GSO_TCPV6 | ecn;
	default:
		return SKB_GSO_UDP_L4;
	}
}

u32 ipoib_tunnel_gso_type(__be16 outer_proto, u8 payload_proto, bool checksummed)
{
	switch (payload_proto) {
	case IPPROTO_UDP:
		return checksummed ? SKB_GSO_UDP_TUNNEL_CSUM : SKB_GSO_UDP_TUNNEL;
	case IPPROTO_GRE:
		return checksummed ? SKB_GSO_GRE_CSUM : SKB_GSO_GRE;
	default:
		return outer_proto == htons(ETH_P_IP) ? SKB_GSO_IPXIP4 : SKB_GSO_IPXIP6;
	}
}

/*
 * Returns whether a peer with these @features would accept @skb, which has a partial
 * checksum, and give it the same GSO type. The stack has more kinds of tunnel than the
 * extension, so we put the header through the peer's own checks.
 */
bool ipoib_offload_accepted(const struct sk_buff *skb, u32 features)
{
	u8 copy[IPOIB_MAX_TUNNEL_HEADERS] __aligned(4);
	struct ipoib_headers headers;
	struct ipoib_ext_header ext;
	struct ipoib_tunnel tunnel;
	const void *packet;
	u32 gso_type;

	packet = skb_header_pointer(skb, 0, min_t(u32, skb->len, sizeof(copy)), copy);
	if (!packet)
		return false;
	headers = ipoib_wire_headers(skb->protocol, packet, skb->len);
	ipoib_offload_put(&ext, skb);
	gso_type = ipoib_offload_skb_gso_type(ext.gso_type);

	if (skb->encapsulation) {
		if (!ipoib_wire_get_tunnel(&ext, packet, skb->len, headers, features, &tunnel))
			return false;
		gso_type |= ipoib_tunnel_gso_type(skb->protocol, headers.payload_proto,
						  tunnel.checksummed);
	} else if (!ipoib_wire_ext_valid(&ext, packet, skb->len, headers, features)) {
		return false;
	}
	return !skb_is_gso(skb) || (skb_shinfo(skb)->gso_type & ~SKB_GSO_DODGY) == gso_type;
}

/* Sets a tunnel's UDP checksum to the sum of the pseudo-header, as segmentation expects it. */
void ipoib_offload_unfinish_outer(struct sk_buff *skb)
{
	const struct ipv6hdr *ipv6 = (const void *)skb->data;
	const struct iphdr *ipv4 = (const void *)skb->data;
	u32 len = skb->len - skb_transport_offset(skb);

	/*
	 * With IPv6 extension headers the checksum is left alone. One of them may be a
	 * routing header, and then ipv6->daddr is not the final destination, which the
	 * pseudo-header must have.
	 */
	if (skb->protocol == htons(ETH_P_IP))
		udp_hdr(skb)->check = ~udp_v4_check(len, ipv4->saddr, ipv4->daddr, 0);
	else if (ipv6->nexthdr == IPPROTO_UDP)
		udp_hdr(skb)->check = ~udp_v6_check(len, &ipv6->saddr, &ipv6->daddr, 0);
}

/*
 * Gives a received @skb the GSO state that @ext describes.
 *
 * SKB_GSO_DODGY marks that state as untrusted, and also keeps GRO from joining packets. TCP
 * outside a tunnel has been checked in full and goes without the flag, so that the pieces
 * of a BIG TCP packet can be joined again. The exception is a packet whose payload is in
 * the linear part, which comes from the slab. GRO would chain such packets in a frag_list,
 * and skb_segment() could not cut them up again.
 */
void ipoib_offload_get_gso(struct sk_buff *skb, const struct ipoib_ext_header *ext, u32 header_len)
{
	struct skb_shared_info *shinfo = skb_shinfo(skb);
	u32 gso_size = le16_to_cpu(ext->gso_size);
	u32 payload = skb->len - header_len;

	if (payload <= gso_size)
		return;

	shinfo->gso_size = gso_size;
	shinfo->gso_segs = DIV_ROUND_UP(payload, gso_size);
	shinfo->gso_type = ipoib_offload_skb_gso_type(ext->gso_type);
	if (ext->gso_type == IPOIB_EXT_GSO_UDP || (ext->flags & IPOIB_EXT_TUNNEL) ||
	    !skb_is_nonlinear(skb))
		shinfo->gso_type |= SKB_GSO_DODGY;
}

/*
 * Gives a received @skb the checksum and GSO state that @ext describes, as ipoib_offload_get()
 * does. Also marks it as encapsulated, and sets its header offsets from @outer and @tunnel.
 */
void ipoib_offload_get_tunnel(struct sk_buff *skb, const struct ipoib_ext_header *ext,
			      struct ipoib_headers outer, const struct ipoib_tunnel *tunnel)
{
	bool ethernet = ext->flags & IPOIB_EXT_ETHERNET;
	u32 start = le16_to_cpu(ext->inner_start);

	ipoib_offload_get(skb, ext, tunnel->inner);
	if (skb_is_gso(skb))
		skb_shinfo(skb)->gso_type |= ipoib_tunnel_gso_type(skb->protocol,
								   outer.payload_proto,
								   tunnel->checksummed);

	skb->encapsulation = 1;
	skb_set_transport_header(skb, outer.l4_start);
	if (skb_shinfo(skb)->gso_type & SKB_GSO_UDP_TUNNEL_CSUM)
		ipoib_offload_unfinish_outer(skb);
	skb_set_inner_mac_header(skb, ethernet ? start - ETH_HLEN : start);
	skb_set_inner_network_header(skb, start);
	skb_set_inner_transport_header(skb, tunnel->inner.l4_start);
	if (outer.payload_proto == IPPROTO_UDP || outer.payload_proto == IPPROTO_GRE)
		skb_set_inner_protocol(skb, ethernet ? htons(ETH_P_TEB) : tunnel->inner_proto);
	else
		skb_set_inner_ipproto(skb, outer.payload_proto);
}
