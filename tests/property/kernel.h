/* SPDX-License-Identifier: GPL-2.0 */
/* What the driver's pure code needs of the kernel, beyond its user-space headers. */
#ifndef KERNEL_H
#define KERNEL_H

#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <sys/socket.h>

#include <linux/types.h>

#define u8	__u8
#define u16	__u16
#define u32	__u32
#define u64	__u64
#define s32	__s32

#define htons		htobe16
#define htonl		htobe32
#define ntohs		be16toh
#define ntohl		be32toh
#define le16_to_cpu	le16toh
#define cpu_to_le16	htole16

static inline u64 smaller(u64 a, u64 b)
{
	return a < b ? a : b;
}

#define min_t(type, a, b)	((type)smaller((type)(a), (type)(b)))
#define min			smaller
#define min3(a, b, c)		smaller(smaller(a, b), c)

static inline u64 bit_range(int high, int low)
{
	return ~0ULL >> (63 - high) & ~0ULL << low;
}

static inline u64 field_get(u64 mask, u64 word)
{
	return (word & mask) >> __builtin_ctzll(mask);
}

static inline u64 field_prep(u64 mask, u64 value)
{
	return value << __builtin_ctzll(mask) & mask;
}

#define GENMASK_ULL	bit_range
#define BIT_ULL(n)	(1ULL << (n))
#define FIELD_GET	field_get
#define FIELD_PREP	field_prep

#define IB_QPN_MASK			0xffffff
#define IPV4_MIN_MTU			68
#define IP_MF				0x2000
#define IP_OFFSET			0x1fff
#define NDISC_NEIGHBOUR_SOLICITATION	135
#define NDISC_NEIGHBOUR_ADVERTISEMENT	136
#define ND_OPT_SOURCE_LL_ADDR		1
#define ND_OPT_TARGET_LL_ADDR		2

#endif
