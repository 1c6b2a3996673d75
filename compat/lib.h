/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's library on older kernels. */
#ifndef IPOIB_COMPAT_LIB_H
#define IPOIB_COMPAT_LIB_H

#include <linux/dim.h>
#include <linux/hrtimer.h>
#include <linux/lockdep.h>
#include <linux/string_helpers.h>
#include <linux/timer.h>

#ifndef HAVE_HRTIMER_SETUP
static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

#ifndef HAVE_NET_DIM_SAMPLE_POINTER
#define net_dim(dim, sample) net_dim(dim, *(sample))
#endif

#ifndef HAVE_STR_YES_NO
#define str_yes_no(yes) ((yes) ? "yes" : "no")
#endif

#ifndef HAVE_TEST_BIT_ACQUIRE
static inline bool test_bit_acquire(unsigned long bit, const unsigned long *bitmap)
{
	/* The barrier that this pairs with is named at each caller. */
	return smp_load_acquire(&bitmap[BIT_WORD(bit)]) & BIT_MASK(bit);
}
#endif

#ifndef lockdep_assert_not_held
#define lockdep_assert_not_held(lock) ((void)(lock))
#endif

#ifndef HAVE_TIMER_DELETE_SYNC
#define timer_delete_sync del_timer_sync
#endif

#ifndef timer_container_of
#define timer_container_of from_timer
#endif

#endif
