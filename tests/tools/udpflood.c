// SPDX-License-Identifier: GPL-2.0
/* Flood many peers in turn from one UDP socket. */
#include "tool.h"

static const char usage[] =
	"usage: udpflood -c NETNS[/INTERFACE] [options] ADDRESS...\n"
	"  -l BYTES    for each datagram\n"
	"  -n ROUNDS   0 runs until a signal or the deadline\n"
	"  -i MS       pause between rounds\n"
	"  -p PORT  -t SECONDS  -R READY-FILE";

static long timeout_ms = 60000;
static const char *ready_file;
static long length = 1400;
static struct end *client;
static int interval_ms;
static int port = 9;
static long rounds;

static long sent, blocked, refused, deadline;

static bool is_running(void)
{
	return !stop_requested && now_ms() < deadline;
}

static void send_one(int fd, const union address *to)
{
	struct pollfd pollfd = { .fd = fd, .events = POLLOUT };
	static char data[UDP_MAX_PAYLOAD];

	while (send_to(fd, data, length, to) < 0) {
		if (errno != EAGAIN) {
			refused++;
			return;
		}
		blocked++;
		if (!is_running())
			return;
		poll_until(&pollfd, 1, deadline);
	}
	sent++;
}

static void parse_options(int argc, char **argv)
{
	int option;

	while ((option = getopt(argc, argv, "c:l:n:i:p:t:R:")) > 0) {
		switch (option) {
		case 'c':
			client = parse_end(optarg);
			break;
		case 'l':
			length = parse_number(optarg, 0, UDP_MAX_PAYLOAD);
			break;
		case 'n':
			rounds = parse_number(optarg, 0, LONG_MAX);
			break;
		case 'i':
			interval_ms = parse_number(optarg, 0, INT_MAX);
			break;
		case 'p':
			port = parse_number(optarg, 1, 65535);
			break;
		case 't':
			timeout_ms = parse_number(optarg, 1, INT_MAX) * 1000;
			break;
		case 'R':
			ready_file = optarg;
			break;
		default:
			errx(EXIT_SETUP, "%s", usage);
		}
	}
	if (optind == argc || !client)
		errx(EXIT_SETUP, "%s", usage);
}

int main(int argc, char **argv)
{
	union address *peers;
	int fd, peer_count;

	catch_signals();
	parse_options(argc, argv);
	peer_count = argc - optind;
	peers = zalloc(peer_count, sizeof(*peers));
	for (int i = 0; i < peer_count; i++)
		peers[i] = parse_address(argv[optind + i], port);
	fd = open_socket(client, peers->sa.sa_family, SOCK_DGRAM | SOCK_NONBLOCK);
	set_option(fd, SOL_SOCKET, SO_BROADCAST, 1);

	deadline = now_ms() + timeout_ms;
	for (long i = 0; (!rounds || i < rounds) && is_running(); i++) {
		for (int j = 0; j < peer_count; j++)
			send_one(fd, &peers[j]);
		announce_ready(&ready_file);
		if (interval_ms)
			poll(NULL, 0, interval_ms);
	}

	report("sent", sent);
	report("blocked", blocked);
	report("refused", refused);
	return sent ? 0 : EXIT_LOST;
}
