// SPDX-License-Identifier: GPL-2.0
/* The pace of sends to a peer that has run out of buffers. The test sets the clock. */
#include "property.h"
#include "pacing_kernel.h"
#include "queue/pacing.c"

#define TICKS_IN_A_MINUTE	600

/* Sends @count messages as fast as the pace allows. */
static void check_bursts(struct ipoib_pacing *pacing, u32 position, u32 count)
{
	u32 bursts = count / IPOIB_PACED_BURST;
	ktime_t start = now_ns;

	for (; count; count--, position++) {
		pacing->timer.expires = 0;
		if (ipoib_pacing_allows(pacing, position))
			continue;
		/* No completion may be to come, so only the timer can restart the queue. */
		assert(pacing->timer.expires > now_ns);
		now_ns = pacing->timer.expires;
		assert(ipoib_pacing_allows(pacing, position));
	}
	assert(now_ns - start + pacing->gap_ns >= (ktime_t)bursts * pacing->gap_ns);
}

/* Each RNR NAK slows the pace, time restores it, and a hung peer gets only so many connections. */
static bool check_pacing(const u8 *in)
{
	struct ipoib_pacing pacing = {};
	u32 position = -get_be(in, 2);
	int connections = 0;
	u8 tries = 0;

	for (const u8 *step = in + 2; step < in + 2 + 2 * 6; step += 2) {
		u32 gap = ipoib_pacing_next_gap(&pacing, &tries);

		if (pacing.gap_ns && pacing.taken < IPOIB_PACED_BURST)
			assert(gap == pacing.gap_ns);
		else
			assert(gap > pacing.gap_ns);
		pacing = (struct ipoib_pacing){ .gap_ns = gap, .end = position };
		pacing.taken = step[0] % 64;
		check_bursts(&pacing, position, pacing.taken);
		for (int i = 0; i < step[1] / 2; i++)
			ipoib_pacing_tick(&pacing);
		assert(pacing.gap_ns && pacing.gap_ns <= gap);
	}

	for (pacing.taken = 0; ipoib_pacing_next_gap(&pacing, &tries); connections++)
		assert(connections < IPOIB_MAX_TRIES);

	pacing.gap_ns = IPOIB_MAX_GAP_NS;
	for (int i = 0; i < TICKS_IN_A_MINUTE; i++)
		ipoib_pacing_tick(&pacing);
	assert(pacing.gap_ns && pacing.gap_ns <= IPOIB_MIN_GAP_NS);
	return true;
}

const struct property pacing_properties[] = {
	{ "pacing", NULL, check_pacing },
	{}
};
