// SPDX-License-Identifier: GPL-2.0
/* As wire.c, for the headers of a packet and the extended header in front of them. */
#include "packet/headers.h"
#include "property.h"

#define ETHERNET	0x6558

#define IPIP		4
#define TCP		6
#define UDP		17
#define SIT		41
#define GRE		47

static u32 get_le16(const u8 *bytes)
{
	return bytes[0] | bytes[1] << 8;
}

static void put_le16(u8 *bytes, u32 value)
{
	bytes[0] = value;
	bytes[1] = value >> 8;
}

static u32 random_ip_len(bool ipv4)
{
	return ipv4 ? 20 + 4 * random_below(random_below(2) ? 11 : 1) : 40;
}

static void shape_ip(u8 *ip, bool ipv4, u32 ip_len, u32 len, u8 proto)
{
	ip[0] = ipv4 ? 0x40 | ip_len / 4 : 0x60;
	put_be(ip + (ipv4 ? 2 : 4), 2, ipv4 ? len : len - 40);
	if (ipv4)
		put_be(ip + 6, 2, random_below(2) << 14);
	ip[ipv4 ? 9 : 6] = proto;
}

/* Shapes TCP or UDP at byte @start of the packet, and the extended header for it. */
static void shape_transport(u8 *in, u32 start, bool ipv4)
{
	bool tcp = random_below(2);
	u32 ip_len = random_ip_len(ipv4), l4_len = tcp ? 20 + 4 * random_below(11) : 8;
	u32 payload = random_below(random_below(2) ? 3 : 65200), len = ip_len + l4_len + payload;
	u32 sizes[] = { 7 + random_below(3), random_below(65536), payload + random_below(3) - 1,
			payload / 128 + random_below(2) };
	u8 *header = in + HEADER, *ip = in + PACKET + start;

	in[FEATURES] |= random_below(4) ? 27 : 0;
	put_be(in + LENGTH, 2, start + len);
	header[5] = random_below(3) ? tcp ? (ipv4 ? 1 : 4) | (header[5] & 0x80) : 5 : 0;
	put_le16(header + 8, sizes[random_below(4)]);
	put_le16(header + 10, start + ip_len);
	put_le16(header + 12, tcp ? 16 : 6);

	shape_ip(ip, ipv4, ip_len, len, tcp ? TCP : UDP);
	put_be(ip + ip_len + 4, 2, len - ip_len);
	ip[ip_len + 12] = l4_len / 4 << 4;
}

static void shape_message(u8 *in)
{
	bool ipv4 = random_below(2);

	put_be(in + HEADER, 2, ipv4 ? IPV4 : IPV6);
	in[HEADER + 4] = !!random_below(8);
	shape_transport(in, 0, ipv4);
}

static void shape_tunnel(u8 *in)
{
	bool outer_ipv4 = random_below(2), ipv4 = random_below(2), checksum = random_below(2);
	u32 ip_len = random_ip_len(outer_ipv4), kind = random_below(3), start = ip_len, len;
	bool ethernet = kind && random_below(2), key = random_below(2);
	u8 protos[] = { ipv4 ? IPIP : SIT, UDP, GRE }, *tunnel = in + PACKET + ip_len;
	u32 type = ipv4 ? IPV4 : IPV6, words = random_below(2) ? random_below(12) : 0;

	if (protos[kind] == UDP)
		start += 16 + 4 * words;
	if (protos[kind] == GRE)
		start += 4 + 4 * checksum + 4 * key;
	start += 14 * ethernet;

	put_be(in + HEADER, 2, outer_ipv4 ? IPV4 : IPV6);
	in[HEADER + 4] = ethernet ? 7 : 3;
	put_le16(in + HEADER + 6, start);
	shape_transport(in, start, ipv4);
	len = get_be(in + LENGTH, 2);
	shape_ip(in + PACKET, outer_ipv4, ip_len, len, protos[kind]);

	if (ethernet)
		put_be(in + PACKET + start - 2, 2, type);
	if (protos[kind] == UDP) {
		u32 geneve = words << 24 | (ethernet ? ETHERNET : type);
		u32 firsts[] = { 0x08000000, 0x88001234, geneve };

		put_be(tunnel + 4, 4, (len - ip_len) << 16 | checksum);
		put_be(tunnel + 8, 4, firsts[random_below(3)]);
	}
	if (protos[kind] == GRE)
		put_be(tunnel, 4, (u32)checksum << 31 | key << 29 | (ethernet ? ETHERNET : type));
}

static struct ipoib_headers expected_headers(u32 type, const u8 *ip, u32 len)
{
	struct ipoib_headers want = {};
	u32 proto, l4_len;

	if (type == IPV4 && ip[0] >= 0x45 && ip[0] <= 0x4f && len >= 4U * (ip[0] & 15)) {
		want.l4_start = 4 * (ip[0] & 15);
		want.exact = get_be(ip + 2, 2) == len;
		proto = get_be(ip + 6, 2) & 0x3fff ? 0 : ip[9];
	} else if (type == IPV6 && ip[0] >> 4 == 6 && len >= 40) {
		want.l4_start = 40;
		want.exact = get_be(ip + 4, 2) == len - 40;
		proto = ip[6];
	} else {
		return want;
	}

	want.len = want.l4_start;
	want.payload_proto = proto;
	l4_len = proto == UDP ? 8 : 4 * (ip[want.l4_start + 12] >> 4);
	if ((proto == UDP || (proto == TCP && l4_len >= 20)) && want.len + l4_len <= len) {
		want.l4_proto = proto;
		want.len += l4_len;
	}
	return want;
}

static struct ipoib_headers expected_outer(const u8 *in)
{
	return expected_headers(get_be(in + HEADER, 2), in + PACKET, get_be(in + LENGTH, 2));
}

/* What the parsers get: no byte more than they may read */
struct message {
	struct ipoib_ext_header *ext;
	void *packet;
	u32 len;
	struct ipoib_headers headers;
};

static struct message open_message(const u8 *in, u32 readable)
{
	struct message message = { .len = get_be(in + LENGTH, 2) };

	message.ext = exact_copy(in + HEADER, 16);
	message.packet = exact_copy(in + PACKET, smaller(message.len, readable));
	message.headers = ipoib_wire_headers(message.ext->header.proto, message.packet,
					     message.len);
	return message;
}

static void close_message(struct message message)
{
	free(message.ext);
	free(message.packet);
}

static bool check_frame(const u8 *in)
{
	struct message message = open_message(in, IPOIB_MAX_HEADERS);
	struct ipoib_headers got = message.headers, want = expected_outer(in);

	assert(got.len <= message.len && got.len <= IPOIB_MAX_HEADERS);
	assert(got.l4_start == want.l4_start && got.len == want.len && got.exact == want.exact);
	assert(got.l4_proto == want.l4_proto && got.payload_proto == want.payload_proto);
	close_message(message);
	return got.l4_proto;
}

/* The rules for the packet at byte @start, whose checksum is partial */
static bool offloads_allowed(const u8 *in, u32 type, u32 start)
{
	const u8 *header = in + HEADER, *ip = in + PACKET + start;
	u32 len = get_be(in + LENGTH, 2) - start, size = get_le16(header + 8);
	struct ipoib_headers packet = expected_headers(type, ip, len);
	u8 gso = header[5];

	if (!packet.l4_proto || !packet.exact || get_le16(header + 10) != start + packet.l4_start ||
	    get_le16(header + 12) != (packet.l4_proto == TCP ? 16 : 6))
		return false;
	if (gso == 5)
		return in[FEATURES] & 8 && packet.l4_proto == UDP && size &&
		       (len - packet.len + size - 1) / size <= 128 &&
		       get_be(ip + packet.l4_start + 4, 2) == len - packet.l4_start;
	return !gso || (in[FEATURES] & 2 && packet.l4_proto == TCP &&
			(gso & 0x7f) == (type == IPV4 ? 1 : 4) && size >= 8);
}

static bool check_extension_header(const u8 *in)
{
	struct message message = open_message(in, IPOIB_MAX_HEADERS);
	u8 flags = in[HEADER + 4];
	bool valid;

	valid = ipoib_wire_ext_valid(message.ext, message.packet, message.len, message.headers,
				     in[FEATURES]);
	if (flags)
		assert(valid == (flags == 1 && in[FEATURES] & 1 &&
				 offloads_allowed(in, get_be(in + HEADER, 2), 0)));
	else
		assert(valid == !in[HEADER + 5]);

	/* The stack will write the checksum there, in the skb's linear part. */
	if (valid && flags)
		assert(get_le16(in + HEADER + 10) + get_le16(in + HEADER + 12) + 2 <=
		       message.headers.len);
	close_message(message);
	return valid;
}

static bool overlay_allowed(const u8 *header, int len, u32 type)
{
	bool vxlan = header[0] == 0x88 || (header[0] == 0x08 && !get_be(header + 2, 2));
	bool geneve = !(header[0] >> 6) && get_be(header + 2, 2) == type;

	return (vxlan && len == 8 && type == ETHERNET) || (geneve && len == 8 + 4 * header[0]);
}

static bool tunnel_allowed(const u8 *in, bool *checksum)
{
	u32 len = get_be(in + LENGTH, 2), start = get_le16(in + HEADER + 6), type, size, flags;
	struct ipoib_headers outer = expected_outer(in), inner;
	const u8 *tunnel = in + PACKET + outer.l4_start;
	bool ethernet = in[HEADER + 4] == 7;
	int tunnel_len = start - 14 * ethernet - outer.l4_start;

	if ((in[HEADER + 4] != 3 && !ethernet) || !(in[FEATURES] & 16) || !outer.exact ||
	    tunnel_len < 0 || start > 136 || start >= len || start & 1)
		return false;
	type = in[PACKET + start] >> 4 == 4 ? IPV4 : IPV6;
	if (!offloads_allowed(in, type, start) ||
	    (ethernet && get_be(in + PACKET + start - 2, 2) != type))
		return false;

	flags = get_be(tunnel, 2);
	if (outer.payload_proto == UDP) {
		*checksum = get_be(tunnel + 6, 2);
		if (!overlay_allowed(tunnel + 8, tunnel_len - 8, ethernet ? ETHERNET : type) ||
		    get_be(tunnel + 4, 2) != len - outer.l4_start)
			return false;
	} else if (outer.payload_proto == GRE) {
		*checksum = flags & 0x8000;
		if (flags & 0x5fff || tunnel_len != 4 + 4 * __builtin_popcount(flags) ||
		    get_be(tunnel + 2, 2) != (ethernet ? ETHERNET : type))
			return false;
	} else if (outer.payload_proto != (type == IPV4 ? IPIP : SIT) || tunnel_len || ethernet) {
		return false;
	}

	inner = expected_headers(type, in + PACKET + start, len - start);
	size = get_le16(in + HEADER + 8);
	return !*checksum || (in[HEADER + 5] && len - start - inner.len > size);
}

static bool check_tunnel(const u8 *in)
{
	struct message message = open_message(in, IPOIB_MAX_TUNNEL_HEADERS);
	struct ipoib_tunnel tunnel;
	bool valid, checksum = false;

	valid = ipoib_wire_get_tunnel(message.ext, message.packet, message.len, message.headers,
				      in[FEATURES], &tunnel);
	assert(valid == tunnel_allowed(in, &checksum));
	if (valid) {
		assert(tunnel.checksummed == checksum);
		assert(tunnel.inner.len <= smaller(message.len, IPOIB_MAX_TUNNEL_HEADERS));
		assert(tunnel.inner.l4_start == get_le16(in + HEADER + 10));
		assert(tunnel.inner.l4_start + get_le16(in + HEADER + 12) + 2 <= tunnel.inner.len);
	}
	close_message(message);
	return valid;
}

/* What we write is what the specification says, with zeros in all other bytes. */
static bool check_header_writer(const u8 *in)
{
	void *plain = exact_copy(in, 4), *ext = exact_copy(in, 16);
	u32 type = get_be(in + HEADER, 2), parts = in[FEATURES] % 4;
	const u8 *header = in + HEADER;
	u8 want[16] = {};

	put_be(want, 2, type);
	assert(ipoib_wire_put_header(plain, htons(type)) == 4 && !memcmp(plain, want, 4));
	assert(ipoib_wire_put_ext_header(ext, htons(type)) == 16);
	if (parts >= 1) {
		ipoib_wire_put_partial(ext, get_le16(header + 10), get_le16(header + 12));
		want[4] = 1;
		memcpy(want + 10, header + 10, 4);
	}
	if (parts >= 2) {
		ipoib_wire_put_gso(ext, header[5], get_le16(header + 8));
		want[5] = header[5];
		memcpy(want + 8, header + 8, 2);
	}
	if (parts >= 3) {
		ipoib_wire_put_tunnel(ext, get_le16(header + 6), header[4] & 4);
		want[4] = header[4] & 4 ? 7 : 3;
		memcpy(want + 6, header + 6, 2);
	}
	assert(!memcmp(ext, want, 16));
	free(plain);
	free(ext);
	return parts;
}

const struct property header_properties[] = {
	{ "frame", shape_message, check_frame },
	{ "extension-header", shape_message, check_extension_header },
	{ "tunnel", shape_tunnel, check_tunnel },
	{ "header-writer", shape_message, check_header_writer },
	{}
};
