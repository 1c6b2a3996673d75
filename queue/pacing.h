/* SPDX-License-Identifier: GPL-2.0 */
/* Spaces out the sends to a peer that has run out of receive buffers. */
#ifndef IPOIB_PACING_H
#define IPOIB_PACING_H

#include <linux/hrtimer.h>

/* The send queue's lock protects this. Positions are those of its ring. */
struct ipoib_pacing {
	u32 gap_ns;		/* from one burst to the next; 0 for no pacing */
	u32 taken;		/* how many sends the peer took before its RNR NAK */
	u32 end;		/* the position after the present burst */
	ktime_t next;		/* when the next burst may begin */
	struct hrtimer timer;	/* fires then */
};

bool ipoib_pacing_allows(struct ipoib_pacing *pacing, u32 position);
u32 ipoib_pacing_next_gap(const struct ipoib_pacing *pacing, u8 *tries);
void ipoib_pacing_tick(struct ipoib_pacing *pacing);

#endif
