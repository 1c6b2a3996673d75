/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds a packet's headers, and checks an extended header against them. The parsers
 * trust nothing and keep no state. Those that every received packet needs are inline.
 */
#ifndef IPOIB_HEADERS_H
#define IPOIB_HEADERS_H

#include <linux/in.h>
#include <linux/ip.h>
#include <linux/ipv6.h>
#include <linux/tcp.h>
#include <linux/udp.h>
#include <net/ip.h>

#include "packet/wire.h"

/* The IP and transport headers of a packet. */
struct ipoib_headers {
	u16 l4_start;
	u16 len;		/* of all headers that were recognized; 0 if it is not IP */
	u8 l4_proto;		/* TCP or UDP if such a header is complete, else 0 */
	u8 payload_proto;	/* what the IP header says follows it; 0 in a fragment */
	bool exact;		/* the IP length field matches the packet's length */
} __aligned(8);			/* so that it is passed in one register */

/* ipoib_wire_headers() reads no further than this, or the packet's end. */
#define IPOIB_MAX_HEADERS	120

/* ipoib_wire_get_tunnel() reads no further than this. */
#define IPOIB_MAX_TUNNEL_HEADERS	(IPOIB_EXT_MAX_INNER_START + IPOIB_MAX_HEADERS)

/* A packet inside another one */
struct ipoib_tunnel {
	struct ipoib_headers inner;	/* its offsets count from the outer IP header */
	__be16 inner_proto;
	bool checksummed;		/* the outer UDP or GRE header has a checksum */
};

bool ipoib_train_valid(const struct ipoib_ext_header *ext, const void *packet, u32 len,
		       struct ipoib_headers headers);
bool ipoib_wire_get_tunnel(const struct ipoib_ext_header *ext, const void *packet, u32 len,
			   struct ipoib_headers outer, u32 features, struct ipoib_tunnel *tunnel);

/*
 * Finds the IP and TCP or UDP headers in a @packet of @len bytes. It does not look
 * behind IPv6 extension headers, or into an IPv4 fragment.
 */
static __always_inline struct ipoib_headers ipoib_wire_headers(__be16 proto, const void *packet,
							       u32 len)
{
	struct ipoib_headers found = {};
	u32 l4_start, l4_len;
	u8 l4_proto;

	if (proto == htons(ETH_P_IP) && len >= sizeof(struct iphdr)) {
		const struct iphdr *ip = packet;

		l4_start = ip->ihl * 4;
		if (ip->version != 4 || l4_start < sizeof(*ip) || l4_start > len)
			return found;
		l4_proto = ip->frag_off & htons(IP_MF | IP_OFFSET) ? 0 : ip->protocol;
		found.exact = ntohs(ip->tot_len) == len;
	} else if (proto == htons(ETH_P_IPV6) && len >= sizeof(struct ipv6hdr)) {
		const struct ipv6hdr *ip = packet;

		if (ip->version != 6)
			return found;
		l4_start = sizeof(*ip);
		l4_proto = ip->nexthdr;
		found.exact = ntohs(ip->payload_len) + l4_start == len;
	} else {
		return found;
	}
	found.l4_start = l4_start;
	found.len = l4_start;
	found.payload_proto = l4_proto;

	if (l4_proto == IPPROTO_TCP && len - l4_start >= sizeof(struct tcphdr)) {
		const struct tcphdr *tcp = packet + l4_start;

		l4_len = tcp->doff * 4;
		if (l4_len < sizeof(*tcp))
			return found;
	} else if (l4_proto == IPPROTO_UDP) {
		l4_len = sizeof(struct udphdr);
	} else {
		return found;
	}
	if (l4_len <= len - l4_start) {
		found.l4_proto = l4_proto;
		found.len += l4_len;
	}
	return found;
}

/* Checks what @ext says of the TCP or UDP packet that has these @headers and this @proto. */
static __always_inline bool ipoib_offloads_valid(const struct ipoib_ext_header *ext,
						 const void *packet, u32 len, __be16 proto,
						 struct ipoib_headers headers, u32 features)
{
	bool tcp = headers.l4_proto == IPPROTO_TCP;
	u16 csum_offset;
	u8 gso_type;

	/* A partial checksum must be that of the packet's own TCP or UDP header. */
	if (!headers.l4_proto || !headers.exact || le16_to_cpu(ext->csum_start) != headers.l4_start)
		return false;
	csum_offset = tcp ? offsetof(struct tcphdr, check) : offsetof(struct udphdr, check);
	if (le16_to_cpu(ext->csum_offset) != csum_offset)
		return false;

	if (!ext->gso_type)
		return true;
	if (!tcp)
		return (features & IPOIB_FEATURE_TRAINS) &&
		       ipoib_train_valid(ext, packet, len, headers);

	gso_type = proto == htons(ETH_P_IP) ? IPOIB_EXT_GSO_TCPV4 : IPOIB_EXT_GSO_TCPV6;
	return (features & IPOIB_FEATURE_GSO) && (ext->gso_type & ~IPOIB_EXT_GSO_ECN) == gso_type &&
	       le16_to_cpu(ext->gso_size) >= IPOIB_EXT_MIN_GSO_SIZE;
}

/*
 * Returns whether an extended header agrees with its @packet, which has @len bytes and
 * these @headers, and uses only the @features that were offered on the connection. A
 * header with IPOIB_EXT_TUNNEL is for ipoib_wire_get_tunnel() instead.
 */
static __always_inline bool ipoib_wire_ext_valid(const struct ipoib_ext_header *ext,
						 const void *packet, u32 len,
						 struct ipoib_headers headers, u32 features)
{
	if (!ext->flags)
		return !ext->gso_type;
	return ext->flags == IPOIB_EXT_PARTIAL && (features & IPOIB_FEATURE_CSUM) &&
	       ipoib_offloads_valid(ext, packet, len, ext->header.proto, headers, features);
}

#endif
