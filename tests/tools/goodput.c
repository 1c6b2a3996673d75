// SPDX-License-Identifier: GPL-2.0
/*
 * Send as fast as the sockets take it, and report the rate at which the
 * receivers read, once that has had time to settle. Each end of each stream is
 * a process that blocks, as in iperf.
 */
#include "tool.h"

#include <sys/mman.h>
#include <sys/prctl.h>

static const char usage[] =
	"usage: goodput [-c NETNS] [-s NETNS] [options] ADDRESS\n"
	"  -f STREAMS  of TCP\n"
	"  -u BYTES    send datagrams of this size instead\n"
	"  -w MS       of warm-up\n"
	"  -t MS       to measure for\n"
	"  -r          on a real host: take the CPUs' time from /proc/stat, not from the lab\n"
	"  -p PORT\n"
	"A client with no server sends until it is killed.";

#define CLOCK_FILE	"/sys/kernel/debug/softhca/clock"
#define STAT_FILE	"/proc/stat"
#define CHUNK		(128 << 10)
#define MAX_STREAMS	64
/* The receiver shares its CPU with the sender, so it must hold many time slices' worth. */
#define DATAGRAM_ROOM	(64 << 20)

/* The times are in nanoseconds, and those of several CPUs are added up. */
struct reading {
	long elapsed, busy, engine;
	long bytes;
};

static long streams = 1, datagram, warm_up_ms = 500, measure_ms = 500, port = 5003;
static struct end *client, *server;
static char buffer[CHUNK];
static union address address;
static bool real_host;
static long *received;		/* by each stream, in shared memory */

static const struct tool_option options[] = {
	{ 'c', .end = &client },
	{ 's', .end = &server },
	{ 'f', .number = &streams, .low = 1, .high = MAX_STREAMS },
	{ 'u', .number = &datagram, .low = 1, .high = UDP_MAX_PAYLOAD },
	{ 'w', .number = &warm_up_ms, .low = 1, .high = INT_MAX },
	{ 't', .number = &measure_ms, .low = 1, .high = INT_MAX },
	{ 'r', .flag = &real_host },
	{ 'p', .number = &port, .low = 1, .high = 65535 },
	{}
};

static int socket_type(void)
{
	return datagram ? SOCK_DGRAM : SOCK_STREAM;
}

/* Returns true in the child. Between two hosts, waking one end does not preempt the other. */
static bool start_worker(void)
{
	if (must(fork(), "fork"))
		return false;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	must(sched_setscheduler(0, SCHED_BATCH, &(struct sched_param) {}), "scheduler");
	return true;
}

static void receive(int fd, long *count)
{
	long length;

	if (!datagram)
		fd = must(accept(fd, NULL, NULL), "accept");
	reset_on_close(fd, true);
	while ((length = recv(fd, buffer, sizeof(buffer), 0)) > 0)
		__atomic_add_fetch(count, length, __ATOMIC_RELAXED);
	exit(EXIT_LOST);
}

static void transmit(void)
{
	int fd = open_socket(client, address.sa.sa_family, socket_type());

	/* A server in another guest may not be there yet. */
	while (connect(fd, &address.sa, sizeof(address))) {
		if (errno != ECONNREFUSED && errno != EHOSTUNREACH)
			err(EXIT_SETUP, "connect");
		usleep(100000);
	}
	reset_on_close(fd, true);
	while (send(fd, buffer, datagram ?: CHUNK, MSG_NOSIGNAL) >= 0 || errno == ENOBUFS)
		;
	exit(EXIT_LOST);
}

static void parse_lab_clock(const char *text, struct reading *now)
{
	long halted;

	if (sscanf(text, "%ld %ld %ld", &now->elapsed, &halted, &now->engine) != 3)
		errx(EXIT_SETUP, "%s: not three numbers", CLOCK_FILE);
	now->busy = now->elapsed - halted;
}

/* The kernel measures idle time, but only samples the rest, and so misses short interrupts. */
static void parse_stat(const char *text, struct reading *now)
{
	long idle, iowait;

	if (sscanf(text, "cpu %*d %*d %*d %ld %ld", &idle, &iowait) != 2)
		errx(EXIT_SETUP, "%s: no line for the CPUs", STAT_FILE);
	now->elapsed = now_ms() * 1000000;
	now->busy = sysconf(_SC_NPROCESSORS_ONLN) * now->elapsed -
		    (idle + iowait) * (1000000000 / sysconf(_SC_CLK_TCK));
}

static struct reading take_reading(int clock)
{
	struct reading now = {};
	char text[128] = {};

	must(pread(clock, text, sizeof(text) - 1, 0), "the clock");
	if (real_host)
		parse_stat(text, &now);
	else
		parse_lab_clock(text, &now);
	for (int i = 0; i < streams; i++)
		now.bytes += __atomic_load_n(&received[i], __ATOMIC_RELAXED);
	return now;
}

static long mbps(const struct reading *from, const struct reading *to)
{
	return (to->bytes - from->bytes) * 8000 / (to->elapsed - from->elapsed);
}

/* 100 is one CPU. */
static long busy_percent(const struct reading *from, const struct reading *to)
{
	long elapsed = to->elapsed - from->elapsed;

	return (100 * (to->busy - from->busy) + elapsed - 1) / elapsed;
}

static void sleep_ms(long ms)
{
	poll(NULL, 0, ms);
}

/* A real host has other work, which the reader of our figures wants to take off. */
static void measure_other_work(int clock)
{
	struct reading start = take_reading(clock), end;

	sleep_ms(warm_up_ms);
	end = take_reading(clock);
	report("busy_percent_before", busy_percent(&start, &end));
}

static void measure(int clock)
{
	long deadline = now_ms() + 60000;
	struct reading start, middle, end;

	while (!take_reading(clock).bytes) {
		if (now_ms() > deadline)
			errx(EXIT_LOST, "nothing arrives");
		sleep_ms(10);
	}
	sleep_ms(warm_up_ms);
	start = take_reading(clock);
	sleep_ms(measure_ms / 2);
	middle = take_reading(clock);
	sleep_ms(measure_ms / 2);
	end = take_reading(clock);

	report("mbps", mbps(&start, &end));
	report("first_half", mbps(&start, &middle));
	report("second_half", mbps(&middle, &end));
	report("busy_percent", busy_percent(&start, &end));
	report("engine_percent", 100 * (end.engine - start.engine) / (end.elapsed - start.elapsed));
}

int main(int argc, char **argv)
{
	int clock, fd;

	read_options(argc, argv, options, usage);
	if (argc - optind != 1 || (!client && !server))
		errx(EXIT_SETUP, "%s", usage);
	address = parse_address(argv[optind], port);
	memset(buffer, 0x5a, sizeof(buffer));
	received = mmap(NULL, MAX_STREAMS * sizeof(*received), PROT_READ | PROT_WRITE,
			MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (received == MAP_FAILED)
		err(EXIT_SETUP, "mmap");
	clock = must(open(real_host ? STAT_FILE : CLOCK_FILE, O_RDONLY), "the clock");
	if (!real_host) {
		/* The first reading takes long, and the others must come on time. */
		take_reading(clock);
		must(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param) { 1 }), "scheduler");
	} else if (server) {
		measure_other_work(clock);
	}

	if (server) {
		fd = open_server(server, &address, socket_type());
		if (datagram)
			set_option(fd, SOL_SOCKET, SO_RCVBUFFORCE, DATAGRAM_ROOM);
		for (int i = 0; i < streams; i++)
			if (start_worker())
				receive(fd, &received[i]);
	}
	for (int i = 0; client && i < streams; i++)
		if (start_worker())
			transmit();
	if (!server)
		pause();
	measure(clock);
	return 0;
}
