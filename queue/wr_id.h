/* SPDX-License-Identifier: GPL-2.0 */
/* The arithmetic of work request IDs and ring counters. */
#ifndef IPOIB_WR_ID_H
#define IPOIB_WR_ID_H

#include <linux/bitfield.h>
#include <linux/types.h>

/*
 * In a failed completion only the wr_id can be trusted, and on some HCAs a
 * completion can outlive its QP. So a wr_id holds no pointer. It names a queue by
 * its index in one of the channel's tables, and a generation distinguishes that
 * queue from earlier ones at the same index. The two together are the queue's tag.
 */
#define IPOIB_WR_SLOT		GENMASK_ULL(15, 0)
#define IPOIB_WR_MARKER		BIT_ULL(16)
#define IPOIB_WR_RECV		BIT_ULL(17)
#define IPOIB_WR_INDEX		GENMASK_ULL(39, 20)
#define IPOIB_WR_GENERATION	GENMASK_ULL(63, 40)
#define IPOIB_WR_TAG		(IPOIB_WR_INDEX | IPOIB_WR_GENERATION)

static inline u64 ipoib_wr_tag(u32 index, u32 generation)
{
	return FIELD_PREP(IPOIB_WR_INDEX, index) | FIELD_PREP(IPOIB_WR_GENERATION, generation);
}

static inline unsigned long ipoib_wr_index(u64 wr_id)
{
	return FIELD_GET(IPOIB_WR_INDEX, wr_id);
}

/* Like jiffies, ring counters start just before they wrap, so that wrapping bugs show early. */
#define IPOIB_RING_START	((u32)-16)

static inline bool ipoib_ring_after(u32 a, u32 b)
{
	return (s32)(a - b) > 0;
}

/*
 * Returns how many requests a completion for @slot retires: all from @tail up to
 * and including that slot, or none if the slot is not outstanding.
 */
static inline u32 ipoib_ring_retired(u32 tail, u32 posted, u32 size, u32 slot)
{
	u32 count = ((slot - tail) & (size - 1)) + 1;

	return count <= posted - tail ? count : 0;
}

#endif
