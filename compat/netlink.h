/* SPDX-License-Identifier: GPL-2.0 */
/* rtnetlink and generic netlink on older kernels. */
#ifndef IPOIB_COMPAT_NETLINK_H
#define IPOIB_COMPAT_NETLINK_H

#include <net/genetlink.h>
#include <net/rtnetlink.h>

#ifdef HAVE_GENL_INFO_DUMP
#define compat_genl_dump_attrs(cb) (genl_info_dump(cb)->attrs)
#else
#define compat_genl_dump_attrs(cb) (genl_dumpit_info(cb)->attrs)
#endif

#ifndef GENL_REQ_ATTR_CHECK
static inline bool compat_genl_lacks(struct genl_info *info, int attr)
{
	if (!info->attrs[attr])
		GENL_SET_ERR_MSG(info, "A required attribute is missing");
	return !info->attrs[attr];
}

#define GENL_REQ_ATTR_CHECK compat_genl_lacks
#endif

#ifdef HAVE_NEWLINK_PARAMS
#define COMPAT_NEWLINK(...)
#define compat_newlink(name) name
#else
struct rtnl_newlink_params {
	struct net *link_net;
	struct nlattr **tb;
	struct nlattr **data;
};

#define rtnl_newlink_link_net(params) ((params)->link_net)

/* Defines compat_newlink(name), a wrapper that takes the arguments of the older ->newlink(). */
#define COMPAT_NEWLINK(name)								\
static int name##_compat(struct net *net, struct net_device *dev, struct nlattr *tb[],	\
			 struct nlattr *data[], struct netlink_ext_ack *extack)		\
{											\
	return name(dev, &(struct rtnl_newlink_params){ net, tb, data }, extack);	\
}

#define compat_newlink(name) name##_compat
#endif

#endif
