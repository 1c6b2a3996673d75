/* SPDX-License-Identifier: GPL-2.0 */
/* What differs between the kernels that softhca builds on. Kbuild does the probing. */
#ifndef SOFTHCA_COMPAT_H
#define SOFTHCA_COMPAT_H

#include <linux/hrtimer.h>
#include <linux/smp.h>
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

/* They differ only in a lock that a character device never takes. */
#ifndef HAVE_STREAM_OPEN
#define stream_open nonseekable_open
#endif

#ifdef HAVE_WIDE_PORT_NUMBERS
#define shca_port_num u32
#else
#define shca_port_num u8
#endif

#ifndef HAVE_KERNEL_CAP_FLAGS
#define kernel_cap_flags		device_cap_flags
#define IBK_BLOCK_MULTICAST_LOOPBACK	IB_DEVICE_BLOCK_MULTICAST_LOOPBACK
#define IBK_LOCAL_DMA_LKEY		IB_DEVICE_LOCAL_DMA_LKEY
#define IBK_UD_TSO			IB_DEVICE_UD_TSO
#define IBK_VIRTUAL_FUNCTION		IB_DEVICE_VIRTUAL_FUNCTION
#endif

#ifndef HAVE_CQC_APU_ELEMENT
#define c_eqn_or_apu_element c_eqn
#endif

#ifndef HAVE_IFC_FLOW_DESTINATION
#define MLX5_IFC_FLOW_DESTINATION_TYPE_FLOW_TABLE	MLX5_FLOW_DESTINATION_TYPE_FLOW_TABLE
#define MLX5_IFC_FLOW_DESTINATION_TYPE_TIR		MLX5_FLOW_DESTINATION_TYPE_TIR
#endif

#ifndef INIT_CSD
#define INIT_CSD(csd, function, argument) \
	(*(csd) = (call_single_data_t){ .func = (function), .info = (argument) })
#endif

#ifndef upper_16_bits
#define upper_16_bits(n) ((u16)((n) >> 16))
#define lower_16_bits(n) ((u16)(n))
#endif

#if defined(CONFIG_ARCH_HAS_DMA_OPS) || defined(CONFIG_DMA_OPS)
#define SHCA_HAVE_DMA_OPS 1
#else
#define SHCA_HAVE_DMA_OPS 0
#endif

#endif
