/* SPDX-License-Identifier: GPL-2.0 */
/* Spaces out the sends to a peer that has run out of receive buffers. */
#ifndef IPOIB_PACING_H
#define IPOIB_PACING_H

#include <linux/hrtimer.h>

/* The send queue's lock protects this. Positions are those of its ring. */
struct ipoib_pacing {
	u32 gap_ns;		/* from one burst to the next; 0 for no pacing */
	u32 decay;		/* how fast @gap_ns shrinks */
	u32 since;		/* the position of the first send at this pace */
	u32 end;		/* the position after the present burst */
	ktime_t next;		/* when the next burst may begin */
	struct hrtimer timer;	/* fires then */
};

bool ipoib_pacing_allows(struct ipoib_pacing *pacing, u32 position, u32 outstanding, u32 send_ns);
void ipoib_pacing_slow_down(struct ipoib_pacing *pacing, u32 position);
void ipoib_pacing_tick(struct ipoib_pacing *pacing);

#endif
