// SPDX-License-Identifier: GPL-2.0
/* Send to many invented link addresses, or send ARP requests that claim to come from them. */
#include "tool.h"

#include <linux/if_arp.h>
#include <linux/if_ether.h>
#include <linux/if_infiniband.h>
#include <linux/if_packet.h>

static const char usage[] =
	"usage: manypeers -c NETNS/INTERFACE -a ADDRESS [options]\n"
	"  -a ADDRESS  the 20 bytes of the first address\n"
	"  -o OFFSET   of the two bytes that count up from there; 2 is the end of the QPN\n"
	"  -n COUNT    of addresses\n"
	"  -k ROUNDS   0 runs until a signal\n"
	"  -r RATE     frames a second\n"
	"  -l BYTES    for each frame, all zeros\n"
	"  -A IPV4     ask for this address instead, as each of them in turn\n"
	"  -T ADDRESS  where those requests go";

#define ADDRESS_OFFSET	(sizeof(struct sockaddr_ll) - 8)
#define NS_PER_S	1000000000L

/* sll_addr has room for 8 bytes, but the kernel reads sll_halen */
static union {
	struct sockaddr_ll ll;
	__u8 bytes[ADDRESS_OFFSET + INFINIBAND_ALEN];
} to;

/* The sender's IP address stays 0, so the target answers without keeping a neighbour. */
static struct {
	struct arphdr header;
	__u8 sender[INFINIBAND_ALEN];
	struct in_addr sender_ip;
	__u8 target[INFINIBAND_ALEN];
	struct in_addr target_ip;
} request;

static long offset = 2, count = 1, rounds = 1, rate, length = 64;
static const char *first_text, *target_text, *asked_for;
static __u8 zeros[UDP_MAX_PAYLOAD];
static struct end *sender;

static long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static void sleep_until(long ns)
{
	struct timespec until = { ns / NS_PER_S, ns % NS_PER_S };

	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

static void parse_link_address(const char *text, __u8 *address)
{
	if (!text || parse_hex(text, address, INFINIBAND_ALEN) != INFINIBAND_ALEN)
		errx(EXIT_SETUP, "%s", usage);
}

static void prepare_request(void)
{
	request.header = (struct arphdr){
		.ar_hrd = htons(ARPHRD_INFINIBAND),
		.ar_pro = htons(ETH_P_IP),
		.ar_hln = INFINIBAND_ALEN,
		.ar_pln = sizeof(struct in_addr),
		.ar_op = htons(ARPOP_REQUEST),
	};
	request.target_ip = parse_address(asked_for, 0).v4.sin_addr;
	parse_link_address(target_text, to.bytes + ADDRESS_OFFSET);
}

static const struct tool_option options[] = {
	{ 'c', .end = &sender },
	{ 'a', .text = &first_text },
	{ 'o', .number = &offset, 0, INFINIBAND_ALEN - 2 },
	{ 'n', .number = &count, 1, 65536 },
	{ 'k', .number = &rounds, 0, LONG_MAX },
	{ 'r', .number = &rate, 1, NS_PER_S },
	{ 'l', .number = &length, 1, sizeof(zeros) },
	{ 'A', .text = &asked_for },
	{ 'T', .text = &target_text },
	{}
};

int main(int argc, char **argv)
{
	const void *frame = zeros;
	long first, start, sent;
	__u8 *varied;
	int fd;

	read_options(argc, argv, options, usage);
	if (!sender || !sender->ifindex || optind != argc)
		errx(EXIT_SETUP, "%s", usage);

	varied = to.bytes + ADDRESS_OFFSET;
	if (asked_for) {
		prepare_request();
		varied = request.sender;
		frame = &request;
		length = sizeof(request);
	}
	parse_link_address(first_text, varied);
	varied += offset;
	first = varied[0] << 8 | varied[1];

	to.ll.sll_family = AF_PACKET;
	to.ll.sll_protocol = htons(asked_for ? ETH_P_ARP : ETH_P_IP);
	to.ll.sll_ifindex = sender->ifindex;
	to.ll.sll_halen = INFINIBAND_ALEN;
	fd = open_socket(sender, AF_PACKET, SOCK_DGRAM);
	catch_signals();

	start = now_ns();
	for (sent = 0; !stop_requested && (!rounds || sent < rounds * count); sent++) {
		if (rate)
			sleep_until(start + sent * (NS_PER_S / rate));
		varied[0] = (first + sent % count) >> 8;
		varied[1] = first + sent % count;
		if (sendto(fd, frame, length, 0, (void *)&to, sizeof(to)) < 0 &&
		    errno != ENOBUFS && errno != EINTR)
			err(EXIT_LOST, "frame %ld", sent + 1);
	}
	report("sent", sent);
	report("ns_each", (now_ns() - start) / max(sent, 1));
	return 0;
}
