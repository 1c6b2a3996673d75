// SPDX-License-Identifier: GPL-2.0
/* Send numbered, seeded datagrams and check their bytes, count and order. */
#include "pattern.h"

#include <linux/udp.h>

static const char usage[] =
	"usage: udpcheck [-c END] [-s END]... [options] ADDRESS\n"
	"  -c, -s NETNS[/INTERFACE]  play the client, servers or both\n"
	"  -l BYTES    for each datagram\n"
	"  -n COUNT    for each flow; 0 runs until a signal\n"
	"  -f FLOWS\n"
	"  -g COUNT    send trains of so many datagrams, with UDP_SEGMENT\n"
	"  -e          servers echo, and the echoes pace the client\n"
	"  -i MS       the clock paces the client\n"
	"  -D do|dont  set or clear DF\n"
	"  -w MS       wait this long before counting a datagram as lost\n"
	"  -L COUNT    tolerate this many lost; -1 for any\n"
	"  -O          tolerate reordering\n"
	"  -x ADDRESS  flood this address too, from the same socket\n"
	"  -p PORT  -S SEED  -t SECONDS  -R READY-FILE";

#define MAX_FLOWS	256
#define MAX_SERVERS	64
#define MAX_FLOODED	256
#define HISTORY		1024
#define DISCARD_PORT	9

/* What has come of one flow by way of one server */
struct stream {
	long next;
	long seen[HISTORY];	/* sequence + 1, to tell late from repeated */
};

static struct end *client, *servers[MAX_SERVERS];
static union address address, flooded[MAX_FLOODED];
static int server_count, flooded_count;
static long timeout_s = 60;
static long patience_ms = 10000;
static const char *ready_file;
static int pmtu_discovery = -1;
static bool echo, any_order;
static long tolerated_loss;
static long flow_count = 1;
static long train = 1;
static long length = 64;
static long count = 64;
static long interval_ms;
static long port = 5001;
static long seed = 1;

static long sent, received, damaged, reordered, duplicated, too_big;
static struct pollfd fds[MAX_SERVERS + MAX_FLOWS];
static struct datagram datagram;
static struct silence silence;
static struct stream *streams;
static long rounds, last_round;
static int next_flow;

static bool is_ipv4(void)
{
	return address.sa.sa_family == AF_INET;
}

static void join_if_multicast(int fd, const struct end *end)
{
	struct group_req request = { .gr_interface = end->ifindex };

	if (is_ipv4() ? !IN_MULTICAST(ntohl(address.v4.sin_addr.s_addr)) :
			!IN6_IS_ADDR_MULTICAST(&address.v6.sin6_addr))
		return;
	memcpy(&request.gr_group, &address, sizeof(address));
	must(setsockopt(fd, is_ipv4() ? SOL_IP : SOL_IPV6, MCAST_JOIN_GROUP,
			&request, sizeof(request)), "join");
}

static void add_socket(int index, int fd)
{
	/* A burst must not be lost in the socket */
	set_option(fd, SOL_SOCKET, SO_RCVBUFFORCE, 64 << 20);
	if (pmtu_discovery >= 0 && is_ipv4())
		set_option(fd, SOL_IP, IP_MTU_DISCOVER, pmtu_discovery);
	else if (pmtu_discovery >= 0)
		set_option(fd, SOL_IPV6, IPV6_MTU_DISCOVER, pmtu_discovery);
	fds[index] = (struct pollfd) { .fd = fd, .events = POLLIN };
}

static void open_sockets(void)
{
	int type = SOCK_DGRAM | SOCK_NONBLOCK;

	for (int i = 0; i < server_count; i++) {
		add_socket(i, open_server(servers[i], &address, type));
		/* Nor must the echoes of a burst */
		set_option(fds[i].fd, SOL_SOCKET, SO_SNDBUFFORCE, 64 << 20);
		join_if_multicast(fds[i].fd, servers[i]);
	}
	for (int i = 0; client && i < flow_count; i++) {
		int fd = open_socket(client, address.sa.sa_family, type);

		set_option(fd, SOL_SOCKET, SO_BROADCAST, 1);
		if (train > 1)
			set_option(fd, IPPROTO_UDP, UDP_SEGMENT, length);
		add_socket(server_count + i, fd);
	}
}

static long listeners(void)
{
	return max(server_count, 1);
}

static long expected(void)
{
	long total = 0;

	if (client)
		return server_count || echo ? sent * listeners() : 0;
	if (count)
		return count * flow_count * server_count;
	for (int i = 0; i < server_count * flow_count; i++)
		total += streams[i].next;
	return total;
}

static void count_arrival(struct stream *stream, long sequence)
{
	if (stream->seen[sequence % HISTORY] == sequence + 1) {
		duplicated++;
		return;
	}
	stream->seen[sequence % HISTORY] = sequence + 1;
	if (sequence < stream->next)
		reordered++;
	else
		stream->next = sequence + 1;
	received++;
	silence_break(&silence);
	announce_ready(&ready_file);
}

/* An echo carries the server's number, as the stream that it belongs to */
static void receive_all(int index)
{
	bool at_server = index < server_count;

	for (;;) {
		socklen_t size = sizeof(union address);
		long stream, sequence;
		union address from;
		ssize_t got;

		got = recvfrom(fds[index].fd, &datagram, sizeof(datagram), 0,
			       &from.sa, &size);
		if (got < 0)
			return;
		stream = ntohl(datagram.stream);
		sequence = ntohl(datagram.sequence);
		if (!datagram_intact(&datagram, got, length) ||
		    stream >= flow_count * (at_server ? 1 : listeners())) {
			damaged++;
			continue;
		}
		if (at_server)
			stream += index * flow_count;
		if (at_server && echo) {
			datagram_fill(&datagram, stream, sequence, length);
			send_to(fds[index].fd, &datagram, length, &from);
			if (client)
				continue;
		}
		count_arrival(&streams[stream], sequence);
	}
}

static ssize_t send_train(int fd)
{
	static char buffer[UDP_MAX_PAYLOAD];

	for (int i = 0; i < train; i++) {
		datagram_fill(&datagram, next_flow, rounds + i, length);
		memcpy(buffer + i * length, &datagram, length);
	}
	return send_to(fd, buffer, train * length, &address);
}

/* One datagram or train for each flow; a full socket leaves the round unfinished */
static void send_round(void)
{
	for (; next_flow < flow_count; next_flow++) {
		struct pollfd *pollfd = &fds[server_count + next_flow];

		if (send_train(pollfd->fd) < 0) {
			if (errno == EAGAIN) {
				pollfd->events |= POLLOUT;
				return;
			}
			too_big += errno == EMSGSIZE ? train : 0;
		}
		pollfd->events = POLLIN;
		sent += train;
	}
	next_flow = 0;
	rounds += train;
	last_round = now_ms();
	if (!expected())
		announce_ready(&ready_file);
}

static void flood(void)
{
	for (int i = 0; i < flooded_count; i++)
		send_to(fds[server_count].fd, pattern, 1400, &flooded[i]);
	fds[server_count].events |= POLLOUT;
}

static bool is_sending(void)
{
	return client && !stop_requested && (!count || rounds < count);
}

static long next_round_due(void)
{
	if (interval_ms || !echo)
		return last_round + interval_ms;
	for (int i = 0; i < listeners() * flow_count; i++)
		if (streams[i].next < rounds)
			return last_round + patience_ms;
	return 0;
}

static bool is_blocked(void)
{
	const struct pollfd *pollfd = &fds[server_count + next_flow];

	return pollfd->events & ~pollfd->revents & POLLOUT;
}

/* Sends what is due, and returns when to come back */
static long send_due(void)
{
	do {
		if (now_ms() < next_round_due())
			break;
		fds[server_count + next_flow].revents = 0;
		send_round();
		if (is_blocked())
			return LONG_MAX;
	} while (is_sending() && rounds % HISTORY >= train);

	if (flooded_count)
		flood();
	return is_sending() ? next_round_due() : 0;
}

static bool has_finished(long now)
{
	if (is_sending())
		return false;
	if (!client && (stop_requested || !count || !received))
		return stop_requested;
	return received >= expected() ||
	       now >= max(last_round, silence.last) + patience_ms;
}

/* Returns false at the deadline */
static bool run(void)
{
	int sockets = server_count + (client ? flow_count : 0);
	long deadline = now_ms() + timeout_s * 1000;

	for (long now = now_ms(); !has_finished(now); now = now_ms()) {
		if (!count && !stop_requested)
			deadline = now + timeout_s * 1000;
		if (now >= deadline)
			return false;
		poll_until(fds, sockets, is_sending() ? send_due() : deadline);
		for (int i = 0; i < sockets; i++) {
			if (fds[i].revents & POLLIN)
				receive_all(i);
			if (!is_sending())
				fds[i].events = POLLIN;
		}
	}
	return true;
}

static void parse_df(char *text)
{
	if (!strcmp(text, "do"))
		pmtu_discovery = IP_PMTUDISC_DO;
	else if (!strcmp(text, "dont"))
		pmtu_discovery = IP_PMTUDISC_DONT;
	else
		errx(EXIT_SETUP, "%s: not do or dont", text);
}

static void add_server(char *text)
{
	if (server_count == MAX_SERVERS)
		errx(EXIT_SETUP, "too many servers");
	servers[server_count++] = parse_end(text);
}

static void add_flooded(char *text)
{
	if (flooded_count == MAX_FLOODED)
		errx(EXIT_SETUP, "too many addresses to flood");
	flooded[flooded_count++] = parse_address(text, DISCARD_PORT);
}

static const struct tool_option options[] = {
	{ 'c', .end = &client },
	{ 's', .parse = add_server },
	{ 'l', .number = &length, DATAGRAM_HEADER, UDP_MAX_PAYLOAD },
	{ 'n', .number = &count, 0, INT_MAX },
	{ 'f', .number = &flow_count, 1, MAX_FLOWS },
	{ 'g', .number = &train, 1, 64 },
	{ 'e', .flag = &echo },
	{ 'i', .number = &interval_ms, 0, INT_MAX },
	{ 'D', .parse = parse_df },
	{ 'w', .number = &patience_ms, 1, INT_MAX },
	{ 'L', .number = &tolerated_loss, -1, LONG_MAX },
	{ 'O', .flag = &any_order },
	{ 'x', .parse = add_flooded },
	{ 'p', .number = &port, 1, 65535 },
	{ 'S', .number = &seed, 0, LONG_MAX },
	{ 't', .number = &timeout_s, 1, INT_MAX },
	{ 'R', .text = &ready_file },
	{}
};

static void parse_options(int argc, char **argv)
{
	read_options(argc, argv, options, usage);
	if (optind != argc - 1 || (!client && !server_count) || train * length > UDP_MAX_PAYLOAD)
		errx(EXIT_SETUP, "%s", usage);
	address = parse_address(argv[optind], port);
	pattern_init(seed);
}

int main(int argc, char **argv)
{
	long start, lost;
	bool in_time;

	catch_signals();
	parse_options(argc, argv);
	streams = zalloc(listeners() * flow_count, sizeof(*streams));
	open_sockets();
	if (!client)
		announce_ready(&ready_file);

	start = now_ms();
	in_time = run();
	lost = expected() - received;
	/* An outage that never ended is a silence too */
	if (lost && client)
		silence.longest = max(silence.longest,
				      last_round - max(silence.last, start));

	report("sent", sent);
	report("received", received);
	report("lost", lost);
	report("damaged", damaged);
	report("reordered", reordered);
	report("duplicated", duplicated);
	report("too_big", too_big);
	report("silence_ms", silence.longest);
	report("elapsed_ms", now_ms() - start);
	if (damaged)
		errx(EXIT_DAMAGED, "%ld damaged", damaged);
	if (!in_time)
		errx(EXIT_LOST, "timed out");
	if ((server_count || echo) ? !received : sent == too_big)
		errx(EXIT_LOST, "nothing got through");
	if (tolerated_loss >= 0 && lost > tolerated_loss)
		errx(EXIT_LOST, "%ld lost", lost);
	if (duplicated || (reordered && !any_order))
		errx(EXIT_LOST, "%ld reordered, %ld duplicated",
		     reordered, duplicated);
	return 0;
}
