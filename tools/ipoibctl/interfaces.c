// SPDX-License-Identifier: GPL-2.0
/* Finds our interfaces in the current namespace, and the bonds above them. */

#include <linux/genetlink.h>
#include <linux/rtnetlink.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ipoibctl.h"

struct link {
	char name[IF_NAMESIZE];
	unsigned int master, mtu;
	bool is_bond, is_child;
};

static int take_link(const struct nlmsghdr *msg, void *data)
{
	const struct nlattr *attrs[IFLA_LINKINFO + 1] = {}, *info;
	struct link *link = data;

	index_attrs(msg, sizeof(struct ifinfomsg), attrs, IFLA_LINKINFO);
	snprintf(link->name, sizeof(link->name), "%s", mnl_attr_get_str(attrs[IFLA_IFNAME]));
	link->master = number_of(attrs[IFLA_MASTER]);
	link->mtu = number_of(attrs[IFLA_MTU]);
	link->is_child = attrs[IFLA_LINK];
	if (!attrs[IFLA_LINKINFO])
		return MNL_CB_OK;

	mnl_attr_for_each_nested(info, attrs[IFLA_LINKINFO])
		if (mnl_attr_get_type(info) == IFLA_INFO_KIND)
			link->is_bond = !strcmp(mnl_attr_get_str(info), "bond");
	return MNL_CB_OK;
}

/* All zero for a link that has gone. */
static struct link find_link(unsigned int ifindex)
{
	struct nlmsghdr *request = request_start(RTM_GETLINK, NLM_F_ACK);
	struct ifinfomsg *header = mnl_nlmsg_put_extra_header(request, sizeof(*header));
	struct link link = {};

	header->ifi_index = ifindex;
	if (request_send(NETLINK_ROUTE, request, take_link, &link) && errno != ENODEV)
		request_failed("reading a link");
	return link;
}

/* Finds out whether @interface is a child, and whether it is a bond's slave. */
static void find_relatives(struct interface *interface)
{
	struct link link = find_link(interface->ifindex);
	unsigned int master = link.master;

	interface->child = link.is_child;
	if (!master)
		return;
	link = find_link(master);
	if (!link.is_bond)
		return;
	interface->bond_ifindex = master;
	interface->bond_mtu = link.mtu;
	memcpy(interface->bond_name, link.name, sizeof(link.name));
}

static int take_status(const struct nlmsghdr *msg, void *data)
{
	const struct nlattr *attrs[IPOIB_A_MAX + 1] = {};
	struct interfaces *found = data;
	struct interface *interface;

	index_attrs(msg, GENL_HDRLEN, attrs, IPOIB_A_MAX);
	found->list = grow(found->list, found->count, sizeof(*found->list));
	interface = &found->list[found->count++];
	*interface = (struct interface) {
		.ifindex = number_of(attrs[IPOIB_A_IFINDEX]),
		.state = number_of(attrs[IPOIB_A_LINK_STATE]),
		.connected = number_of(attrs[IPOIB_A_MODE]) == IPOIB_MODE_CONNECTED,
		.limited = attrs[IPOIB_A_LIMITED],
		.verbs = attrs[IPOIB_A_WHY_VERBS],
		.why_verbs = number_of(attrs[IPOIB_A_WHY_VERBS]),
		.pkey = number_of(attrs[IPOIB_A_PKEY]),
		.mtu = number_of(attrs[IPOIB_A_MTU]),
		.asked_mtu = number_of(attrs[IPOIB_A_ASKED_MTU]),
		.limits_reached = number_of(attrs[IPOIB_A_LIMITS_REACHED]),
	};
	snprintf(interface->name, sizeof(interface->name), "%s",
		 mnl_attr_get_str(attrs[IPOIB_A_IFNAME]));
	if (attrs[IPOIB_A_ERROR])
		snprintf(interface->error, sizeof(interface->error), "%s",
			 mnl_attr_get_str(attrs[IPOIB_A_ERROR]));
	return MNL_CB_OK;
}

/* All if @ifindex is 0, and otherwise that one or that bond's slaves. The caller frees the list. */
struct interfaces interfaces_find(unsigned int ifindex)
{
	struct interfaces found = {};
	size_t i, kept = 0;

	ipoib_dump(IPOIB_CMD_STATUS_GET, 0, take_status, &found);
	for (i = 0; i < found.count; i++) {
		struct interface *interface = &found.list[i];

		find_relatives(interface);
		if (!ifindex || ifindex == interface->ifindex || ifindex == interface->bond_ifindex)
			found.list[kept++] = *interface;
	}
	found.count = kept;
	return found;
}
