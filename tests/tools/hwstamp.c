// SPDX-License-Identifier: GPL-2.0
/*
 * Send one datagram with hardware timestamps on, and check that each adapter
 * stamped it between two readings of its own clock.
 */
#include "tool.h"

#include <sys/ioctl.h>

#include <linux/errqueue.h>
#include <linux/ethtool.h>
#include <linux/net_tstamp.h>
#include <linux/sockios.h>

static const char usage[] = "usage: hwstamp -c NETNS/INTERFACE -s NETNS/INTERFACE ADDRESS";

#define PORT		5003
#define PATIENCE_MS	60000
#define CLOCKFD		3

struct side {
	const char *name;
	struct end *end;
	int fd;
	clockid_t clock;
	long before;
};

static struct side sender = { .name = "tx" }, receiver = { .name = "rx" };

static long nanoseconds(const struct timespec *time)
{
	return time->tv_sec * 1000000000L + time->tv_nsec;
}

static long read_clock(const struct side *side)
{
	struct timespec now;

	must(clock_gettime(side->clock, &now), "the adapter's clock");
	return nanoseconds(&now);
}

static void ask_interface(const struct side *side, int request, void *data, const char *what)
{
	struct ifreq ifr = { .ifr_ifindex = side->end->ifindex };

	must(ioctl(side->fd, SIOCGIFNAME, &ifr), "the interface's name");
	ifr.ifr_data = data;
	must(ioctl(side->fd, request, &ifr), what);
}

static void start_stamping(struct side *side, int flags)
{
	struct hwtstamp_config config = {
		.tx_type = HWTSTAMP_TX_ON,
		.rx_filter = HWTSTAMP_FILTER_ALL,
	};
	struct ethtool_ts_info info = { .cmd = ETHTOOL_GET_TS_INFO };
	char path[32];

	ask_interface(side, SIOCSHWTSTAMP, &config, "SIOCSHWTSTAMP");
	ask_interface(side, SIOCETHTOOL, &info, "ETHTOOL_GET_TS_INFO");
	snprintf(path, sizeof(path), "/dev/ptp%d", info.phc_index);
	side->clock = ~(unsigned int)must(open(path, O_RDONLY), path) << 3 | CLOCKFD;
	set_option(side->fd, SOL_SOCKET, SO_TIMESTAMPING, flags | SOF_TIMESTAMPING_RAW_HARDWARE);
	side->before = read_clock(side);
}

/* Returns 0 if the message has none. */
static long receive_stamp(const struct side *side, int flags)
{
	struct pollfd pollfd = { .fd = side->fd, .events = POLLIN };
	struct cmsghdr control[32], *item;
	struct msghdr message = { .msg_control = control, .msg_controllen = sizeof(control) };

	if (!must(poll(&pollfd, 1, PATIENCE_MS), "poll"))
		errx(EXIT_LOST, "%s: nothing came", side->name);
	must(recvmsg(side->fd, &message, flags), "recvmsg");
	for (item = CMSG_FIRSTHDR(&message); item; item = CMSG_NXTHDR(&message, item))
		if (item->cmsg_level == SOL_SOCKET && item->cmsg_type == SCM_TIMESTAMPING)
			return nanoseconds(&((struct scm_timestamping *)CMSG_DATA(item))->ts[2]);
	return 0;
}

static void check_stamp(const struct side *side, int flags)
{
	long stamp = receive_stamp(side, flags), after = read_clock(side);

	if (stamp < side->before || stamp > after)
		errx(EXIT_DAMAGED, "%s: the stamp %ld is not from %ld to %ld", side->name, stamp,
		     side->before, after);
	report(side->name, stamp);
}

int main(int argc, char **argv)
{
	const struct tool_option options[] = {
		{ 'c', .end = &sender.end },
		{ 's', .end = &receiver.end },
		{}
	};
	union address address;

	read_options(argc, argv, options, usage);
	if (!sender.end || !receiver.end || optind != argc - 1)
		errx(EXIT_SETUP, "%s", usage);
	address = parse_address(argv[optind], PORT);
	receiver.fd = open_server(receiver.end, &address, SOCK_DGRAM);
	sender.fd = open_socket(sender.end, address.sa.sa_family, SOCK_DGRAM);
	start_stamping(&receiver, SOF_TIMESTAMPING_RX_HARDWARE);
	start_stamping(&sender, SOF_TIMESTAMPING_TX_HARDWARE | SOF_TIMESTAMPING_OPT_TSONLY);

	must(send_to(sender.fd, "", 1, &address), "send");
	check_stamp(&sender, MSG_ERRQUEUE);
	check_stamp(&receiver, 0);
	return 0;
}
