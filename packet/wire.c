// SPDX-License-Identifier: GPL-2.0
/* Builds and checks what goes over the wire. */

#include <linux/icmpv6.h>
#include <linux/if_arp.h>
#include <linux/if_ether.h>
#include <linux/in.h>
#include <linux/ip.h>
#include <linux/ipv6.h>
#include <linux/minmax.h>
#include <linux/string.h>
#include <linux/tcp.h>
#include <linux/udp.h>
#include <net/ip.h>
#include <net/ndisc.h>
#include <rdma/ib_verbs.h>

#include "packet/wire.h"

static const u8 ipoib_ext_magic[8] = { 'I', 'P', 'o', 'I', 'B', 'e', 'x', 't' };

void ipoib_wire_put_offer(struct ipoib_private_data *data, const struct ipoib_offer *offer)
{
	memset(data, 0, sizeof(*data));
	data->qpn = htonl(offer->qpn);
	data->receive_mtu = htonl(offer->mtu + sizeof(struct ipoib_header));
	if (!offer->extended)
		return;

	memcpy(data->magic, ipoib_ext_magic, sizeof(data->magic));
	data->version = IPOIB_EXT_VERSION;
	data->lane = offer->lane;
	data->features = htonl(offer->features);
	data->buffer_size = htonl(offer->mtu + sizeof(struct ipoib_ext_header));
}

/* Reads the private data of a REQ or REP. Returns false if it makes no sense. */
bool ipoib_wire_get_offer(const void *data, bool may_extend, struct ipoib_offer *offer)
{
	u32 size, overhead = sizeof(struct ipoib_header);
	struct ipoib_private_data wire;

	memcpy(&wire, data, sizeof(wire));
	memset(offer, 0, sizeof(*offer));
	offer->qpn = ntohl(wire.qpn) & IB_QPN_MASK;
	size = ntohl(wire.receive_mtu);
	if (size < IPV4_MIN_MTU + overhead)
		return false;

	if (may_extend && !memcmp(wire.magic, ipoib_ext_magic, sizeof(wire.magic)) &&
	    wire.version == IPOIB_EXT_VERSION) {
		size = ntohl(wire.buffer_size);
		overhead = sizeof(struct ipoib_ext_header);
		if (size < IPV4_MIN_MTU + overhead)
			return false;

		offer->extended = true;
		offer->lane = wire.lane;
		offer->features = ntohl(wire.features) &
				  (IPOIB_FEATURE_CSUM | IPOIB_FEATURE_GSO | IPOIB_FEATURE_LANES);
		if (!(offer->features & IPOIB_FEATURE_CSUM))
			offer->features &= ~IPOIB_FEATURE_GSO;
	}
	offer->mtu = min_t(u32, size - overhead, IPOIB_CM_MAX_MTU);
	return true;
}

struct ipoib_headers ipoib_wire_headers(__be16 proto, const void *packet, u32 len)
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

/* @features are those that we advertised on the connection. */
bool ipoib_wire_ext_valid(const struct ipoib_ext_header *ext, struct ipoib_headers headers,
			  u32 features)
{
	bool tcp = headers.l4_proto == IPPROTO_TCP;
	bool ipv4 = ext->header.proto == htons(ETH_P_IP);

	if (!ext->flags)
		return !ext->gso_type;

	if (ext->flags != IPOIB_EXT_PARTIAL || !(features & IPOIB_FEATURE_CSUM) ||
	    !headers.l4_proto || !headers.exact ||
	    le16_to_cpu(ext->csum_start) != headers.l4_start ||
	    le16_to_cpu(ext->csum_offset) != (tcp ? offsetof(struct tcphdr, check) :
						    offsetof(struct udphdr, check)))
		return false;
	if (!ext->gso_type)
		return true;

	return tcp && (features & IPOIB_FEATURE_GSO) &&
	       (ext->gso_type & ~IPOIB_EXT_GSO_ECN) == (ipv4 ? IPOIB_EXT_GSO_TCPV4 :
							       IPOIB_EXT_GSO_TCPV6) &&
	       le16_to_cpu(ext->gso_size) >= IPOIB_EXT_MIN_GSO_SIZE;
}

/* A solicitation or advertisement whose first option is a link address. */
struct ipoib_nd_packet {
	struct ipv6hdr ip;
	struct icmp6hdr icmp;
	struct in6_addr target;
	u8 option_type;
	u8 option_len;
	__be16 padding;
	struct ipoib_addr addr;
};

struct ipoib_arp_packet {
	struct arphdr arp;
	struct ipoib_addr sender;
};

/* The GID that an ARP or ND packet gives for its sender, or NULL. */
const u8 *ipoib_wire_sender_gid(__be16 proto, const void *packet, u32 len)
{
	const struct ipoib_arp_packet *arp = packet;
	const struct ipoib_nd_packet *nd = packet;

	if (proto == htons(ETH_P_ARP) && len >= sizeof(*arp) &&
	    arp->arp.ar_hln == sizeof(arp->sender))
		return arp->sender.gid;

	if (proto == htons(ETH_P_IPV6) && len >= sizeof(*nd) &&
	    nd->ip.nexthdr == IPPROTO_ICMPV6 && nd->option_len == 3 &&
	    ((nd->icmp.icmp6_type == NDISC_NEIGHBOUR_SOLICITATION &&
	      nd->option_type == ND_OPT_SOURCE_LL_ADDR) ||
	     (nd->icmp.icmp6_type == NDISC_NEIGHBOUR_ADVERTISEMENT &&
	      nd->option_type == ND_OPT_TARGET_LL_ADDR)))
		return nd->addr.gid;

	return NULL;
}

/* @len counts the data of all MADs; @attr_offset is from the SA header. */
bool ipoib_wire_table_begin(struct ipoib_table_reader *reader, u32 len, u16 attr_offset)
{
	reader->left = len;
	reader->stride = attr_offset * 8;
	reader->at = 0;
	return reader->stride >= sizeof(reader->record);
}

/* Consumes one MAD's data. Returns true each time that reader->record is whole. */
bool ipoib_wire_table_next(struct ipoib_table_reader *reader, const u8 **data, u32 *len)
{
	u32 take = min3(*len, reader->left, reader->stride - reader->at);

	if (reader->at < sizeof(reader->record))
		memcpy(reader->record + reader->at, *data,
		       min_t(u32, take, sizeof(reader->record) - reader->at));
	*data += take;
	*len -= take;
	reader->left -= take;
	reader->at += take;
	if (reader->at < reader->stride)
		return false;

	reader->at = 0;
	return true;
}
