// SPDX-License-Identifier: GPL-2.0
/*
 * Show which sysfs files the quickest udev would find when an interface is
 * added. With real-time priority on one CPU, this runs before the kernel goes on.
 */
#include "tool.h"

#include <linux/netlink.h>
#include <sys/wait.h>

static const char usage[] = "usage: onadd INTERFACE FILE[,FILE]... COMMAND [ARGUMENT]...";

static void wait_for_add(int fd, const char *interface)
{
	char event[4096];

	do
		must(recv(fd, event, sizeof(event), 0), "recv");
	while (strncmp(event, "add@", 4) || strcmp(basename(event), interface));
}

int main(int argc, char **argv)
{
	struct sockaddr_nl uevents = { .nl_family = AF_NETLINK, .nl_groups = 1 };
	struct sched_param urgent = { .sched_priority = 1 };
	char path[PATH_MAX];
	int fd, status;

	if (argc < 4)
		errx(EXIT_SETUP, "%s", usage);
	fd = must(socket(AF_NETLINK, SOCK_DGRAM, NETLINK_KOBJECT_UEVENT), "socket");
	must(bind(fd, (void *)&uevents, sizeof(uevents)), "bind");
	must(sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &urgent), "priority");
	if (!must(fork(), "fork"))
		must(execvp(argv[3], argv + 3), argv[3]);

	alarm(60);
	wait_for_add(fd, argv[1]);
	for (char *file; (file = strsep(&argv[2], ","));) {
		snprintf(path, sizeof(path), "/sys/class/net/%s/%s", argv[1], file);
		printf("%s %s\n", file, access(path, F_OK) ? "absent" : "present");
	}
	must(wait(&status), "wait");
	return status ? EXIT_FAILURE : 0;
}
