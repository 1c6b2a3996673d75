/* SPDX-License-Identifier: GPL-2.0 */
/* What the policies of common/ need of the kernel. The test sets the clock. */
#ifndef POLICY_KERNEL_H
#define POLICY_KERNEL_H

#include <limits.h>

#include "list.h"

#define HZ			250
#define SZ_1M			0x100000
#define U32_MAX			UINT_MAX
#define atomic_t		int
#define atomic_long_t		long
#define max_t(type, a, b)	larger(a, b)

static unsigned long jiffies;

static inline long larger(long a, long b)
{
	return a > b ? a : b;
}

static inline u64 DIV_ROUND_UP_ULL(u64 dividend, u32 divisor)
{
	return (dividend + divisor - 1) / divisor;
}

static inline long atomic_long_read(const long *value)
{
	return *value;
}

static inline void atomic_long_sub(long amount, long *value)
{
	*value -= amount;
}

/* What another CPU adds to a value just before the next exchange, which then fails */
static long rival_adds;

static inline bool atomic_long_try_cmpxchg(long *value, long *old, long new)
{
	*value += rival_adds;
	rival_adds = 0;
	return __atomic_compare_exchange_n(value, old, new, false, __ATOMIC_SEQ_CST,
					   __ATOMIC_SEQ_CST);
}

#endif
