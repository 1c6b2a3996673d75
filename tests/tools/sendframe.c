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
	"  -n COUNT";

#define ADDRESS_OFFSET	(sizeof(struct sockaddr_ll) - 8)

static size_t parse_hex(const char *text, __u8 *bytes, size_t room)
{
	size_t length = 0;
	int used;

	for (; *text; text += used + strspn(text + used, ": "))
		if (length == room ||
		    sscanf(text, "%2hhx%n", &bytes[length++], &used) != 1)
			errx(EXIT_SETUP, "%s: not hexadecimal, or too long", text);
	return length;
}

int main(int argc, char **argv)
{
	/* sll_addr has room for 8 bytes, but the kernel reads sll_halen */
	union {
		struct sockaddr_ll ll;
		__u8 bytes[ADDRESS_OFFSET + INFINIBAND_ALEN];
	} to = {};
	long length = 0, count = 1;
	static __u8 frame[1 << 17];
	struct end *end = NULL;
	int option, fd;

	to.ll.sll_family = AF_PACKET;
	to.ll.sll_protocol = htons(ETH_P_IP);
	while ((option = getopt(argc, argv, "c:a:P:l:n:")) > 0) {
		switch (option) {
		case 'c':
			end = parse_end(optarg);
			break;
		case 'a':
			to.ll.sll_halen = parse_hex(optarg,
						    to.bytes + ADDRESS_OFFSET,
						    INFINIBAND_ALEN);
			if (to.ll.sll_halen != INFINIBAND_ALEN)
				errx(EXIT_SETUP, "%s: not 20 bytes", optarg);
			break;
		case 'P':
			to.ll.sll_protocol = htons(parse_number(optarg, 0, 65535));
			break;
		case 'l':
			length = parse_number(optarg, 0, sizeof(frame));
			break;
		case 'n':
			count = parse_number(optarg, 1, LONG_MAX);
			break;
		default:
			errx(EXIT_SETUP, "%s", usage);
		}
	}
	if (!end || !end->ifindex || argc - optind > 1)
		errx(EXIT_SETUP, "%s", usage);
	if (optind < argc)
		length = max(length, parse_hex(argv[optind], frame, sizeof(frame)));

	to.ll.sll_ifindex = end->ifindex;
	fd = open_socket(end, AF_PACKET, to.ll.sll_halen ? SOCK_DGRAM : SOCK_RAW);
	for (long i = 0; i < count; i++)
		if (sendto(fd, frame, length, 0, (void *)&to, sizeof(to)) < 0)
			err(EXIT_LOST, "frame %ld", i + 1);
	report("sent", count);
	return 0;
}
