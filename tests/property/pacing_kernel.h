/* SPDX-License-Identifier: GPL-2.0 */
/* What pacing needs of the kernel: a clock, and a timer that only notes its time. */
#ifndef PACING_KERNEL_H
#define PACING_KERNEL_H

#define ktime_t			long long
#define NSEC_PER_USEC		1000U
#define NSEC_PER_MSEC		1000000U
#define HRTIMER_MODE_ABS_SOFT	0

#define ktime_get()		now_ns
#define ktime_before(a, b)	((a) < (b))
#define ktime_add_ns(time, ns)	((time) + (ns))

static ktime_t now_ns;

struct hrtimer {
	ktime_t expires;
};

static inline void hrtimer_start(struct hrtimer *timer, ktime_t expires, int mode)
{
	timer->expires = expires;
}

#endif
