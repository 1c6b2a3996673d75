// SPDX-License-Identifier: GPL-2.0
/* Send an arbitrary frame over a packet socket on an IPoIB interface. */
#include "tool.h"

#include <linux/if_ether.h>
#include <linux/if_infiniband.h>
#include <linux/if_packet.h>

static const char usage[] =
	"usage: sendframe -c NETNS/INTERFACE [options] [HEX]\n"
	"  -a ADDRESS  20 bytes; without it, HEX includes the link header\n"
	"  -P ETHERTYPE\n"
	"  -l BYTES    pad with zeros to this length\n"
	"  -n COUNT\n"
	"  -s NETNS/INTERFACE  after a second, show what a raw socket there saw of it";

#define ADDRESS_OFFSET	(sizeof(struct sockaddr_ll) - 8)
#define LINK_HEADER	(INFINIBAND_ALEN + 4)
#define MAX_FRAME	(128 * 1024)

/* sll_addr has room for 8 bytes, but the kernel reads sll_halen */
static union {
	struct sockaddr_ll ll;
	__u8 bytes[ADDRESS_OFFSET + INFINIBAND_ALEN];
} to;

static struct end *sender, *watcher;
static long ethertype = ETH_P_IP;
static __u8 frame[MAX_FRAME];
static long count = 1;
static long length;

static void parse_destination(char *text)
{
	to.ll.sll_halen = parse_hex(text, to.bytes + ADDRESS_OFFSET, INFINIBAND_ALEN);
	if (to.ll.sll_halen != INFINIBAND_ALEN)
		errx(EXIT_SETUP, "%s: not 20 bytes", text);
}

static int start_watching(void)
{
	int fd = open_socket(watcher, AF_PACKET, SOCK_RAW | SOCK_NONBLOCK);
	struct sockaddr_ll all = {
		.sll_family = AF_PACKET,
		.sll_protocol = htons(ETH_P_ALL),
		.sll_ifindex = watcher->ifindex,
	};

	must(bind(fd, (void *)&all, sizeof(all)), "bind");
	return fd;
}

static void show_frame(const struct sockaddr_ll *from, const __u8 *header)
{
	static const char *const types[] = {
		"host", "broadcast", "multicast", "otherhost", "outgoing", "loopback"
	};

	printf("%s hatype %u halen %u protocol %04x header ", types[from->sll_pkttype],
	       from->sll_hatype, from->sll_halen, ntohs(from->sll_protocol));
	for (int i = 0; i < LINK_HEADER; i++)
		printf("%02x", header[i]);
	putchar('\n');
}

static void show_copies(int fd, const __u8 *payload, long size)
{
	static __u8 seen[MAX_FRAME];

	sleep(1);
	for (;;) {
		socklen_t room = sizeof(to);
		typeof(to) from;
		ssize_t got;

		got = recvfrom(fd, seen, sizeof(seen), 0, (void *)&from, &room);
		if (got < 0)
			return;
		if (got == LINK_HEADER + size && !memcmp(seen + LINK_HEADER, payload, size))
			show_frame(&from.ll, seen);
	}
}

static const struct tool_option options[] = {
	{ 'c', .end = &sender },
	{ 's', .end = &watcher },
	{ 'a', .parse = parse_destination },
	{ 'P', .number = &ethertype, 0, 65535 },
	{ 'l', .number = &length, 0, MAX_FRAME },
	{ 'n', .number = &count, 1, LONG_MAX },
	{}
};

int main(int argc, char **argv)
{
	int fd, watched, header;

	read_options(argc, argv, options, usage);
	if (!sender || !sender->ifindex || argc - optind > 1)
		errx(EXIT_SETUP, "%s", usage);
	if (optind < argc)
		length = max(length, parse_hex(argv[optind], frame, sizeof(frame)));

	to.ll.sll_family = AF_PACKET;
	to.ll.sll_protocol = htons(ethertype);
	to.ll.sll_ifindex = sender->ifindex;
	header = to.ll.sll_halen ? 0 : LINK_HEADER;
	watched = watcher ? start_watching() : -1;
	fd = open_socket(sender, AF_PACKET, header ? SOCK_RAW : SOCK_DGRAM);
	for (long i = 0; i < count; i++)
		if (sendto(fd, frame, length, 0, (void *)&to, sizeof(to)) < 0)
			err(EXIT_LOST, "frame %ld", i + 1);
	report("sent", count);
	if (watcher)
		show_copies(watched, frame + header, length - header);
	return 0;
}
