/* SPDX-License-Identifier: GPL-2.0 */
/* What differs between the kernels that softhca builds on. Kbuild does the probing. */
#ifndef SOFTHCA_COMPAT_H
#define SOFTHCA_COMPAT_H

#include <linux/hrtimer.h>

#ifdef HAVE_CREATE_CQ_BUNDLE
#define shca_create_cq_data uverbs_attr_bundle
#else
#define shca_create_cq_data ib_udata
#endif

#ifndef HAVE_HRTIMER_SETUP
static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

#if defined(CONFIG_ARCH_HAS_DMA_OPS) || defined(CONFIG_DMA_OPS)
#define SHCA_HAVE_DMA_OPS 1
#else
#define SHCA_HAVE_DMA_OPS 0
#endif

#endif
