// SPDX-License-Identifier: GPL-2.0
/*
 * The parsers agree with the specifications, restated here in byte offsets and
 * with none of the driver's constants. Each gets a buffer of exactly the size
 * that it may read, so that the sanitizer sees any byte too many.
 */
#include "packet/wire.h"
#include "property.h"

#define MAD_DATA	200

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
	u32 features = in[27] & (in[27] & 1 ? in[27] & 2 ? 31 : 15 : 4);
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
	static const u32 feature_sets[] = { 0, 1, 3, 4, 5, 7, 9, 19, 31 };
	struct ipoib_offer got, sent = {
		.qpn = get_be(in, 3),
		.mtu = 68 + get_be(in + 3, 2) % (65520 - 67),
		.extended = in[5] & 1,
		.features = feature_sets[in[6] % 9],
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
	{ "sender", shape_discovery, check_sender },
	{ "path-table", shape_table, check_path_table },
	{}
};
