// SPDX-License-Identifier: GPL-2.0
/* Who gets memory, who is evicted, and who counts as busy. */
#include "property.h"
#include "policy_kernel.h"
#include "common/budget.h"
#include "common/load.h"
#include "common/sampler.h"

#define MAX_MEMBERS	40

/* A charge succeeds exactly if it leaves the reserve free, also when another CPU comes first. */
static bool check_budget(const u8 *in)
{
	long limit = (1L + in[0] % 4) * SZ_1M, used = 0;
	struct ipoib_budget budget = {};

	ipoib_budget_init(&budget, limit / SZ_1M);
	for (const u8 *step = in + 1; step + 4 <= in + INPUT_SIZE; step += 4) {
		long reserve = step[1] * 1024L, rival = step[2] * 256L, bytes = step[3] * 4096L;
		bool fits;

		if (step[0] % 4 == 0) {
			bytes = min(bytes, used);
			ipoib_budget_refund(&budget, bytes);
			used -= bytes;
			continue;
		}
		/* Just what fits, or a byte more */
		if (step[0] % 4 == 1)
			bytes = larger(limit - used - reserve + step[3] % 2, 0);
		if (step[0] & 4 && used + bytes + reserve <= limit) {
			rival_adds = rival;
			used += rival;
		}
		fits = used + bytes + reserve <= limit;
		assert(ipoib_budget_charge(&budget, bytes, reserve) == fits);
		used += fits ? bytes : 0;
		assert(budget.used == used);
	}
	return true;
}

static struct member {
	struct list_head node;
	unsigned long last_used;
	bool present;
	int looks;
} members[MAX_MEMBERS];

static long best_rating;

static long rate_member(struct list_head *node)
{
	struct member *member = (struct member *)node;
	long rating = ipoib_unused_for(member->last_used);

	assert(member->present);
	assert(rating >= 0 && rating <= 200);
	member->looks++;
	best_rating = larger(best_rating, rating);
	return rating;
}

/* A search takes the idlest of a bounded sample, and no member escapes the next searches. */
static bool check_sampler(const u8 *in)
{
	struct ipoib_sampler sampler = {};
	u32 count = 0, searches;
	int looks = 0;

	jiffies = in[0];
	INIT_LIST_HEAD(&sampler.members);
	for (int i = 0; i < MAX_MEMBERS; i++) {
		/* Some were last used before the clock wrapped, and some after we read it. */
		members[i] = (struct member){ .last_used = jiffies + 55 - in[2 + i] };
		INIT_LIST_HEAD(&members[i].node);
	}
	for (const u8 *step = in + 2 + MAX_MEMBERS; step < in + INPUT_SIZE - in[1]; step++) {
		struct member *member = &members[*step / 2 % MAX_MEMBERS];

		count += *step % 2 - member->present;
		member->present = *step % 2;
		if (member->present)
			ipoib_sampler_add(&sampler, &member->node);
		else
			ipoib_sampler_remove(&sampler, &member->node);
	}
	assert(sampler.count == count);

	searches = count / IPOIB_SAMPLE_SIZE + 1;
	for (u32 i = 0; i < searches; i++) {
		struct member *victim;

		best_rating = -1;
		victim = (struct member *)ipoib_sampler_pick(&sampler, rate_member, in[1]);
		assert(!victim == (best_rating < in[1]));
		assert(!victim || ipoib_unused_for(victim->last_used) == best_rating);
	}
	for (int i = 0; i < MAX_MEMBERS; i++) {
		assert(members[i].looks || !members[i].present);
		looks += members[i].looks;
	}
	assert(looks <= (long)searches * IPOIB_SAMPLE_SIZE);
	return true;
}

/* The wire format fixes this measure: hosts compare each other's. */
static bool check_load(const u8 *in)
{
	unsigned long start = -(unsigned long)get_be(in, 2), seconds = 0;
	struct ipoib_load load = { 0, start };
	u64 kib = 0;

	jiffies = start;
	for (const u8 *step = in + 2; step + 7 <= in + INPUT_SIZE; step += 7) {
		u32 more = get_be(step + 3, 4) >> step[2] % 32;

		jiffies += get_be(step, 2) >> step[2] / 32;
		for (; seconds < (jiffies - start) / HZ; seconds++)
			kib = kib * 7 / 8;
		kib = min(kib + more, U32_MAX);
		ipoib_load_add(&load, more);
		assert(load.kib == kib);
	}
	return true;
}

const struct property policy_properties[] = {
	{ "budget", NULL, check_budget },
	{ "sampler", NULL, check_sampler },
	{ "load", NULL, check_load },
	{}
};
