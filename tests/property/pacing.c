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
		if (ipoib_pacing_allows(pacing, position, 0, 0))
			continue;
		/* No completion is to come, so only the timer can restart the queue. */
		assert(pacing->timer.expires > now_ns);
		now_ns = pacing->timer.expires;
		assert(ipoib_pacing_allows(pacing, position, 0, 0));
	}
	assert(now_ns - start + pacing->gap_ns >= (ktime_t)bursts * pacing->gap_ns);
}

/* Each RNR wait slows the pace, but only a little if it was nearly right. Time ends any pace. */
static bool check_pacing(const u8 *in)
{
	struct ipoib_pacing pacing = {};
	u32 position = -get_be(in, 2);
	bool nearly_right = false;

	for (const u8 *step = in + 2; step < in + 2 + 2 * 6; step += 2) {
		u32 gap = pacing.gap_ns, sent = 4 * step[0];

		ipoib_pacing_slow_down(&pacing, position);
		assert(pacing.gap_ns > gap || gap == IPOIB_MAX_GAP_NS);
		assert(!gap || pacing.gap_ns <= (nearly_right ? gap + gap / 4 : 4 * gap));
		assert(!ipoib_pacing_allows(&pacing, position, 1, ~0U));

		check_bursts(&pacing, position, sent % 64);
		position += sent;
		nearly_right = sent >= IPOIB_NEARLY_RIGHT;
		for (int i = 0; i < step[1] / 2; i++)
			ipoib_pacing_tick(&pacing);
	}

	for (int i = 0; i < TICKS_IN_A_MINUTE; i++)
		ipoib_pacing_tick(&pacing);
	assert(!pacing.gap_ns);
	return true;
}

const struct property pacing_properties[] = {
	{ "pacing", NULL, check_pacing },
	{}
};
