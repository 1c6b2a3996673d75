// SPDX-License-Identifier: GPL-2.0
/*
 * Print what the kernel's netdev netlink family (Linux 6.9 and later) knows of
 * an interface's NAPI instances and queues.
 */
#include "tool.h"

#include <libmnl/libmnl.h>
#include <linux/genetlink.h>

/* The guest's headers are older than this family */
enum { CMD_QUEUE_GET = 10, CMD_NAPI_GET, CMD_QSTATS_GET };
enum { NAPI_IFINDEX = 1, NAPI_ID };
enum { QUEUE_ID = 1, QUEUE_IFINDEX, QUEUE_TYPE, QUEUE_NAPI_ID };
enum { QSTATS_IFINDEX = 1, QSTATS_TYPE, QSTATS_ID, QSTATS_SCOPE };
enum { RX_PACKETS = 8, RX_BYTES, TX_PACKETS, TX_BYTES };

#define SCOPE_QUEUE	1

static struct mnl_socket *netlink;
static char buffer[32768];
static int family_id;

/* An unsigned attribute of any width; 0 if it is missing */
static long attribute(const struct nlmsghdr *message, int type)
{
	struct nlattr *attr;
	__u64 value = 0;

	mnl_attr_for_each(attr, message, GENL_HDRLEN)
		if (mnl_attr_get_type(attr) == type)
			memcpy(&value, mnl_attr_get_payload(attr),
			       min(mnl_attr_get_payload_len(attr), sizeof(value)));
	return le64toh(value);
}

static struct nlmsghdr *start_request(int family, int command, int flags)
{
	struct nlmsghdr *request = mnl_nlmsg_put_header(buffer);
	struct genlmsghdr *header;

	request->nlmsg_type = family;
	request->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | flags;
	header = mnl_nlmsg_put_extra_header(request, sizeof(*header));
	header->cmd = command;
	return request;
}

static void ask(struct nlmsghdr *request, void (*show)(const struct nlmsghdr *))
{
	must(mnl_socket_sendto(netlink, request, request->nlmsg_len), "netlink");
	for (;;) {
		const struct nlmsghdr *message = (void *)buffer;
		int length;

		length = must(mnl_socket_recvfrom(netlink, buffer, sizeof(buffer)),
			      "netlink");
		for (; mnl_nlmsg_ok(message, length);
		     message = mnl_nlmsg_next(message, &length)) {
			if (message->nlmsg_type < NLMSG_MIN_TYPE) {
				errno = -*(int *)mnl_nlmsg_get_payload(message);
				if (errno)
					err(EXIT_LOST, "the kernel refuses");
				return;
			}
			show(message);
		}
	}
}

static void note_family(const struct nlmsghdr *message)
{
	family_id = attribute(message, CTRL_ATTR_FAMILY_ID);
}

static void show_napi(const struct nlmsghdr *message)
{
	report("napi", attribute(message, NAPI_ID));
}

static void show_queue(const struct nlmsghdr *message)
{
	printf("%s%ld_napi %ld\n", attribute(message, QUEUE_TYPE) ? "tx" : "rx",
	       attribute(message, QUEUE_ID), attribute(message, QUEUE_NAPI_ID));
}

static void show_statistics(const struct nlmsghdr *message)
{
	bool tx = attribute(message, QSTATS_TYPE);
	long id = attribute(message, QSTATS_ID);

	printf("%s%ld_packets %ld\n", tx ? "tx" : "rx", id,
	       attribute(message, tx ? TX_PACKETS : RX_PACKETS));
	printf("%s%ld_bytes %ld\n", tx ? "tx" : "rx", id,
	       attribute(message, tx ? TX_BYTES : RX_BYTES));
}

static void show_totals(const struct nlmsghdr *message)
{
	report("rx_packets", attribute(message, RX_PACKETS));
	report("rx_bytes", attribute(message, RX_BYTES));
	report("tx_packets", attribute(message, TX_PACKETS));
	report("tx_bytes", attribute(message, TX_BYTES));
}

static struct nlmsghdr *start_dump(int command, int selector, int ifindex)
{
	struct nlmsghdr *request = start_request(family_id, command, NLM_F_DUMP);

	mnl_attr_put_u32(request, selector, ifindex);
	return request;
}

int main(int argc, char **argv)
{
	struct nlmsghdr *request;
	int ifindex;

	/* Naming an interface enters its namespace */
	ifindex = argc == 2 ? parse_end(argv[1])->ifindex : 0;
	if (!ifindex)
		errx(EXIT_SETUP, "usage: queuestat NETNS/INTERFACE");
	netlink = mnl_socket_open(NETLINK_GENERIC);
	if (!netlink)
		err(EXIT_SETUP, "netlink");

	request = start_request(GENL_ID_CTRL, CTRL_CMD_GETFAMILY, 0);
	mnl_attr_put_strz(request, CTRL_ATTR_FAMILY_NAME, "netdev");
	ask(request, note_family);

	ask(start_dump(CMD_NAPI_GET, NAPI_IFINDEX, ifindex), show_napi);
	ask(start_dump(CMD_QUEUE_GET, QUEUE_IFINDEX, ifindex), show_queue);
	ask(start_dump(CMD_QSTATS_GET, QSTATS_IFINDEX, ifindex), show_totals);
	request = start_dump(CMD_QSTATS_GET, QSTATS_IFINDEX, ifindex);
	mnl_attr_put_u32(request, QSTATS_SCOPE, SCOPE_QUEUE);
	ask(request, show_statistics);
	return 0;
}
