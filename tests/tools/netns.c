// SPDX-License-Identifier: GPL-2.0
/*
 * Run a command in a named network namespace. Tests do that thousands of times, and
 * under emulation nsenter takes longer to load its libraries than most commands take.
 */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	char path[PATH_MAX];
	int fd;

	if (argc < 3)
		errx(2, "usage: netns NETNS COMMAND [ARGUMENT]...");

	snprintf(path, sizeof(path), "/run/netns/%s", argv[1]);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0 || setns(fd, CLONE_NEWNET))
		err(2, "%s", path);

	execvp(argv[2], argv + 2);
	err(127, "%s", argv[2]);
}
