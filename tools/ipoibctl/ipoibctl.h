/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of ipoibctl share. */
#ifndef IPOIBCTL_H
#define IPOIBCTL_H

#include <err.h>
#include <errno.h>
#include <libmnl/libmnl.h>
#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdnoreturn.h>

#include "ipoib_genl.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

#define EXIT_USAGE	2
#define QPN_MASK	0xffffff

/* netlink.c */
struct nlmsghdr *request_start(uint16_t type, uint16_t flags);
int request_send(int bus, struct nlmsghdr *request, mnl_cb_t reply, void *data);
void index_attrs(const struct nlmsghdr *msg, size_t offset, const struct nlattr **attrs,
		 unsigned int max);

/* family.c */
struct nlmsghdr *ipoib_request(uint8_t command, uint16_t flags);
noreturn void ipoib_listen(mnl_cb_t event, void *data);

/* neighbours.c */
struct link_address {
	struct in6_addr gid;
	uint32_t qpn;
};

struct neighbour {
	struct link_address link;
	unsigned int ifindex;
	char ip[INET6_ADDRSTRLEN];
};

void neighbours_load(void);
void neighbours_refresh(void);
size_t neighbours_at(const struct link_address *link, const struct neighbour **first);
const struct neighbour *neighbour_with(const char *ip, unsigned int ifindex);

/* print.c */
extern bool print_json, print_oneline;

void print_list_begin(void);
void print_list_end(void);
int print_row(const struct nlmsghdr *msg, void *data);

#endif
