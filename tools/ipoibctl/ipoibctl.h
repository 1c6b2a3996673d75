/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of ipoibctl share. */
#ifndef IPOIBCTL_H
#define IPOIBCTL_H

#include <err.h>
#include <errno.h>
#include <libmnl/libmnl.h>
#include <net/if.h>
#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <stdnoreturn.h>

#include "ipoib_genl.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

#define EXIT_USAGE	2
#define QPN_MASK	0xffffff

/* Returns @array, of @count elements, with room for one more. */
static inline void *grow(void *array, size_t count, size_t size)
{
	array = reallocarray(array, count + 1, size);
	if (!array)
		err(EXIT_FAILURE, NULL);
	return array;
}

/* A peer that keeps failing alternates between these, and the driver's gauge counts both. */
static inline bool is_in_fallback(enum ipoib_peer_state state)
{
	return state == IPOIB_PEER_FALLBACK || state == IPOIB_PEER_RETRYING;
}

/* netlink.c */
struct nlmsghdr *request_start(uint16_t type, uint16_t flags);
int request_send(int bus, struct nlmsghdr *request, mnl_cb_t reply, void *data);
noreturn void request_failed(const char *what);
unsigned long long number_of(const struct nlattr *attr);
void index_attrs(const struct nlmsghdr *msg, size_t offset, const struct nlattr **attrs,
		 unsigned int max);

/* family.c */
bool ipoib_is_loaded(void);
struct nlmsghdr *ipoib_request(uint8_t command, uint16_t flags);
void ipoib_dump(uint8_t command, unsigned int ifindex, mnl_cb_t row, void *data);
noreturn void ipoib_listen(mnl_cb_t event, void *data);

/* namespaces.c */
extern const char *current_namespace;	/* NULL outside visit_all_namespaces() */

bool visit_all_namespaces(void (*visit)(void *data), void *data);

/* interfaces.c */
struct interface {
	unsigned int ifindex;
	char name[IF_NAMESIZE];
	enum ipoib_link_state state;
	char error[128];
	bool child, connected, limited, verbs;
	enum ipoib_why_verbs why_verbs;
	unsigned int pkey, mtu, asked_mtu;
	uint32_t limits_reached;
	unsigned int bond_ifindex, bond_mtu;	/* 0 unless it is a bond's slave */
	char bond_name[IF_NAMESIZE];
};

struct interfaces {
	struct interface *list;
	size_t count;
};

struct interfaces interfaces_find(unsigned int ifindex);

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

struct link_address link_address_of(const struct nlattr *const *attrs);
void canonical_ip(const char *ip, char canonical[INET6_ADDRSTRLEN]);
void neighbours_load(void);
void neighbours_refresh(void);
size_t neighbours_at(const struct link_address *link, const struct neighbour **first);
bool neighbour_is_at(const char *ip, const struct link_address *link);
const struct neighbour *neighbour_with(const char *ip, unsigned int ifindex);

/* check.c */
struct trouble {
	const char *kind;
	const char *cause;	/* or NULL */
	unsigned int peers;	/* how many it concerns, or 0 */
	bool warning;		/* peers or load cause it, so the check still passes */
	const char *message, *remedy;
};

extern unsigned int errors_found;

bool check_driver(void);
void check_interface(const struct interface *interface, bool named);
void report_no_interface(void);
void report_all_down(void);

/* driver.c */
const struct trouble *driver_trouble(void);
const char *driver_version(void);

/* print.c */
extern bool print_json, print_oneline;

void print_list_begin(void);
void print_list_end(void);
void print_row(uint8_t command, const struct nlattr *const *attrs);
void print_trouble(const struct interface *interface, const struct trouble *trouble);
void print_versions(const char *driver, const struct trouble *trouble);

#endif
