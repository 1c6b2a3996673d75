/* SPDX-License-Identifier: GPL-2.0 */
/* What differs between the kernels that softhca builds on. Kbuild does the probing. */
#ifndef SOFTHCA_COMPAT_H
#define SOFTHCA_COMPAT_H

#include <linux/hrtimer.h>
#include <rdma/uverbs_ioctl.h>

#include "compat/config.h"

#ifdef HAVE_LINUX_HEX_H
#include <linux/hex.h>
#endif

#ifdef HAVE_LINUX_UNALIGNED_H
#include <linux/unaligned.h>
#else
#include <asm/unaligned.h>
#endif

#ifdef HAVE_CREATE_CQ_BUNDLE
#define shca_create_cq_data uverbs_attr_bundle

static inline struct ib_udata *shca_create_cq_udata(struct uverbs_attr_bundle *attrs)
{
	return attrs ? &attrs->driver_udata : NULL;
}
#else
#define shca_create_cq_data ib_udata
#define shca_create_cq_udata(udata) (udata)
#endif

#ifdef HAVE_REG_MR_DMAH
#define SHCA_DMAH_PARAMETER struct ib_dmah *dmah,
#else
#define SHCA_DMAH_PARAMETER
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
