/* SPDX-License-Identifier: GPL-2.0 */
/* A property holds for every input, which is a block of bytes. */
#ifndef PROPERTY_H
#define PROPERTY_H

#include <assert.h>
#include <stdlib.h>

#define INPUT_SIZE	144

struct property {
	const char *name;
	/* Optional. Turns random bytes into an input that the parser should accept. */
	void (*shape)(u8 *input);
	/* Asserts the property. Returns whether the input was accepted. */
	bool (*check)(const u8 *input);
};

/* Each ends with an empty entry. */
extern const struct property wire_properties[];
extern const struct property ring_properties[];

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

#endif
