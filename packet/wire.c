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
#include <net/ip.h>
#include <net/ndisc.h>
#include <rdma/ib_verbs.h>

#include "packet/wire.h"

/* The length of an ND option with an IPoIB address, in units of 8 bytes (RFC 4391). */
#define IPOIB_ND_OPTION_LEN	3

/* The attribute offset in an SA header counts in units of this many bytes. */
#define IPOIB_SA_OFFSET_UNIT	8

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
	data->load = htonl(offer->load);
	data->features = htonl(offer->features);
	data->buffer_size = htonl(offer->mtu + sizeof(struct ipoib_ext_header));
}

/* Leaves out the @features that we do not know, and those that need a feature which is missing. */
static u32 ipoib_usable_features(u32 features)
{
	u32 usable = IPOIB_FEATURE_LANES | IPOIB_FEATURE_CSUM;

	if (features & IPOIB_FEATURE_CSUM) {
		usable |= IPOIB_FEATURE_GSO | IPOIB_FEATURE_TRAINS;
		if (features & IPOIB_FEATURE_GSO)
			usable |= IPOIB_FEATURE_TUNNELS;
	}
	return features & usable;
}

/* Reads the private data of a REQ or REP. Returns false if it is invalid. */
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
		offer->load = ntohl(wire.load);
		offer->features = ipoib_usable_features(ntohl(wire.features));
	}
	offer->mtu = min_t(u32, size - overhead, IPOIB_CM_MAX_MTU);
	return true;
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

struct ipoib_arp_ipv4_packet {
	struct ipoib_arp_packet start;
	__be32 sender_ip;
	struct ipoib_addr target;
	__be32 target_ip;
};

static bool ipoib_nd_has_sender_addr(const struct ipoib_nd_packet *nd)
{
	if (nd->ip.nexthdr != IPPROTO_ICMPV6 || nd->option_len != IPOIB_ND_OPTION_LEN)
		return false;
	if (nd->icmp.icmp6_type == NDISC_NEIGHBOUR_SOLICITATION)
		return nd->option_type == ND_OPT_SOURCE_LL_ADDR;
	if (nd->icmp.icmp6_type == NDISC_NEIGHBOUR_ADVERTISEMENT)
		return nd->option_type == ND_OPT_TARGET_LL_ADDR;
	return false;
}

/* Returns the link address that an ARP or ND packet gives for its sender, or NULL. */
const struct ipoib_addr *ipoib_wire_sender(__be16 proto, const void *packet, u32 len)
{
	const struct ipoib_arp_packet *arp = packet;
	const struct ipoib_nd_packet *nd = packet;

	if (proto == htons(ETH_P_ARP) && len >= sizeof(*arp) &&
	    arp->arp.ar_hln == sizeof(arp->sender))
		return &arp->sender;

	if (proto == htons(ETH_P_IPV6) && len >= sizeof(*nd) && ipoib_nd_has_sender_addr(nd))
		return &nd->addr;

	return NULL;
}

/* Returns whether @packet is gratuitous ARP or an unsolicited neighbour advertisement. */
bool ipoib_wire_announces(__be16 proto, const void *packet, u32 len)
{
	const struct ipoib_arp_ipv4_packet *arp = packet;
	const struct ipoib_nd_packet *nd = packet;

	if (!ipoib_wire_sender(proto, packet, len))
		return false;
	if (proto == htons(ETH_P_ARP))
		return len >= sizeof(*arp) && arp->sender_ip == arp->target_ip;
	return nd->icmp.icmp6_type == NDISC_NEIGHBOUR_ADVERTISEMENT && !nd->icmp.icmp6_solicited;
}

/*
 * Sets up @reader for an SA response that holds a table of path records, with @len bytes of
 * data in all its MADs together. @attr_offset, from the SA header, gives the size of a record.
 * Returns false if that is too short for a path record.
 */
bool ipoib_wire_table_begin(struct ipoib_table_reader *reader, u32 len, u16 attr_offset)
{
	reader->left = len;
	reader->stride = attr_offset * IPOIB_SA_OFFSET_UNIT;
	reader->at = 0;
	return reader->stride >= sizeof(reader->record);
}

/*
 * Reads from one MAD's data, and advances @data and @len. Returns true when
 * reader->record is complete, and false when the MAD or the table is used up.
 */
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
