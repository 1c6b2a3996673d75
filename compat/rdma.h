/* SPDX-License-Identifier: GPL-2.0 */
/* The RDMA core of older kernels. */
#ifndef IPOIB_COMPAT_RDMA_H
#define IPOIB_COMPAT_RDMA_H

#include <rdma/ib_cm.h>
#include <rdma/ib_sa.h>
#include <rdma/ib_verbs.h>

#ifndef HAVE_CM_LISTEN_WITHOUT_MASK
#define ib_cm_listen(id, service) ib_cm_listen(id, service, 0)
#endif

#ifndef HAVE_IB_KERNEL_CAP_FLAGS
#define kernel_cap_flags		device_cap_flags
#define IBK_BLOCK_MULTICAST_LOOPBACK	IB_DEVICE_BLOCK_MULTICAST_LOOPBACK
#define IBK_UD_TSO			IB_DEVICE_UD_TSO
#define IBK_VIRTUAL_FUNCTION		IB_DEVICE_VIRTUAL_FUNCTION
#endif

/* A port's number, where the core passes it to us */
#ifdef HAVE_IB_U32_PORT
#define compat_port_num u32
#else
#define compat_port_num u8
#endif

/* Defines compat_path_answer(name), a wrapper with the older arguments of a path's callback. */
#if defined(HAVE_SA_UNSIGNED_PATH_COUNT)
#define COMPAT_PATH_ANSWER(...)
#define compat_path_answer(name) name
#elif defined(HAVE_SA_SIGNED_PATH_COUNT)
#define COMPAT_PATH_ANSWER(name)							\
static void name##_compat(int status, struct sa_path_rec *rec, int count, void *context)	\
{											\
	name(status, rec, count, context);						\
}

#define compat_path_answer(name) name##_compat
#else
#define COMPAT_PATH_ANSWER(name)						\
static void name##_compat(int status, struct sa_path_rec *rec, void *context)	\
{										\
	name(status, rec, !status, context);					\
}

#define compat_path_answer(name) name##_compat
#endif

#endif
