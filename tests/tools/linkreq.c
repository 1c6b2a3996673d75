// SPDX-License-Identifier: GPL-2.0
/*
 * Send one rtnetlink request of the kind "ipoib". Unlike ip, this sends values
 * that make no sense, and shows the errno as well as the kernel's explanation.
 */
#include "tool.h"

#include <libmnl/libmnl.h>
#include <linux/if_infiniband.h>
#include <linux/rtnetlink.h>

static const char usage[] =
	"usage: linkreq [options] NAME\n"
	"  -n          create it; otherwise change it\n"
	"  -l LINK     the parent's name or index\n"
	"  -k PKEY  -m MODE  -u UMCAST  -M MTU  -a ADDRESS\n"
	"  -g BYTES    the largest GSO and GRO packet of IPv4, which an old ip cannot set";

/* From Linux 6.3 */
#define LINK_GSO_IPV4_MAX_SIZE	63
#define LINK_GRO_IPV4_MAX_SIZE	64

static long parent = -1, mtu = -1, pkey = -1, mode = -1, umcast = -1, gso_size = -1;
static const char *address;
static char buffer[8192];
static bool create;

static void parse_parent(char *text)
{
	parent = if_nametoindex(text) ?: parse_number(text, 0, INT_MAX);
}

static struct nlmsghdr *build_request(const char *name)
{
	struct nlmsghdr *request = mnl_nlmsg_put_header(buffer);
	__u8 bytes[INFINIBAND_ALEN];
	struct nlattr *info, *data;

	request->nlmsg_type = RTM_NEWLINK;
	request->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | (create ? NLM_F_CREATE | NLM_F_EXCL : 0);
	mnl_nlmsg_put_extra_header(request, sizeof(struct ifinfomsg));
	mnl_attr_put_strz(request, IFLA_IFNAME, name);
	if (parent >= 0)
		mnl_attr_put_u32(request, IFLA_LINK, parent);
	if (mtu >= 0)
		mnl_attr_put_u32(request, IFLA_MTU, mtu);
	if (gso_size >= 0) {
		mnl_attr_put_u32(request, LINK_GSO_IPV4_MAX_SIZE, gso_size);
		mnl_attr_put_u32(request, LINK_GRO_IPV4_MAX_SIZE, gso_size);
	}
	if (address)
		mnl_attr_put(request, IFLA_ADDRESS, parse_hex(address, bytes, sizeof(bytes)),
			     bytes);

	/* The sizes are for links of any kind, and a tunnel would refuse ours. */
	if (gso_size >= 0 && !create)
		return request;

	info = mnl_attr_nest_start(request, IFLA_LINKINFO);
	mnl_attr_put_strz(request, IFLA_INFO_KIND, "ipoib");
	data = mnl_attr_nest_start(request, IFLA_INFO_DATA);
	if (pkey >= 0)
		mnl_attr_put_u16(request, IFLA_IPOIB_PKEY, pkey);
	if (mode >= 0)
		mnl_attr_put_u16(request, IFLA_IPOIB_MODE, mode);
	if (umcast >= 0)
		mnl_attr_put_u16(request, IFLA_IPOIB_UMCAST, umcast);
	mnl_attr_nest_end(request, data);
	mnl_attr_nest_end(request, info);
	return request;
}

static int show_answer(const struct nlmsghdr *answer)
{
	const struct nlmsgerr *result = mnl_nlmsg_get_payload(answer);
	const struct nlattr *attr;

	if (!result->error)
		return 0;
	puts(strerror(-result->error));
	mnl_attr_for_each(attr, answer, sizeof(*result))
		if (mnl_attr_get_type(attr) == NLMSGERR_ATTR_MSG)
			puts(mnl_attr_get_str(attr));
	return EXIT_FAILURE;
}

static const struct tool_option options[] = {
	{ 'n', .flag = &create },
	{ 'l', .parse = parse_parent },
	{ 'k', .number = &pkey, 0, 65535 },
	{ 'm', .number = &mode, 0, 65535 },
	{ 'u', .number = &umcast, 0, 65535 },
	{ 'M', .number = &mtu, 0, INT_MAX },
	{ 'g', .number = &gso_size, 0, INT_MAX },
	{ 'a', .text = &address },
	{}
};

int main(int argc, char **argv)
{
	struct nlmsghdr *request;
	int fd;

	read_options(argc, argv, options, usage);
	if (optind != argc - 1)
		errx(EXIT_SETUP, "%s", usage);

	request = build_request(argv[optind]);
	fd = must(socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE), "socket");
	set_option(fd, SOL_NETLINK, NETLINK_EXT_ACK, 1);
	set_option(fd, SOL_NETLINK, NETLINK_CAP_ACK, 1);
	must(send(fd, request, request->nlmsg_len, 0), "send");
	must(recv(fd, buffer, sizeof(buffer), 0), "recv");
	return show_answer(request);
}
