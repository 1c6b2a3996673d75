// SPDX-License-Identifier: GPL-2.0
/*
 * The parsers agree with the specifications, restated here in byte offsets and
 * with none of the driver's constants. Each gets a buffer of exactly the size
 * that it may read, so that the sanitizer sees any byte too many.
 */
#include "packet/wire.h"
#include "property.h"

#define IPV4	0x0800
#define ARP	0x0806
#define IPV6	0x86dd
#define TCP	6
#define UDP	17

#define MAD_DATA	200

/* The input for a received message */
enum { FEATURES = 0, LENGTH = 2, HEADER = 4, PACKET = HEADER + 16 };

static void *exact_copy(const u8 *bytes, u32 len)
{
	void *copy = malloc(len);

	assert(copy);
	return memcpy(copy, bytes, len);
}

static u32 get_le16(const u8 *bytes)
{
	return bytes[0] | bytes[1] << 8;
}

static void put_le16(u8 *bytes, u32 value)
{
	bytes[0] = value;
	bytes[1] = value >> 8;
}

static u32 random_size(void)
{
	static const u32 limits[] = { 72, 84, 2048, 65524, 65536, ~0U };

	return limits[random_below(6)] + random_below(5) - 2;
}

static void shape_private_data(u8 *in)
{
	put_be(in + 4, 4, random_size());
	if (random_below(4)) {
		memcpy(in + 12, "IPoIBext\1", 9);
		put_be(in + 28, 4, random_size());
	}
}

static bool check_private_data(const u8 *in)
{
	bool may_extend = in[32] & 3;
	bool extended = may_extend && !memcmp(in + 12, "IPoIBext\1", 9);
	u32 size = get_be(in + (extended ? 28 : 4), 4);
	u32 features = in[27] & (in[27] & 1 ? 7 : 4);
	void *data = exact_copy(in, 92);
	struct ipoib_offer offer;
	bool valid;

	valid = ipoib_wire_get_offer(data, may_extend, &offer);
	free(data);
	assert(valid == (get_be(in + 4, 4) >= 72 && (!extended || size >= 84)));
	if (!valid)
		return false;

	assert(offer.qpn == get_be(in + 1, 3));
	assert(offer.extended == extended);
	assert(offer.mtu == smaller(size - (extended ? 16 : 4), 65520));
	assert(offer.features == (extended ? features : 0));
	assert(offer.lane == (extended ? in[21] : 0));
	return true;
}

/* A peer reads what we offer, also one that knows no extension. */
static bool check_offer_round_trip(const u8 *in)
{
	static const u32 feature_sets[] = { 0, 1, 3, 4, 5, 7 };
	struct ipoib_offer got, sent = {
		.qpn = get_be(in, 3),
		.mtu = 68 + get_be(in + 3, 2) % (65520 - 67),
		.extended = in[5] & 1,
		.features = feature_sets[in[6] % 6],
		.lane = in[7],
	};
	struct ipoib_private_data data;
	const u8 *bytes = (u8 *)&data;

	memset(&data, 0xff, sizeof(data));
	ipoib_wire_put_offer(&data, &sent);
	assert(!bytes[0] && !get_be(bytes + 8, 4) && !get_be(bytes + 22, 2));
	for (size_t i = 12; !sent.extended && i < sizeof(data); i++)
		assert(!bytes[i]);

	for (int may_extend = 0; may_extend < 2; may_extend++) {
		assert(ipoib_wire_get_offer(&data, may_extend, &got));
		assert(got.qpn == sent.qpn && got.mtu == sent.mtu);
		assert(got.extended == (sent.extended && may_extend));
		assert(!got.extended || (got.features == sent.features && got.lane == sent.lane));
	}
	return true;
}

static void shape_message(u8 *in)
{
	bool ipv4 = random_below(2), tcp = random_below(4);
	u32 ip_len = ipv4 ? 20 + 4 * random_below(11) : 40;
	u32 l4_len = tcp ? 20 + 4 * random_below(11) : 8;
	u32 len = ip_len + l4_len + random_below(random_below(2) ? 3 : 65400);
	u8 *header = in + HEADER, *ip = in + PACKET;

	in[FEATURES] |= random_below(4) ? 3 : 0;
	put_be(in + LENGTH, 2, len);
	put_be(header, 2, ipv4 ? IPV4 : IPV6);
	header[4] = !!random_below(8);
	header[5] = random_below(2) ? 0 : (ipv4 ? 1 : 4) | (header[5] & 0x80);
	put_le16(header + 8, random_below(2) ? 7 + random_below(3) : random_below(65536));
	put_le16(header + 10, ip_len);
	put_le16(header + 12, tcp ? 16 : 6);

	ip[0] = ipv4 ? 0x40 | ip_len / 4 : 0x60;
	put_be(ip + (ipv4 ? 2 : 4), 2, ipv4 ? len : len - 40);
	if (ipv4)
		put_be(ip + 6, 2, random_below(2) << 14);
	ip[ipv4 ? 9 : 6] = tcp ? TCP : UDP;
	ip[ip_len + 12] = l4_len / 4 << 4;
}

static struct ipoib_headers expected_headers(const u8 *in)
{
	u32 type = get_be(in + HEADER, 2), len = get_be(in + LENGTH, 2);
	struct ipoib_headers want = {};
	const u8 *ip = in + PACKET;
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
	l4_len = proto == UDP ? 8 : 4 * (ip[want.l4_start + 12] >> 4);
	if ((proto == UDP || (proto == TCP && l4_len >= 20)) && want.len + l4_len <= len) {
		want.l4_proto = proto;
		want.len += l4_len;
	}
	return want;
}

static struct ipoib_headers parse_headers(const u8 *in)
{
	u32 len = get_be(in + LENGTH, 2);
	void *packet = exact_copy(in + PACKET, smaller(len, IPOIB_MAX_HEADERS));
	struct ipoib_headers got;

	got = ipoib_wire_headers(htons(get_be(in + HEADER, 2)), packet, len);
	free(packet);
	return got;
}

static bool check_frame(const u8 *in)
{
	struct ipoib_headers got = parse_headers(in), want = expected_headers(in);

	assert(got.len <= get_be(in + LENGTH, 2) && got.len <= IPOIB_MAX_HEADERS);
	assert(got.l4_start == want.l4_start && got.len == want.len);
	assert(got.l4_proto == want.l4_proto && got.exact == want.exact);
	return got.l4_proto;
}

static bool extension_allows(const u8 *in)
{
	struct ipoib_headers packet = expected_headers(in);
	const u8 *header = in + HEADER;
	u8 flags = header[4], gso = header[5];

	if (flags > 1)
		return false;
	if (flags && !(in[FEATURES] & 1 && packet.l4_proto && packet.exact &&
		       get_le16(header + 10) == packet.l4_start &&
		       get_le16(header + 12) == (packet.l4_proto == TCP ? 16 : 6)))
		return false;
	return !gso || (flags && in[FEATURES] & 2 && packet.l4_proto == TCP &&
			(gso & 0x7f) == (in[PACKET] >> 4 == 4 ? 1 : 4) &&
			get_le16(header + 8) >= 8);
}

static bool check_extension_header(const u8 *in)
{
	struct ipoib_ext_header *ext = exact_copy(in + HEADER, 16);
	struct ipoib_headers headers = parse_headers(in);
	bool valid = ipoib_wire_ext_valid(ext, headers, in[FEATURES]);

	assert(valid == extension_allows(in));
	/* The stack will write the checksum there, in the skb's linear part. */
	if (valid && ext->flags)
		assert(get_le16(in + HEADER + 10) + get_le16(in + HEADER + 12) + 2 <= headers.len);
	free(ext);
	return valid;
}

/* What we write for a packet is what the specification says, and a peer accepts it. */
static bool check_header_writer(const u8 *in)
{
	struct ipoib_headers packet = expected_headers(in);
	u32 type = get_be(in + HEADER, 2), size = get_le16(in + HEADER + 8);
	bool partial = packet.l4_proto && packet.exact, ecn = in[FEATURES] & 4;
	bool gso = partial && packet.l4_proto == TCP && size >= 8;
	u32 offset = packet.l4_proto == TCP ? 16 : 6;
	void *plain = exact_copy(in, 4), *ext = exact_copy(in, 16);
	u8 want[16] = {};

	put_be(want, 2, type);
	assert(ipoib_wire_put_header(plain, htons(type)) == 4 && !memcmp(plain, want, 4));
	assert(ipoib_wire_put_ext_header(ext, htons(type)) == 16);
	if (partial) {
		ipoib_wire_put_partial(ext, packet.l4_start, offset);
		want[4] = 1;
		put_le16(want + 10, packet.l4_start);
		put_le16(want + 12, offset);
	}
	if (gso) {
		ipoib_wire_put_gso(ext, size, ecn);
		want[5] = (type == IPV4 ? 1 : 4) | (ecn ? 0x80 : 0);
		put_le16(want + 8, size);
	}
	assert(!memcmp(ext, want, 16));
	assert(ipoib_wire_ext_valid(ext, parse_headers(in), partial | gso << 1));
	free(plain);
	free(ext);
	return gso;
}

static void shape_discovery(u8 *in)
{
	bool arp = random_below(2), advertisement = random_below(2);
	u8 *packet = in + PACKET;

	put_be(in + HEADER, 2, arp ? ARP : IPV6);
	in[LENGTH + 1] = (arp ? 28 : 88) + random_below(32) - 2;
	packet[4] = 20;
	packet[6] = 58;
	packet[40] = 135 + advertisement;
	packet[64] = 1 + advertisement;
	packet[65] = 3;
}

static bool check_sender(const u8 *in)
{
	u32 type = get_be(in + HEADER, 2), len = smaller(in[LENGTH + 1], INPUT_SIZE - PACKET);
	u8 *packet = exact_copy(in + PACKET, len);
	const u8 *want = NULL;
	bool found, announces;

	if (type == ARP && len >= 28 && packet[4] == 20)
		want = packet + 8;
	if (type == IPV6 && len >= 88 && packet[6] == 58 && packet[65] == 3 &&
	    (packet[40] == 135 || packet[40] == 136) && packet[64] == packet[40] - 134)
		want = packet + 68;
	assert((const u8 *)ipoib_wire_sender(htons(type), packet, len) == want);
	if (want && type == ARP)
		announces = len >= 56 && !memcmp(packet + 28, packet + 52, 4);
	else
		announces = want && packet[40] == 136 && !(packet[44] & 0x40);
	assert(ipoib_wire_announces(htons(type), packet, len) == announces);
	found = want;
	free(packet);
	return found;
}

/* The length that the reply claims, its attribute offset, and the MADs that it has */
static void shape_table(u8 *in)
{
	put_be(in, 4, random_below(8) ? random_below(8 * MAD_DATA) : ~random_below(100));
	put_be(in + 4, 2, random_below(2) ? 8 : random_below(80));
}

static u8 table_byte(u32 position)
{
	return position % 251;
}

static bool check_path_table(const u8 *in)
{
	u32 claimed = get_be(in, 4), stride = 8 * get_be(in + 4, 2), mads = in[6] % 8;
	struct ipoib_table_reader reader;
	u32 records = 0;
	u8 *mad;

	assert(ipoib_wire_table_begin(&reader, claimed, stride / 8) == (stride >= 64));
	if (stride < 64)
		return false;

	mad = malloc(MAD_DATA);
	for (u32 i = 0; i < mads; i++) {
		const u8 *data = mad;
		u32 len = MAD_DATA;

		for (u32 j = 0; j < MAD_DATA; j++)
			mad[j] = table_byte(i * MAD_DATA + j);
		for (; ipoib_wire_table_next(&reader, &data, &len); records++) {
			assert(records < claimed / stride);
			for (u32 j = 0; j < 64; j++)
				assert(reader.record[j] == table_byte(records * stride + j));
		}
		assert(len <= MAD_DATA && data + len == mad + MAD_DATA);
	}
	free(mad);
	assert(records == smaller(claimed, mads * MAD_DATA) / stride);
	return records;
}

const struct property wire_properties[] = {
	{ "private-data", shape_private_data, check_private_data },
	{ "offer-round-trip", NULL, check_offer_round_trip },
	{ "frame", shape_message, check_frame },
	{ "extension-header", shape_message, check_extension_header },
	{ "header-writer", shape_message, check_header_writer },
	{ "sender", shape_discovery, check_sender },
	{ "path-table", shape_table, check_path_table },
	{}
};
