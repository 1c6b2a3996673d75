// SPDX-License-Identifier: GPL-2.0
/* Have many hosts exchange verified datagrams, all at once. */
#include "pattern.h"

static const char usage[] =
	"usage: mesh [options] NETNS=ADDRESS...\n"
	"  -1          all ask the first host, not each other\n"
	"  -l BYTES    for each datagram\n"
	"  -n ROUNDS   of request and echo for each pair\n"
	"  -w MS       ask again after this long\n"
	"  -p PORT  -S SEED  -t SECONDS";

/* A datagram's stream is its pair: asker * host_count + answerer */
struct pair {
	long round;
	long due;
};

static long timeout_s = 60;
static long patience_ms = 5000;
static bool many_to_one;
static long length = 64;
static long port = 5001;
static long rounds = 1;
static long seed = 1;

static long completed, resent, damaged;
static union address *addresses;
static struct datagram datagram;
static struct pollfd *fds;
static struct pair *pairs;
static int host_count;

static bool takes_part(int pair)
{
	int asker = pair / host_count, answerer = pair % host_count;

	return asker != answerer && (!many_to_one || !answerer);
}

static void ask(int pair)
{
	datagram_fill(&datagram, pair, pairs[pair].round, length);
	send_to(fds[pair / host_count].fd, &datagram, length,
		&addresses[pair % host_count]);
	pairs[pair].due = now_ms() + patience_ms;
}

static void ask_overdue(long now)
{
	for (int i = 0; i < host_count * host_count; i++) {
		if (!takes_part(i) || pairs[i].round == rounds ||
		    pairs[i].due > now)
			continue;
		resent += !!pairs[i].due;
		ask(i);
	}
}

static void receive_all(int host)
{
	int fd = fds[host].fd;
	ssize_t got;

	while ((got = recv(fd, &datagram, sizeof(datagram), 0)) >= 0) {
		int pair = ntohl(datagram.stream);

		if (!datagram_intact(&datagram, got, length) ||
		    pair < 0 || pair >= host_count * host_count) {
			damaged++;
		} else if (pair % host_count == host) {
			send_to(fd, &datagram, got, &addresses[pair / host_count]);
		} else if (pair / host_count != host) {
			warnx("host %d got another pair's datagram", host);
			damaged++;
		} else if (ntohl(datagram.sequence) == pairs[pair].round) {
			if (++pairs[pair].round == rounds)
				completed++;
			else
				ask(pair);
		}
	}
}

static void add_host(int host, char *text)
{
	struct end *end = parse_end(strsep(&text, "="));
	int fd;

	if (!text)
		errx(EXIT_SETUP, "%s", usage);
	addresses[host] = parse_address(text, port);
	fd = open_server(end, &addresses[host], SOCK_DGRAM | SOCK_NONBLOCK);
	set_option(fd, SOL_SOCKET, SO_RCVBUFFORCE, 64 << 20);
	set_option(fd, SOL_SOCKET, SO_SNDBUFFORCE, 64 << 20);
	fds[host] = (struct pollfd) { .fd = fd, .events = POLLIN };
}

static void name_a_failed_pair(char **names)
{
	for (int i = 0; i < host_count * host_count; i++)
		if (takes_part(i) && pairs[i].round < rounds)
			errx(EXIT_LOST, "%s got no answer from %s",
			     names[i / host_count], names[i % host_count]);
}

static const struct tool_option options[] = {
	{ '1', .flag = &many_to_one },
	{ 'l', .number = &length, DATAGRAM_HEADER, UDP_MAX_PAYLOAD },
	{ 'n', .number = &rounds, 1, INT_MAX },
	{ 'w', .number = &patience_ms, 1, INT_MAX },
	{ 'p', .number = &port, 1, 65535 },
	{ 'S', .number = &seed, 0, LONG_MAX },
	{ 't', .number = &timeout_s, 1, INT_MAX },
	{}
};

static void parse_options(int argc, char **argv)
{
	read_options(argc, argv, options, usage);
	host_count = argc - optind;
	if (host_count < 2)
		errx(EXIT_SETUP, "%s", usage);
	pattern_init(seed);
}

int main(int argc, char **argv)
{
	long start, pair_count, next_scan = 0;

	catch_signals();
	parse_options(argc, argv);
	addresses = zalloc(host_count, sizeof(*addresses));
	fds = zalloc(host_count, sizeof(*fds));
	pairs = zalloc(host_count * host_count, sizeof(*pairs));
	for (int i = 0; i < host_count; i++)
		add_host(i, argv[optind + i]);
	pair_count = (host_count - 1) * (many_to_one ? 1 : host_count);

	start = now_ms();
	while (completed < pair_count && !stop_requested) {
		long now = now_ms();

		if (now >= start + timeout_s * 1000)
			break;
		if (now >= next_scan) {
			ask_overdue(now);
			next_scan = now + TICK_MS;
		}
		poll_until(fds, host_count, next_scan);
		for (int i = 0; i < host_count; i++)
			if (fds[i].revents)
				receive_all(i);
	}

	report("hosts", host_count);
	report("pairs", pair_count);
	report("completed", completed);
	report("resent", resent);
	report("damaged", damaged);
	report("elapsed_ms", now_ms() - start);
	if (damaged)
		errx(EXIT_DAMAGED, "%ld damaged", damaged);
	name_a_failed_pair(argv + optind);
	return 0;
}
