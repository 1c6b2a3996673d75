// SPDX-License-Identifier: GPL-2.0
/*
 * When a peer with the in-tree driver has no receive buffer, its RNR NAK makes our HCA wait
 * for 655 ms. Then it happens again: the peer's HCA acknowledges packets even when its host
 * falls behind, and TCP sees no loss.
 *
 * So a connection that has waited twice is replaced by a paced one, which sends in bursts with
 * a gap between them. Its QP has no RNR retries, and so fails at an RNR NAK instead of waiting.
 * The peer has then taken none of the sends that fail. Their packets go on the next connection,
 * which has a longer gap. Time shortens the gap again.
 */

#include "queue/pacing.h"
#include "queue/wr_id.h"

#define IPOIB_PACED_BURST	16
/* These gaps make 2,000,000, 250,000 and 1,000 messages a second. */
#define IPOIB_MIN_GAP_NS	(8 * NSEC_PER_USEC)
#define IPOIB_FIRST_GAP_NS	(64 * NSEC_PER_USEC)
#define IPOIB_MAX_GAP_NS	(16 * NSEC_PER_MSEC)

/*
 * An RNR NAK lengthens the gap by a quarter, and a tick shortens it by a sixteenth. Three or four
 * ticks undo one NAK, so a peer that stays overloaded has to accept three connections a second.
 */
#define IPOIB_SLOW_DOWN		4
#define IPOIB_SPEED_UP		16

/* At 3 ms each, so many handshakes outlast a peer that pauses for 100 ms. */
#define IPOIB_MAX_TRIES		32

/* Whether a paced queue may use @position now. If not, @pacing->timer fires when it may. */
bool ipoib_pacing_allows(struct ipoib_pacing *pacing, u32 position)
{
	ktime_t now;

	if (ipoib_ring_after(pacing->end, position))
		return true;

	now = ktime_get();
	if (ktime_before(now, pacing->next)) {
		hrtimer_start(&pacing->timer, pacing->next, HRTIMER_MODE_ABS_SOFT);
		return false;
	}
	pacing->end = position + IPOIB_PACED_BURST;
	pacing->next = ktime_add_ns(now, pacing->gap_ns);
	return true;
}

/**
 * ipoib_pacing_next_gap() - choose the pace after a peer has run out of buffers
 * @pacing: that of the connection which ended for that reason
 * @tries: counts the connections in a row that got no whole burst through
 *
 * Return: the next connection's gap, or 0 if we had better wait for a hung or swamped peer.
 */
u32 ipoib_pacing_next_gap(const struct ipoib_pacing *pacing, u8 *tries)
{
	u32 gap = pacing->gap_ns;

	/* No gap came before the first burst, so a NAK in it says nothing about the pace. */
	if (gap && pacing->taken < IPOIB_PACED_BURST)
		return ++*tries < IPOIB_MAX_TRIES ? gap : 0;

	*tries = 0;
	if (!gap)
		return IPOIB_FIRST_GAP_NS;
	return min_t(u32, gap + gap / IPOIB_SLOW_DOWN, IPOIB_MAX_GAP_NS);
}

/* Called ten times a second while the queue is sending. A paced queue stays paced. */
void ipoib_pacing_tick(struct ipoib_pacing *pacing)
{
	if (pacing->gap_ns > IPOIB_MIN_GAP_NS)
		pacing->gap_ns -= pacing->gap_ns / IPOIB_SPEED_UP;
}
