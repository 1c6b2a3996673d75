// SPDX-License-Identifier: GPL-2.0
/*
 * Visits every network namespace that is mounted or has a process. Each is entered
 * when it is found, since a host may have more of them than we may open files.
 */

#include <dirent.h>
#include <fcntl.h>
#include <linux/nsfs.h>
#include <mntent.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ipoibctl.h"

#define NAMED_DIRECTORY	"/run/netns/"

struct tour {
	void (*visit)(void *data);
	void *data;
	int home;
	ino_t *seen;
	size_t count;
	bool missed;
};

const char *current_namespace;

static bool is_new(struct tour *tour, ino_t inode)
{
	size_t i;

	for (i = 0; i < tour->count; i++)
		if (tour->seen[i] == inode)
			return false;
	tour->seen = grow(tour->seen, tour->count, sizeof(*tour->seen));
	tour->seen[tour->count++] = inode;
	return true;
}

static void enter(int fd)
{
	if (!setns(fd, CLONE_NEWNET))
		return;
	if (errno == EPERM)
		errx(EXIT_FAILURE, "-all needs CAP_SYS_ADMIN, to switch namespaces");
	err(EXIT_FAILURE, "switching namespaces");
}

static void visit_file(struct tour *tour, const char *path, const char *name)
{
	int fd = open(path, O_RDONLY | O_NONBLOCK);
	struct stat file;

	/* Containers come and go meanwhile. A process that has just gone can give EACCES. */
	if (fd < 0) {
		int error = errno;

		if (error == ENOENT || error == ESRCH || lstat(path, &file))
			return;
		warnx("%s: %s", path, strerror(error));
		tour->missed = true;
		return;
	}

	if (ioctl(fd, NS_GET_NSTYPE) == CLONE_NEWNET && !fstat(fd, &file) &&
	    is_new(tour, file.st_ino)) {
		enter(fd);
		current_namespace = name;
		tour->visit(tour->data);
		current_namespace = NULL;
		/* Or /proc would not show our own namespace, if we are alone in it. */
		enter(tour->home);
	}
	close(fd);
}

/* Those that "ip netns" knows by name, or else the others. */
static void visit_mounts(struct tour *tour, bool named)
{
	FILE *mounts = setmntent("/proc/self/mounts", "r");
	size_t len = strlen(NAMED_DIRECTORY);
	const struct mntent *mount;

	if (!mounts)
		err(EXIT_FAILURE, "/proc/self/mounts");
	while ((mount = getmntent(mounts)))
		if (!strcmp(mount->mnt_type, "nsfs") &&
		    named == !strncmp(mount->mnt_dir, NAMED_DIRECTORY, len))
			visit_file(tour, mount->mnt_dir, mount->mnt_dir + (named ? len : 0));
	endmntent(mounts);
}

static void visit_processes(struct tour *tour)
{
	const struct dirent *entry;
	DIR *proc = opendir("/proc");
	char path[32], name[32];
	int pid;

	if (!proc)
		err(EXIT_FAILURE, "/proc");
	while ((entry = readdir(proc))) {
		pid = atoi(entry->d_name);
		if (!pid)
			continue;
		snprintf(path, sizeof(path), "/proc/%d/ns/net", pid);
		snprintf(name, sizeof(name), "pid:%d", pid);
		visit_file(tour, path, name);
	}
	closedir(proc);
}

/* Calls @visit once in each. Returns false, after a warning, if one could not be opened. */
bool visit_all_namespaces(void (*visit)(void *data), void *data)
{
	struct tour tour = { .visit = visit, .data = data };

	tour.home = open("/proc/self/ns/net", O_RDONLY);
	if (tour.home < 0)
		err(EXIT_FAILURE, "/proc/self/ns/net");
	/* Without the privilege, fail before anything is printed. */
	enter(tour.home);

	visit_mounts(&tour, true);
	visit_processes(&tour);
	visit_mounts(&tour, false);
	close(tour.home);
	free(tour.seen);
	return !tour.missed;
}
