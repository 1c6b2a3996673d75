// SPDX-License-Identifier: GPL-2.0
/* ipoibctl: the command line, and each command. */

#include <arpa/inet.h>
#include <getopt.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ipoibctl.h"

static const char usage[] =
	"Usage: ipoibctl [ -j | -o ] { status | peers | groups | paths } [ dev DEV ]\n"
	"       ipoibctl [ -j ] monitor [ dev DEV ]\n"
	"       ipoibctl reset { ADDRESS [ dev DEV ] | gid GID [ qpn QPN ] dev DEV }\n"
	"\n"
	"  -j, -json     print JSON\n"
	"  -o, -oneline  print each entry on one line\n";

struct arguments {
	unsigned int ifindex;
	const char *address, *gid, *qpn;
};

struct command {
	const char *name;
	void (*run)(uint8_t id, struct arguments *args);
	uint8_t id;
};

static void show(uint8_t id, struct arguments *args)
{
	struct nlmsghdr *request;

	if (id == IPOIB_CMD_PEER_GET)
		neighbours_load();

	request = ipoib_request(id, NLM_F_DUMP);
	if (args->ifindex)
		mnl_attr_put_u32(request, IPOIB_A_IFINDEX, args->ifindex);
	print_list_begin();
	if (request_send(NETLINK_GENERIC, request, print_row, &args->ifindex))
		err(EXIT_FAILURE, "asking the driver");
	print_list_end();
}

static void monitor(uint8_t id, struct arguments *args)
{
	(void)id;
	ipoib_listen(print_row, &args->ifindex);
}

static struct link_address peer_by_gid(const struct arguments *args)
{
	struct link_address link = {};
	unsigned long qpn;
	char *end;

	if (!args->ifindex)
		errx(EXIT_USAGE, "a GID needs \"dev DEV\"");
	if (inet_pton(AF_INET6, args->gid, &link.gid) != 1)
		errx(EXIT_USAGE, "\"%s\" is not a GID", args->gid);
	if (args->qpn) {
		qpn = strtoul(args->qpn, &end, 0);
		if (*end || !qpn || qpn > QPN_MASK)
			errx(EXIT_USAGE, "\"%s\" is not a QPN", args->qpn);
		link.qpn = qpn;
	}
	return link;
}

static struct link_address peer_by_address(struct arguments *args)
{
	const struct neighbour *neighbour;

	neighbours_load();
	neighbour = neighbour_with(args->address, args->ifindex);
	if (!neighbour)
		errx(EXIT_FAILURE, "%s is not an IPoIB neighbour; name the peer by its GID",
		     args->address);
	args->ifindex = args->ifindex ?: neighbour->ifindex;
	return neighbour->link;
}

static void reset_peer(uint8_t id, struct arguments *args)
{
	struct nlmsghdr *request;
	struct link_address peer;

	if (!args->address == !args->gid || (args->qpn && !args->gid))
		errx(EXIT_USAGE, "reset takes either an IP address or \"gid GID [ qpn QPN ]\"");
	peer = args->gid ? peer_by_gid(args) : peer_by_address(args);

	request = ipoib_request(id, NLM_F_ACK);
	mnl_attr_put_u32(request, IPOIB_A_IFINDEX, args->ifindex);
	mnl_attr_put(request, IPOIB_A_GID, sizeof(peer.gid), &peer.gid);
	if (peer.qpn)
		mnl_attr_put_u32(request, IPOIB_A_QPN, peer.qpn);
	if (request_send(NETLINK_GENERIC, request, NULL, NULL))
		err(EXIT_FAILURE, "reset");
}

static const struct command commands[] = {
	{ "status",	show,		IPOIB_CMD_STATUS_GET },
	{ "peers",	show,		IPOIB_CMD_PEER_GET },
	{ "groups",	show,		IPOIB_CMD_GROUP_GET },
	{ "paths",	show,		IPOIB_CMD_PATH_GET },
	{ "monitor",	monitor,	IPOIB_CMD_CONN_NTF },
	{ "reset",	reset_peer,	IPOIB_CMD_PEER_RESET },
};

/* As in iproute2, any start of a name will do, and the first match wins. */
static const struct command *find_command(const char *word)
{
	size_t i;

	for (i = 0; *word && i < ARRAY_SIZE(commands); i++)
		if (!strncmp(word, commands[i].name, strlen(word)))
			return &commands[i];
	errx(EXIT_USAGE, "\"%s\" is no command; try \"ipoibctl help\"", word);
}

static const char *value_after(char **keyword)
{
	if (!keyword[1])
		errx(EXIT_USAGE, "\"%s\" needs a value", *keyword);
	return keyword[1];
}

static struct arguments parse_arguments(char **word, bool names_peer)
{
	struct arguments args = {};

	for (; *word; word++) {
		if (!strcmp(*word, "dev")) {
			args.ifindex = if_nametoindex(value_after(word++));
			if (!args.ifindex)
				errx(EXIT_FAILURE, "there is no interface \"%s\"", *word);
		} else if (names_peer && !strcmp(*word, "gid")) {
			args.gid = value_after(word++);
		} else if (names_peer && !strcmp(*word, "qpn")) {
			args.qpn = value_after(word++);
		} else if (names_peer && !args.address) {
			args.address = *word;
		} else {
			errx(EXIT_USAGE, "\"%s\" is not expected; try \"ipoibctl help\"", *word);
		}
	}
	return args;
}

static noreturn void exit_with_usage(int status)
{
	fputs(usage, status ? stderr : stdout);
	exit(status);
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "json", no_argument, NULL, 'j' },
		{ "oneline", no_argument, NULL, 'o' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	const struct command *command;
	struct arguments args;
	int option;

	while ((option = getopt_long_only(argc, argv, "joh", options, NULL)) != -1) {
		if (option == 'j')
			print_json = true;
		else if (option == 'o')
			print_oneline = true;
		else
			exit_with_usage(option == 'h' ? EXIT_SUCCESS : EXIT_USAGE);
	}
	if (optind == argc || !strcmp(argv[optind], "help"))
		exit_with_usage(optind == argc ? EXIT_USAGE : EXIT_SUCCESS);

	command = find_command(argv[optind]);
	args = parse_arguments(argv + optind + 1, command->run == reset_peer);
	command->run(command->id, &args);
	if (fflush(stdout))
		err(EXIT_FAILURE, "standard output");
	return EXIT_SUCCESS;
}
