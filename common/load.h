/* SPDX-License-Identifier: GPL-2.0 */
/* How busy a peer or a connection has been of late, in a measure that hosts can compare. */
#ifndef IPOIB_LOAD_H
#define IPOIB_LOAD_H

#include <linux/jiffies.h>
#include <linux/minmax.h>
#include <linux/sizes.h>

/*
 * Load estimates how much work a connection saves over datagrams. The saving for each
 * packet is about as large as that for this many bytes of data, so a packet counts as so
 * many more.
 */
#define IPOIB_PACKET_LOAD	SZ_1K

#define IPOIB_LOAD_DECAY	8
/* After so many seconds, nothing is left of any load. */
#define IPOIB_LOAD_MEMORY	160UL

/* Traffic in KiB, where each packet adds 1 KiB. The sum loses an eighth every second. */
struct ipoib_load {
	u32 kib;
	unsigned long at;
};

static inline void ipoib_load_add(struct ipoib_load *load, u32 kib)
{
	unsigned long seconds = (jiffies - load->at) / HZ;

	load->at += seconds * HZ;
	for (seconds = min(seconds, IPOIB_LOAD_MEMORY); seconds; seconds--)
		load->kib -= DIV_ROUND_UP_ULL(load->kib, IPOIB_LOAD_DECAY);
	load->kib = min_t(u64, (u64)load->kib + kib, U32_MAX);
}

#endif
