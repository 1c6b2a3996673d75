/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Seeded test data: an endless repetition of one random block. Its length is
 * a prime, so data that is off by any number of pages or segments differs.
 */
#ifndef PATTERN_H
#define PATTERN_H

#include "tool.h"

#define PATTERN_PERIOD	262139
#define PATTERN_WINDOW	131072	/* readable in one piece from any position */
#define PATTERN_SIZE	(PATTERN_PERIOD + PATTERN_WINDOW)

static __u8 pattern[PATTERN_SIZE];

/* A numbered datagram; the pattern follows and depends on both fields */
struct datagram {
	__be32 stream;
	__be32 sequence;
	__u8 data[UDP_MAX_PAYLOAD];
};

#define DATAGRAM_HEADER	8

static inline void pattern_init(__u64 seed)
{
	for (int i = 0; i < PATTERN_PERIOD; i += sizeof(__u32)) {
		__be32 word;

		seed = seed * 6364136223846793005ULL + 1442695040888963407ULL;
		word = htonl(seed >> 32);
		memcpy(pattern + i, &word, sizeof(word));
	}
	memcpy(pattern + PATTERN_PERIOD, pattern, PATTERN_WINDOW);
}

static inline const __u8 *pattern_at(__u32 stream, __u64 position)
{
	return pattern + (stream * 7919ULL + position) % PATTERN_PERIOD;
}

static inline const __u8 *datagram_pattern(const struct datagram *datagram)
{
	return pattern_at(ntohl(datagram->stream),
			  ntohl(datagram->sequence) * 257ULL);
}

static inline void datagram_fill(struct datagram *datagram, __u32 stream,
				 __u32 sequence, size_t length)
{
	datagram->stream = htonl(stream);
	datagram->sequence = htonl(sequence);
	memcpy(datagram->data, datagram_pattern(datagram),
	       length - DATAGRAM_HEADER);
}

static inline bool datagram_intact(const struct datagram *datagram,
				   size_t length, size_t expected)
{
	return length == expected &&
	       !memcmp(datagram->data, datagram_pattern(datagram),
		       length - DATAGRAM_HEADER);
}

#endif
