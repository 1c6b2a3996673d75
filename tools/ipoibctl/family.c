// SPDX-License-Identifier: GPL-2.0
/* Finds the driver's generic netlink family, and listens to its events. */

#include <linux/genetlink.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ipoibctl.h"

struct family {
	uint16_t id;
	int monitor;
};

static struct nlmsghdr *genl_request(uint16_t family, uint8_t command, uint16_t flags)
{
	struct nlmsghdr *request = request_start(family, flags);
	struct genlmsghdr *header = mnl_nlmsg_put_extra_header(request, sizeof(*header));

	header->cmd = command;
	header->version = IPOIB_FAMILY_VERSION;
	return request;
}

static int monitor_id(const struct nlattr *group)
{
	const struct nlattr *attr;
	bool monitor = false;
	int id = 0;

	mnl_attr_for_each_nested(attr, group) {
		if (mnl_attr_get_type(attr) == CTRL_ATTR_MCAST_GRP_ID)
			id = mnl_attr_get_u32(attr);
		else if (mnl_attr_get_type(attr) == CTRL_ATTR_MCAST_GRP_NAME)
			monitor = !strcmp(mnl_attr_get_str(attr), IPOIB_MCGRP_MONITOR);
	}
	return monitor ? id : 0;
}

static int take_family(const struct nlmsghdr *msg, void *data)
{
	const struct nlattr *attrs[CTRL_ATTR_MAX + 1] = {}, *group;
	struct family *family = data;

	index_attrs(msg, GENL_HDRLEN, attrs, CTRL_ATTR_MAX);
	family->id = mnl_attr_get_u16(attrs[CTRL_ATTR_FAMILY_ID]);
	mnl_attr_for_each_nested(group, attrs[CTRL_ATTR_MCAST_GROUPS])
		family->monitor = family->monitor ?: monitor_id(group);
	return MNL_CB_OK;
}

/* Its ID is 0 if there is none. It is the same in every namespace. */
static struct family look_up_family(void)
{
	static struct family family;
	struct nlmsghdr *request;

	if (family.id)
		return family;

	request = genl_request(GENL_ID_CTRL, CTRL_CMD_GETFAMILY, NLM_F_ACK);
	mnl_attr_put_strz(request, CTRL_ATTR_FAMILY_NAME, IPOIB_FAMILY_NAME);
	if (request_send(NETLINK_GENERIC, request, take_family, &family) && errno != ENOENT)
		request_failed("generic netlink");
	return family;
}

bool ipoib_is_loaded(void)
{
	return look_up_family().id;
}

static struct family find_family(void)
{
	if (!ipoib_is_loaded())
		errx(EXIT_FAILURE, "ib_ipoib is not loaded, or it is the in-tree driver");
	return look_up_family();
}

struct nlmsghdr *ipoib_request(uint8_t command, uint16_t flags)
{
	return genl_request(find_family().id, command, flags);
}

/* Of every interface if @ifindex is 0. One that has just gone has no rows. */
void ipoib_dump(uint8_t command, unsigned int ifindex, mnl_cb_t row, void *data)
{
	struct nlmsghdr *request = ipoib_request(command, NLM_F_DUMP);

	if (ifindex)
		mnl_attr_put_u32(request, IPOIB_A_IFINDEX, ifindex);
	if (request_send(NETLINK_GENERIC, request, row, data) && errno != ENODEV)
		request_failed("asking the driver");
}

noreturn void ipoib_listen(mnl_cb_t event, void *data)
{
	struct mnl_socket *nl = mnl_socket_open(NETLINK_GENERIC);
	int group = find_family().monitor;
	uint32_t buffer[1024];
	ssize_t len;

	if (!nl || mnl_socket_bind(nl, 0, MNL_SOCKET_AUTOPID) ||
	    mnl_socket_setsockopt(nl, NETLINK_ADD_MEMBERSHIP, &group, sizeof(group)))
		err(EXIT_FAILURE, "netlink");

	for (;;) {
		len = mnl_socket_recvfrom(nl, buffer, sizeof(buffer));
		if (len < 0 && errno == ENOBUFS)
			warnx("events were lost");
		else if (len < 0 || mnl_cb_run(buffer, len, 0, 0, event, data) < 0)
			err(EXIT_FAILURE, "netlink");
		if (fflush(stdout))
			err(EXIT_FAILURE, "standard output");
	}
}
