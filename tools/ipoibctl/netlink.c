// SPDX-License-Identifier: GPL-2.0
/* One netlink request and its replies. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ipoibctl.h"

#define REQUEST_SIZE	256
#define REPLY_SIZE	32768

struct attr_index {
	const struct nlattr **attrs;
	unsigned int max;
};

/* The kernel's words for why the last request failed, if it had any. */
static char refusal[256];

static int index_attr(const struct nlattr *attr, void *data)
{
	struct attr_index *index = data;

	/* A newer driver may know more. */
	if (mnl_attr_get_type(attr) <= index->max)
		index->attrs[mnl_attr_get_type(attr)] = attr;
	return MNL_CB_OK;
}

/* @attrs has @max + 1 entries, all NULL. */
void index_attrs(const struct nlmsghdr *msg, size_t offset, const struct nlattr **attrs,
		 unsigned int max)
{
	struct attr_index index = { attrs, max };

	mnl_attr_parse(msg, offset, index_attr, &index);
}

/* 0 for an attribute that is absent. */
unsigned long long number_of(const struct nlattr *attr)
{
	if (!attr)
		return 0;

	switch (mnl_attr_get_payload_len(attr)) {
	case sizeof(uint8_t):
		return mnl_attr_get_u8(attr);
	case sizeof(uint16_t):
		return mnl_attr_get_u16(attr);
	case sizeof(uint32_t):
		return mnl_attr_get_u32(attr);
	default:
		return mnl_attr_get_u64(attr);
	}
}

/* An ACK and the end of a dump both begin with an errno. */
static int take_result(const struct nlmsghdr *msg, void *unused)
{
	const struct nlattr *attrs[NLMSGERR_ATTR_MSG + 1] = {};
	const int *result = mnl_nlmsg_get_payload(msg);

	(void)unused;
	if (!*result)
		return MNL_CB_STOP;

	if (msg->nlmsg_flags & NLM_F_ACK_TLVS)
		index_attrs(msg, msg->nlmsg_type == NLMSG_DONE ? sizeof(*result) :
			    sizeof(struct nlmsgerr), attrs, NLMSGERR_ATTR_MSG);
	if (attrs[NLMSGERR_ATTR_MSG])
		snprintf(refusal, sizeof(refusal), "%s",
			 mnl_attr_get_str(attrs[NLMSGERR_ATTR_MSG]));
	errno = -*result;
	return MNL_CB_ERROR;
}

/* It lasts until the next one. */
struct nlmsghdr *request_start(uint16_t type, uint16_t flags)
{
	static uint32_t buffer[REQUEST_SIZE / sizeof(uint32_t)];
	struct nlmsghdr *request = mnl_nlmsg_put_header(memset(buffer, 0, sizeof(buffer)));

	request->nlmsg_type = type;
	request->nlmsg_flags = NLM_F_REQUEST | flags;
	return request;
}

/* Returns 0, or -1 with errno set. */
int request_send(int bus, struct nlmsghdr *request, mnl_cb_t reply, void *data)
{
	mnl_cb_t results[] = { [NLMSG_ERROR] = take_result, [NLMSG_DONE] = take_result };
	static uint32_t buffer[REPLY_SIZE / sizeof(uint32_t)];
	struct mnl_socket *nl = mnl_socket_open(bus);
	int on = 1, status;

	if (!nl || mnl_socket_setsockopt(nl, NETLINK_EXT_ACK, &on, sizeof(on)) ||
	    mnl_socket_setsockopt(nl, NETLINK_CAP_ACK, &on, sizeof(on)) ||
	    mnl_socket_sendto(nl, request, request->nlmsg_len) < 0)
		err(EXIT_FAILURE, "netlink");

	refusal[0] = '\0';
	do {
		status = mnl_socket_recvfrom(nl, buffer, sizeof(buffer));
		if (status > 0)
			status = mnl_cb_run2(buffer, status, 0, 0, reply, data, results,
					     ARRAY_SIZE(results));
	} while (status > 0);
	mnl_socket_close(nl);
	return status;
}

/* Exits with the reason why request_send() has just failed. */
noreturn void request_failed(const char *what)
{
	if (refusal[0])
		errx(EXIT_FAILURE, "%s", refusal);
	err(EXIT_FAILURE, "%s", what);
}
