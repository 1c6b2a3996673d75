/* SPDX-License-Identifier: GPL-2.0 */
/* ethtool operations on older kernels. */
#ifndef IPOIB_COMPAT_ETHTOOL_H
#define IPOIB_COMPAT_ETHTOOL_H

#include <linux/ethtool.h>

/*
 * On older kernels these ethtool operations lack their last two arguments. COMPAT_COALESCE()
 * and COMPAT_RINGPARAM() define wrappers that let such a kernel call our operations. The macros
 * get_coalesce(), set_coalesce(), get_ringparam() and set_ringparam() drop the two arguments
 * where we call a provider's operations.
 */
#ifdef HAVE_KERNEL_COALESCE
#define COMPAT_COALESCE(...)
#define compat_coalesce(name) name
#else
struct kernel_ethtool_coalesce {
};

#define COMPAT_COALESCE(name)								\
static int name##_compat(struct net_device *dev, struct ethtool_coalesce *coalesce)	\
{											\
	return name(dev, coalesce, NULL, NULL);						\
}

#define compat_coalesce(name) name##_compat
#define get_coalesce(dev, to, kernel, extack) \
	get_coalesce(dev, ((void)(kernel), (void)(extack), to))
#define set_coalesce(dev, to, kernel, extack) \
	set_coalesce(dev, ((void)(kernel), (void)(extack), to))
#endif

#ifdef HAVE_KERNEL_RINGPARAM
#define COMPAT_RINGPARAM(...)
#define compat_ringparam(name) name
#else
struct kernel_ethtool_ringparam {
};

#define COMPAT_RINGPARAM(get, set)							\
static void get##_compat(struct net_device *dev, struct ethtool_ringparam *ring)	\
{											\
	get(dev, ring, NULL, NULL);							\
}											\
											\
static int set##_compat(struct net_device *dev, struct ethtool_ringparam *ring)		\
{											\
	return set(dev, ring, NULL, NULL);						\
}

#define compat_ringparam(name) name##_compat
#define get_ringparam(dev, to, kernel, extack) \
	get_ringparam(dev, ((void)(kernel), (void)(extack), to))
#define set_ringparam(dev, to, kernel, extack) \
	set_ringparam(dev, ((void)(kernel), (void)(extack), to))
#endif

#ifndef HAVE_ETHTOOL_SPRINTF
static inline __printf(2, 3) void ethtool_sprintf(u8 **names, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(*names, ETH_GSTRING_LEN, format, args);
	va_end(args);
	*names += ETH_GSTRING_LEN;
}
#endif

#ifndef HAVE_LINK_EXT_STATE_MODULE
#define ETHTOOL_LINK_EXT_STATE_MODULE ETHTOOL_LINK_EXT_STATE_CALIBRATION_FAILURE
#endif

static inline void compat_add_op_needs_rtnl(struct ethtool_ops *to, const struct ethtool_ops *from)
{
#ifdef HAVE_OP_NEEDS_RTNL
	to->op_needs_rtnl |= from->op_needs_rtnl;
#endif
}

#endif
