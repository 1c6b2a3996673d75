// SPDX-License-Identifier: GPL-2.0
/*
 * When a peer with the in-tree driver has no receive buffer, its RNR NAK makes our HCA wait
 * for 655 ms. Nothing but pacing keeps that from happening again at once: the peer's HCA
 * acknowledges packets even when its host falls behind, and TCP sees no loss.
 *
 * A paced queue sends in bursts. Each wait lengthens the gap between them, and time shortens
 * it. Only a wait shows that a pace is too fast, and waits are dear. So the search takes large
 * steps at first, and small ones once a pace has nearly held.
 */

#include "queue/pacing.h"
#include "queue/wr_id.h"

#define IPOIB_PACED_BURST	16
/* These gaps make 2,000,000, 250,000 and 1,000 messages a second. */
#define IPOIB_MIN_GAP_NS	(8 * NSEC_PER_USEC)
#define IPOIB_FIRST_GAP_NS	(64 * NSEC_PER_USEC)
#define IPOIB_MAX_GAP_NS	(16 * NSEC_PER_MSEC)

/* A pace has nearly held if the peer took this many messages: twice the in-tree SRQ. */
#define IPOIB_NEARLY_HELD	512

/*
 * A tick adds one to @decay, and shortens the gap by @decay / IPOIB_DECAY_UNIT. From 0, that
 * undoes a small step in 8 seconds, and yet ends the slowest pace within a minute. A large step
 * may have gone too far, so it starts at IPOIB_QUICK_DECAY, which halves the gap in 7 seconds.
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
	 * Sends pile up in the ring during a wait, and then leave all at once, which may cause
	 * another. So add nothing to the pile of the last wait. And if more bursts are
	 * outstanding than this pace posts in @send_ns, a new wait has probably begun.
	 */
	if (position == pacing->since ? outstanding :
	    outstanding / IPOIB_PACED_BURST > send_ns / pacing->gap_ns)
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

/* Starts to pace, or lengthens the gap, after a wait. @position is that of the next send. */
void ipoib_pacing_slow_down(struct ipoib_pacing *pacing, u32 position)
{
	u32 gap = pacing->gap_ns, sent = position - pacing->since;

	if (sent >= IPOIB_NEARLY_HELD) {
		gap += gap / 4;
		pacing->decay = 0;
	} else {
		/* A wait that the pile alone has caused says less about the pace. */
		gap *= sent ? 4 : 2;
		pacing->decay = IPOIB_QUICK_DECAY;
	}
	pacing->gap_ns = clamp_t(u32, gap, IPOIB_FIRST_GAP_NS, IPOIB_MAX_GAP_NS);
	pacing->since = position;
	pacing->end = position;
	/* Give the peer time to get through the pile. */
	pacing->next = ktime_add_ns(ktime_get(), IPOIB_MAX_GAP_NS);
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
