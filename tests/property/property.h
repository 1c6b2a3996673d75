/* SPDX-License-Identifier: GPL-2.0 */
/* A property holds for every input, which is a block of bytes. */
#ifndef PROPERTY_H
#define PROPERTY_H

#include <assert.h>
#include <stdlib.h>

#define INPUT_SIZE	280

#define IPV4	0x0800
#define ARP	0x0806
#define IPV6	0x86dd

/* The input for a received message */
enum { FEATURES = 0, LENGTH = 2, HEADER = 4, PACKET = HEADER + 16 };

struct property {
	const char *name;
	/* Optional. Turns random bytes into an input that the parser should accept. */
	void (*shape)(u8 *input);
	/* Asserts the property. Returns whether the input was accepted. */
	bool (*check)(const u8 *input);
};

/* Each ends with an empty entry. */
extern const struct property wire_properties[];
extern const struct property header_properties[];
extern const struct property ring_properties[];
extern const struct property lending_properties[];
extern const struct property policy_properties[];
extern const struct property pacing_properties[];

u32 random_below(u32 limit);

static inline u32 get_be(const u8 *bytes, int count)
{
	u32 value = 0;

	while (count--)
		value = value << 8 | *bytes++;
	return value;
}

static inline void put_be(u8 *bytes, int count, u32 value)
{
	for (; count--; value >>= 8)
		bytes[count] = value;
}

static inline void *exact_copy(const u8 *bytes, u32 len)
{
	void *copy = malloc(len);

	assert(copy);
	return memcpy(copy, bytes, len);
}

#endif
