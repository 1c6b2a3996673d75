// SPDX-License-Identifier: GPL-2.0
/* Checks the headers of UDP trains and tunnels. */

#include <linux/if_ether.h>
#include <linux/if_tunnel.h>

#include "packet/headers.h"

/* A GRE header's flags and protocol. An optional checksum and key take 4 more bytes each. */
struct ipoib_gre_header {
	__be16 flags;
	__be16 proto;
};

#define IPOIB_VXLAN_VNI		0x08	/* flags in the first byte */
#define IPOIB_VXLAN_POLICY	0x80

/* The UDP header of a tunnel, and the 8 bytes that follow it in VXLAN and GENEVE */
struct ipoib_overlay_header {
	struct udphdr udp;
	u8 first;	/* VXLAN's flags, or GENEVE's version and its options' length in words */
	u8 second;
	__be16 proto;	/* in GENEVE */
	u8 vni[4];
};

static bool ipoib_udp_is_exact(const void *packet, u32 len, u32 start)
{
	const struct udphdr *udp = packet + start;

	return ntohs(udp->len) == len - start;
}

bool ipoib_train_valid(const struct ipoib_ext_header *ext, const void *packet, u32 len,
		       struct ipoib_headers headers)
{
	u32 size = le16_to_cpu(ext->gso_size);

	return ext->gso_type == IPOIB_EXT_GSO_UDP && size &&
	       len - headers.len <= size * IPOIB_EXT_MAX_DATAGRAMS &&
	       ipoib_udp_is_exact(packet, len, headers.l4_start);
}

/*
 * Returns whether @gre is a GRE header of exactly @len bytes for a payload of type @proto, with
 * no optional field but a checksum and a key. A sequence number could not be copied to each
 * segment, and the routing field has no fixed length.
 */
static bool ipoib_gre_valid(const struct ipoib_gre_header *gre, u32 len, __be16 proto)
{
	u32 words = 1;

	if (len < sizeof(*gre) || (gre->flags & ~(GRE_CSUM | GRE_KEY)) || gre->proto != proto)
		return false;
	if (gre->flags & GRE_CSUM)
		words++;
	if (gre->flags & GRE_KEY)
		words++;
	return len == words * sizeof(*gre);
}

/*
 * Returns whether @header is a UDP header and a VXLAN or GENEVE header, @len bytes in all, for
 * a payload of type @proto.
 *
 * Whether the stack parses it as VXLAN or GENEVE depends on the tunnel that has the UDP port,
 * which we do not look up. But VXLAN refuses any header that we accept as GENEVE, and the other
 * way round. So neither can find an inner packet other than the one that we have checked.
 */
static bool ipoib_overlay_valid(const struct ipoib_overlay_header *header, u32 len, __be16 proto)
{
	if (len < sizeof(*header))
		return false;
	if (header->first == (IPOIB_VXLAN_VNI | IPOIB_VXLAN_POLICY) ||
	    (header->first == IPOIB_VXLAN_VNI && !header->proto))
		return len == sizeof(*header) && proto == htons(ETH_P_TEB);

	/*
	 * GENEVE. The version is in the top two bits of header->first, and needs no test of
	 * its own: unless it is 0, the length computed here exceeds
	 * IPOIB_EXT_MAX_INNER_START and cannot match @len.
	 */
	return len == sizeof(*header) + 4 * header->first && header->proto == proto;
}

/*
 * Checks the tunnel's own header, which lies between the outer IP header and byte @end,
 * and is followed by a frame of type @proto.
 */
static bool ipoib_tunnel_header_valid(const void *packet, u32 len, struct ipoib_headers outer,
				      u32 end, __be16 proto, struct ipoib_tunnel *tunnel)
{
	const struct ipoib_overlay_header *overlay = packet + outer.l4_start;
	const struct ipoib_gre_header *gre = packet + outer.l4_start;
	u32 header_len = end - outer.l4_start;

	switch (outer.payload_proto) {
	case IPPROTO_UDP:
		if (!ipoib_overlay_valid(overlay, header_len, proto) ||
		    !ipoib_udp_is_exact(packet, len, outer.l4_start))
			return false;
		tunnel->checksummed = !!overlay->udp.check;
		return true;
	case IPPROTO_GRE:
		if (!ipoib_gre_valid(gre, header_len, proto))
			return false;
		tunnel->checksummed = !!(gre->flags & GRE_CSUM);
		return true;
	case IPPROTO_IPIP:
		return !header_len && proto == htons(ETH_P_IP);
	case IPPROTO_IPV6:
		return !header_len && proto == htons(ETH_P_IPV6);
	default:
		return false;
	}
}

/*
 * Returns whether @ext, an extended header with IPOIB_EXT_TUNNEL, agrees with its @packet of
 * @len bytes and uses only the offered @features. If so, @tunnel describes the inner packet.
 * ipoib_wire_ext_valid() is the same check for a packet without a tunnel.
 */
bool ipoib_wire_get_tunnel(const struct ipoib_ext_header *ext, const void *packet, u32 len,
			   struct ipoib_headers outer, u32 features, struct ipoib_tunnel *tunnel)
{
	u32 link_len = ext->flags & IPOIB_EXT_ETHERNET ? ETH_HLEN : 0;
	u32 start = le16_to_cpu(ext->inner_start);
	const struct ethhdr *ethernet;
	const u8 *version;
	__be16 proto;

	if ((ext->flags & ~IPOIB_EXT_ETHERNET) != (IPOIB_EXT_PARTIAL | IPOIB_EXT_TUNNEL) ||
	    !(features & IPOIB_FEATURE_TUNNELS) || !outer.exact)
		return false;
	if (start < outer.l4_start + link_len || start > IPOIB_EXT_MAX_INNER_START ||
	    start >= len || start % 2)
		return false;

	version = packet + start;
	proto = htons(*version >> 4 == 4 ? ETH_P_IP : ETH_P_IPV6);
	*tunnel = (struct ipoib_tunnel) {
		.inner = ipoib_wire_headers(proto, packet + start, len - start),
		.inner_proto = proto,
	};
	tunnel->inner.l4_start += start;
	tunnel->inner.len += start;
	if (!ipoib_offloads_valid(ext, packet, len, proto, tunnel->inner, features))
		return false;

	if (link_len) {
		ethernet = packet + start - link_len;
		if (ethernet->h_proto != proto)
			return false;
		proto = htons(ETH_P_TEB);
	}
	if (!ipoib_tunnel_header_valid(packet, len, outer, start - link_len, proto, tunnel))
		return false;

	/*
	 * If the inner checksum is partial, NAT assumes that the outer checksum is partial
	 * too. That is true only of a packet that is still to be segmented. In a single
	 * segment the outer checksum is finished, and NAT would spoil it. So a packet with
	 * an outer checksum must stand for at least two segments.
	 */
	return !tunnel->checksummed ||
	       (ext->gso_type && len - tunnel->inner.len > le16_to_cpu(ext->gso_size));
}
