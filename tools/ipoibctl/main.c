// SPDX-License-Identifier: GPL-2.0
/* ipoibctl: the command line, and each command. */

#include <arpa/inet.h>
#include <getopt.h>
#include <linux/genetlink.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ipoib_names.h"
#include "ipoibctl.h"

static const char usage[] =
	"Usage: ipoibctl [ -a ] [ -j ] check [ dev DEV ]\n"
	"       ipoibctl [ -a ] [ -j | -o ] { status | groups | paths } [ dev DEV ]\n"
	"       ipoibctl [ -a ] [ -j | -o ] peers [ ADDRESS | gid GID [ qpn QPN ] ]\n"
	"                                         [ state STATE ] [ dev DEV ]\n"
	"       ipoibctl [ -j ] monitor [ dev DEV ]\n"
	"       ipoibctl reset { ADDRESS [ dev DEV ] | gid GID [ qpn QPN ] dev DEV }\n"
	"       ipoibctl [ -j | -o ] -V\n"
	"\n"
	"  -a, -all      cover all network namespaces\n"
	"  -j, -json     print JSON\n"
	"  -o, -oneline  print each entry on one line\n"
	"  -V, -version  print the versions of ipoibctl and of the loaded driver\n";

/* What a command takes besides "dev DEV" */
#define TAKES_ALL	0x1
#define TAKES_PEER	0x2
#define TAKES_STATE	0x4

struct job;

struct command {
	const char *name;
	int (*run)(struct job *job);	/* returns the exit status */
	uint8_t id;
	unsigned int takes;
};

struct job {
	const struct command *command;
	bool all_namespaces;
	const char *dev;
	char ip[INET6_ADDRSTRLEN];	/* or empty */
	bool by_gid, by_state;
	struct link_address link;	/* a QPN of 0 matches all */
	enum ipoib_peer_state state;

	struct interfaces chosen;	/* in the current namespace */
	bool found_dev, found_ours, found_up;	/* in any so far */
};

static void choose_interfaces(struct job *job)
{
	unsigned int ifindex = job->dev ? if_nametoindex(job->dev) : 0;

	free(job->chosen.list);
	job->chosen = (struct interfaces){};
	if (job->dev && !ifindex)
		return;
	job->chosen = interfaces_find(ifindex);
	job->found_dev = true;
	job->found_ours |= job->chosen.count > 0;
}

static void require_dev(const struct job *job)
{
	if (job->dev && !job->found_dev)
		errx(EXIT_FAILURE, "there is no interface \"%s\"", job->dev);
	if (job->dev && !job->found_ours)
		errx(EXIT_FAILURE, "%s: Not an IPoIB interface, nor a bond of them", job->dev);
}

/* Calls @visit with the job, here or in every namespace. Returns whether none was missed. */
static bool visit_namespaces(struct job *job, void (*visit)(void *job))
{
	bool complete = true;

	if (job->all_namespaces)
		complete = visit_all_namespaces(visit, job);
	else
		visit(job);
	require_dev(job);
	return complete;
}

static bool is_chosen(const struct job *job, unsigned int ifindex)
{
	size_t i;

	for (i = 0; i < job->chosen.count; i++)
		if (job->chosen.list[i].ifindex == ifindex)
			return true;
	return !job->dev;
}

static bool passes_filters(const struct job *job, const struct nlattr *const *attrs)
{
	enum ipoib_peer_state state = number_of(attrs[IPOIB_A_PEER_STATE]);
	struct link_address link = link_address_of(attrs);

	if (job->ip[0] && !neighbour_is_at(job->ip, &link))
		return false;
	if (job->by_gid && !IN6_ARE_ADDR_EQUAL(&link.gid, &job->link.gid))
		return false;
	if (job->link.qpn && link.qpn != job->link.qpn)
		return false;
	if (job->by_state && job->state == IPOIB_PEER_FALLBACK)
		return is_in_fallback(state);
	return !job->by_state || state == job->state;
}

static int take_row(const struct nlmsghdr *msg, void *job)
{
	const struct genlmsghdr *header = mnl_nlmsg_get_payload(msg);
	const struct nlattr *attrs[IPOIB_A_MAX + 1] = {};

	index_attrs(msg, GENL_HDRLEN, attrs, IPOIB_A_MAX);
	if (is_chosen(job, number_of(attrs[IPOIB_A_IFINDEX])) &&
	    (header->cmd != IPOIB_CMD_PEER_GET || passes_filters(job, attrs)))
		print_row(header->cmd, attrs);
	return MNL_CB_OK;
}

static void show_here(void *data)
{
	struct job *job = data;
	uint8_t id = job->command->id;
	size_t i;

	if (id == IPOIB_CMD_PEER_GET)
		neighbours_load();
	if (!job->dev) {
		ipoib_dump(id, 0, take_row, job);
		return;
	}

	choose_interfaces(job);
	for (i = 0; i < job->chosen.count; i++)
		ipoib_dump(id, job->chosen.list[i].ifindex, take_row, job);
}

static int show(struct job *job)
{
	bool complete;

	print_list_begin();
	complete = visit_namespaces(job, show_here);
	print_list_end();
	return complete ? EXIT_SUCCESS : EXIT_FAILURE;
}

static void check_here(void *data)
{
	struct job *job = data;
	size_t i;

	choose_interfaces(job);
	if (job->chosen.count)
		neighbours_load();
	for (i = 0; i < job->chosen.count; i++) {
		check_interface(&job->chosen.list[i], job->dev);
		job->found_up |= job->chosen.list[i].state != IPOIB_LINK_DOWN;
	}
}

static int check(struct job *job)
{
	bool complete = true;

	print_list_begin();
	if (check_driver()) {
		complete = visit_namespaces(job, check_here);
		if (!job->found_ours)
			report_no_interface();
		else if (!job->found_up && !job->dev)
			report_all_down();
	}
	print_list_end();
	return complete && !errors_found ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int monitor(struct job *job)
{
	choose_interfaces(job);
	require_dev(job);
	ipoib_listen(take_row, job);
}

/* Returns false if the interface has no such peer. */
static bool reset_on(unsigned int ifindex, const struct link_address *peer)
{
	struct nlmsghdr *request = ipoib_request(IPOIB_CMD_PEER_RESET, NLM_F_ACK);

	mnl_attr_put_u32(request, IPOIB_A_IFINDEX, ifindex);
	mnl_attr_put(request, IPOIB_A_GID, sizeof(peer->gid), &peer->gid);
	if (peer->qpn)
		mnl_attr_put_u32(request, IPOIB_A_QPN, peer->qpn);
	if (!request_send(NETLINK_GENERIC, request, NULL, NULL))
		return true;
	if (errno != ENOENT)
		request_failed("reset");
	return false;
}

static void find_peer_by_ip(struct job *job)
{
	const struct neighbour *neighbour;

	neighbours_load();
	neighbour = neighbour_with(job->ip, job->dev ? if_nametoindex(job->dev) : 0);
	if (!neighbour)
		errx(EXIT_FAILURE, "%s is not an IPoIB neighbour; name the peer by its GID",
		     job->ip);
	job->link = neighbour->link;
	if (!job->dev)
		job->chosen = interfaces_find(neighbour->ifindex);
}

static int reset_peer(struct job *job)
{
	bool found = false;
	size_t i;

	if (!job->ip[0] && !job->by_gid)
		errx(EXIT_USAGE, "reset takes either an IP address or \"gid GID [ qpn QPN ]\"");
	if (job->by_gid && !job->dev)
		errx(EXIT_USAGE, "a GID needs \"dev DEV\"");

	if (job->dev)
		choose_interfaces(job);
	require_dev(job);
	if (job->ip[0])
		find_peer_by_ip(job);

	for (i = 0; i < job->chosen.count; i++)
		found |= reset_on(job->chosen.list[i].ifindex, &job->link);
	if (!found)
		errx(EXIT_FAILURE, "No such peer");
	return EXIT_SUCCESS;
}

static const struct command commands[] = {
	{ "status",	show,		IPOIB_CMD_STATUS_GET,	TAKES_ALL },
	{ "peers",	show,		IPOIB_CMD_PEER_GET,
	  TAKES_ALL | TAKES_PEER | TAKES_STATE },
	{ "groups",	show,		IPOIB_CMD_GROUP_GET,	TAKES_ALL },
	{ "paths",	show,		IPOIB_CMD_PATH_GET,	TAKES_ALL },
	{ "monitor",	monitor,	0,			0 },
	{ "reset",	reset_peer,	0,			TAKES_PEER },
	{ "check",	check,		0,			TAKES_ALL },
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

static struct in6_addr parse_gid(const char *word)
{
	struct in6_addr gid;

	if (inet_pton(AF_INET6, word, &gid) != 1)
		errx(EXIT_USAGE, "\"%s\" is not a GID", word);
	return gid;
}

static uint32_t parse_qpn(const char *word)
{
	char *end;
	unsigned long qpn = strtoul(word, &end, 0);

	if (*end || !qpn || qpn > QPN_MASK)
		errx(EXIT_USAGE, "\"%s\" is not a QPN", word);
	return qpn;
}

static enum ipoib_peer_state parse_state(const char *word)
{
	static const char *const states[] = { IPOIB_PEER_STATE_NAMES };
	size_t i;

	for (i = 0; i < ARRAY_SIZE(states); i++)
		if (i != IPOIB_PEER_DEAD && !strcmp(word, states[i]))
			return i;
	errx(EXIT_USAGE, "\"%s\" is not a peer's state; try \"man ipoibctl\"", word);
}

static void parse_arguments(struct job *job, char **word)
{
	unsigned int takes = job->command->takes;

	for (; *word; word++) {
		if (!strcmp(*word, "dev")) {
			job->dev = value_after(word++);
		} else if ((takes & TAKES_STATE) && !strcmp(*word, "state")) {
			job->state = parse_state(value_after(word++));
			job->by_state = true;
		} else if ((takes & TAKES_PEER) && !strcmp(*word, "gid")) {
			job->link.gid = parse_gid(value_after(word++));
			job->by_gid = true;
		} else if ((takes & TAKES_PEER) && !strcmp(*word, "qpn")) {
			job->link.qpn = parse_qpn(value_after(word++));
		} else if ((takes & TAKES_PEER) && !job->ip[0]) {
			canonical_ip(*word, job->ip);
		} else {
			errx(EXIT_USAGE, "\"%s\" is not expected; try \"ipoibctl help\"", *word);
		}
	}

	if ((job->by_gid && job->ip[0]) || (job->link.qpn && !job->by_gid))
		errx(EXIT_USAGE, "a peer is either an IP address or \"gid GID [ qpn QPN ]\"");
	if (job->all_namespaces && !(takes & TAKES_ALL))
		errx(EXIT_USAGE, "%s works in one namespace, without -all", job->command->name);
}

static noreturn void exit_with_usage(int status)
{
	fputs(usage, status ? stderr : stdout);
	exit(status);
}

static int show_versions(void)
{
	const struct trouble *trouble = driver_trouble();

	print_list_begin();
	print_versions(trouble ? NULL : driver_version(), trouble);
	print_list_end();
	return EXIT_SUCCESS;
}

static int run_command(struct job *job, char **words)
{
	if (!*words || !strcmp(*words, "help"))
		exit_with_usage(*words ? EXIT_SUCCESS : EXIT_USAGE);

	/* So that every line names its namespace. */
	print_oneline |= job->all_namespaces;

	job->command = find_command(*words);
	parse_arguments(job, words + 1);
	return job->command->run(job);
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "all", no_argument, NULL, 'a' },
		{ "json", no_argument, NULL, 'j' },
		{ "oneline", no_argument, NULL, 'o' },
		{ "version", no_argument, NULL, 'V' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	bool versions = false;
	struct job job = {};
	int option, status;

	while ((option = getopt_long_only(argc, argv, "ajoVh", options, NULL)) != -1) {
		if (option == 'a')
			job.all_namespaces = true;
		else if (option == 'j')
			print_json = true;
		else if (option == 'o')
			print_oneline = true;
		else if (option == 'V')
			versions = true;
		else
			exit_with_usage(option == 'h' ? EXIT_SUCCESS : EXIT_USAGE);
	}
	if (versions && optind < argc)
		errx(EXIT_USAGE, "-version takes no command");

	status = versions ? show_versions() : run_command(&job, argv + optind);
	if (fflush(stdout))
		err(EXIT_FAILURE, "standard output");
	return status;
}
