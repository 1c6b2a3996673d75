/* SPDX-License-Identifier: GPL-2.0 */
/* A count of bytes that must stay under a limit, for users that share no lock. */
#ifndef IPOIB_BUDGET_H
#define IPOIB_BUDGET_H

#include <linux/atomic.h>
#include <linux/kernel.h>
#include <linux/sizes.h>

struct ipoib_budget {
	atomic_long_t used;
	long limit;
	bool optional;		/* for automatic connections; running out is not reported */
	atomic_t grown;		/* how many receive queues have tried to grow */
};

static inline void ipoib_budget_init(struct ipoib_budget *budget, unsigned int mib)
{
	budget->limit = min_t(u64, (u64)mib * SZ_1M, LONG_MAX);
}

/* Charges @bytes, unless that would leave less than @reserve of the budget free. */
static inline bool ipoib_budget_charge(struct ipoib_budget *budget, long bytes, long reserve)
{
	long used = atomic_long_read(&budget->used);

	do {
		if (used > budget->limit - reserve - bytes)
			return false;
	} while (!atomic_long_try_cmpxchg(&budget->used, &used, used + bytes));
	return true;
}

static inline void ipoib_budget_refund(struct ipoib_budget *budget, long bytes)
{
	atomic_long_sub(bytes, &budget->used);
}

#endif
