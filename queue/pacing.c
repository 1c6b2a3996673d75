// SPDX-License-Identifier: GPL-2.0
/*
 * When a peer with the in-tree driver has no receive buffer, its RNR NAK makes our HCA wait
 * for 655 ms. Nothing but pacing keeps that from happening again at once: the peer's HCA
 * acknowledges packets even when its host falls behind, and TCP sees no loss.
 *
 * A paced queue sends in bursts. Each RNR wait lengthens the gap between them, and time shortens
 * it. Only an RNR wait shows that a pace is too fast, and each is dear. So the gap grows in large
 * steps while the pace is far too fast, and in small ones when it is nearly right.
 */

#include "queue/pacing.h"
#include "queue/wr_id.h"

#define IPOIB_PACED_BURST	16
/* These gaps make 2,000,000, 250,000 and 1,000 messages a second. */
#define IPOIB_MIN_GAP_NS	(8 * NSEC_PER_USEC)
#define IPOIB_FIRST_GAP_NS	(64 * NSEC_PER_USEC)
#define IPOIB_MAX_GAP_NS	(16 * NSEC_PER_MSEC)

/* The silence after an RNR wait, in which the peer gets through the sends that piled up. */
#define IPOIB_REST_NS		(16 * NSEC_PER_MSEC)

/* A pace was nearly right if so many messages were sent at it: twice the in-tree driver's SRQ. */
#define IPOIB_NEARLY_RIGHT	512

/*
 * A tick adds one to @decay, and takes the fraction @decay / IPOIB_DECAY_UNIT off the gap. After a
 * small step @decay starts at 0, which undoes the step in 8 seconds, and yet ends the slowest pace
 * within a minute. A large step may have gone too far, so then @decay starts at IPOIB_QUICK_DECAY,
 * which halves the gap in 7 seconds.
 */
#define IPOIB_DECAY_UNIT	16384
#define IPOIB_QUICK_DECAY	128

/**
 * ipoib_pacing_allows() - decide whether a paced queue may send now
 * @pacing: the queue's pacing, whose gap is not 0
 * @position: the position that the send would take
 * @outstanding: how many earlier sends have yet to complete, or 0 if no completion is to come
 * @send_ns: the least time that a send takes
 *
 * Return: false if the caller must wait, either for @pacing->timer or for a completion.
 */
bool ipoib_pacing_allows(struct ipoib_pacing *pacing, u32 position, u32 outstanding, u32 send_ns)
{
	ktime_t now;

	if (ipoib_ring_after(pacing->end, position))
		return true;

	/*
	 * Sends pile up in the ring during an RNR wait, and then leave all at once, which may
	 * cause another. So after one, send nothing until all earlier sends have completed.
	 */
	if (position == pacing->since && outstanding)
		return false;
	/* If more bursts are outstanding than this pace posts in @send_ns, one may have begun. */
	if (outstanding / IPOIB_PACED_BURST > send_ns / pacing->gap_ns)
		return false;

	now = ktime_get();
	if (ktime_before(now, pacing->next)) {
		hrtimer_start(&pacing->timer, pacing->next, HRTIMER_MODE_ABS_SOFT);
		return false;
	}
	pacing->end = position + IPOIB_PACED_BURST;
	pacing->next = ktime_add_ns(now, pacing->gap_ns);
	return true;
}

/* Starts to pace, or lengthens the gap, after an RNR wait. @position is the next send's. */
void ipoib_pacing_slow_down(struct ipoib_pacing *pacing, u32 position)
{
	u32 gap = pacing->gap_ns, sent = position - pacing->since;

	if (gap && sent >= IPOIB_NEARLY_RIGHT) {
		gap += gap / 4;
		pacing->decay = 0;
	} else {
		/* If nothing was sent at this pace, older sends were to blame. */
		gap *= sent ? 4 : 2;
		pacing->decay = IPOIB_QUICK_DECAY;
	}
	pacing->gap_ns = gap ? min_t(u32, gap, IPOIB_MAX_GAP_NS) : IPOIB_FIRST_GAP_NS;
	pacing->since = position;
	pacing->end = position;
	pacing->next = ktime_add_ns(ktime_get(), IPOIB_REST_NS);
}

/* Called ten times a second while the queue is sending. */
void ipoib_pacing_tick(struct ipoib_pacing *pacing)
{
	if (!pacing->gap_ns)
		return;
	pacing->gap_ns -= (u64)pacing->gap_ns * ++pacing->decay / IPOIB_DECAY_UNIT;
	if (pacing->gap_ns < IPOIB_MIN_GAP_NS)
		pacing->gap_ns = 0;
}
