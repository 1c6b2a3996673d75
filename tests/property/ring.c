// SPDX-License-Identifier: GPL-2.0
/* Work request IDs and the send ring's counters, against numbers that never wrap. */
#include "queue/wr_id.h"
#include "property.h"

#define LARGEST_RING_ORDER	13

/* Each field comes back as it went in, whatever the others hold. */
static bool check_wr_id(const u8 *in)
{
	u32 index = get_be(in, 4) % BIT_ULL(20), slot = get_be(in + 4, 2);
	u64 flags = (in[6] & 1 ? IPOIB_WR_RECV : 0) | (in[6] & 2 ? IPOIB_WR_MARKER : 0);
	u64 tag = ipoib_wr_tag(index, get_be(in + 8, 4));
	u64 wr_id = tag | flags | FIELD_PREP(IPOIB_WR_SLOT, slot);

	assert(ipoib_wr_index(wr_id) == index);
	assert(FIELD_GET(IPOIB_WR_SLOT, wr_id) == slot);
	assert((wr_id & (IPOIB_WR_RECV | IPOIB_WR_MARKER)) == flags);
	assert((wr_id & IPOIB_WR_TAG) == tag);
	return true;
}

/* A stale completion matches none of the next 2^24 - 1 queues at its index. */
static bool check_generations(const u8 *in)
{
	u32 index = get_be(in, 4) % BIT_ULL(20), generation = get_be(in + 4, 4);
	u32 later = in[8] & 1 ? BIT_ULL(in[9] % 24) : get_be(in + 9, 3) ?: 1;

	if (in[8] & 2)
		generation = ~0U - in[4];
	assert(ipoib_wr_tag(index, generation) != ipoib_wr_tag(index, generation + later));
	assert(ipoib_wr_index(ipoib_wr_tag(index, generation + later)) == index);
	return true;
}

/* Posts and completions, from just before the counters wrap */
static bool check_send_ring(const u8 *in)
{
	u32 size = BIT_ULL(in[0] % (LARGEST_RING_ORDER + 1));
	u64 tail = BIT_ULL(in[1] & 1 ? 32 : 31) - get_be(in + 2, 2) % (4 * size);
	u64 posted = tail;

	for (const u8 *step = in + 4; step + 4 <= in + INPUT_SIZE; step += 4) {
		u64 request = tail + get_be(step + 2, 2) % size;
		u32 retired;

		posted += get_be(step, 2) % (size - (posted - tail) + 1);
		assert(ipoib_ring_after(posted, tail) == (posted > tail));
		assert(!ipoib_ring_after(tail, posted));

		/* A slot that the HCA does not own retires nothing. */
		retired = ipoib_ring_retired(tail, posted, size, request % size);
		assert(retired == (request < posted ? request - tail + 1 : 0));
		tail += retired;
	}
	return true;
}

const struct property ring_properties[] = {
	{ "wr-id", NULL, check_wr_id },
	{ "generations", NULL, check_generations },
	{ "send-ring", NULL, check_send_ring },
	{}
};
