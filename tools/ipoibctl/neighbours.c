// SPDX-License-Identifier: GPL-2.0
/* The driver knows link addresses only. The kernel's neighbour tables have their IP addresses. */

#include <arpa/inet.h>
#include <linux/if_infiniband.h>
#include <linux/rtnetlink.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "ipoibctl.h"

#define SMALL_TABLE	100

static struct neighbour *neighbours;
static size_t count;
static time_t loaded_at;

/* Of the peer that one of the driver's messages is about. */
struct link_address link_address_of(const struct nlattr *const *attrs)
{
	struct link_address link = { .qpn = number_of(attrs[IPOIB_A_QPN]) };

	memcpy(&link.gid, mnl_attr_get_payload(attrs[IPOIB_A_GID]), sizeof(link.gid));
	return link;
}

/* Spells @ip as the neighbours have it. The functions below take only that form. */
void canonical_ip(const char *ip, char canonical[INET6_ADDRSTRLEN])
{
	int family = strchr(ip, ':') ? AF_INET6 : AF_INET;
	struct in6_addr address;

	if (inet_pton(family, ip, &address) != 1)
		errx(EXIT_USAGE, "\"%s\" is not an IP address", ip);
	inet_ntop(family, &address, canonical, INET6_ADDRSTRLEN);
}

static int compare_links(const struct link_address *a, const struct link_address *b)
{
	return memcmp(&a->gid, &b->gid, sizeof(a->gid)) ?: (int)a->qpn - (int)b->qpn;
}

static int compare_neighbours(const void *first, const void *second)
{
	const struct neighbour *a = first, *b = second;

	return compare_links(&a->link, &b->link) ?: strcmp(a->ip, b->ip);
}

static int take_neighbour(const struct nlmsghdr *msg, void *unused)
{
	const struct ndmsg *header = mnl_nlmsg_get_payload(msg);
	struct neighbour found = { .ifindex = header->ndm_ifindex };
	const struct nlattr *attrs[NDA_LLADDR + 1] = {};
	const uint32_t *address;

	(void)unused;
	index_attrs(msg, sizeof(*header), attrs, NDA_LLADDR);
	if (!attrs[NDA_DST] || !attrs[NDA_LLADDR] ||
	    mnl_attr_get_payload_len(attrs[NDA_LLADDR]) != INFINIBAND_ALEN ||
	    !inet_ntop(header->ndm_family, mnl_attr_get_payload(attrs[NDA_DST]), found.ip,
		       sizeof(found.ip)))
		return MNL_CB_OK;

	address = mnl_attr_get_payload(attrs[NDA_LLADDR]);
	found.link.qpn = ntohl(address[0]) & QPN_MASK;
	memcpy(&found.link.gid, address + 1, sizeof(found.link.gid));

	neighbours = grow(neighbours, count, sizeof(found));
	neighbours[count++] = found;
	return MNL_CB_OK;
}

void neighbours_load(void)
{
	struct nlmsghdr *request = request_start(RTM_GETNEIGH, NLM_F_DUMP);

	count = 0;
	loaded_at = time(NULL);
	mnl_nlmsg_put_extra_header(request, sizeof(struct ndmsg));
	if (request_send(NETLINK_ROUTE, request, take_neighbour, NULL))
		request_failed("reading the neighbours");
	if (count)
		qsort(neighbours, count, sizeof(*neighbours), compare_neighbours);
}

/* A large table is read at most once a second, or a burst of events would be lost. */
void neighbours_refresh(void)
{
	if (count < SMALL_TABLE || time(NULL) != loaded_at)
		neighbours_load();
}

/* Returns how many have this address. Their interface may be a bond above ours. */
size_t neighbours_at(const struct link_address *link, const struct neighbour **first)
{
	size_t low = 0, high = count, middle;

	while (low < high) {
		middle = (low + high) / 2;
		if (compare_links(&neighbours[middle].link, link) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	while (high < count && !compare_links(&neighbours[high].link, link))
		high++;
	*first = neighbours + low;
	return high - low;
}

bool neighbour_is_at(const char *ip, const struct link_address *link)
{
	const struct neighbour *neighbour;
	size_t left;

	for (left = neighbours_at(link, &neighbour); left; left--, neighbour++)
		if (!strcmp(neighbour->ip, ip))
			return true;
	return false;
}

/* The one on @ifindex, or else the only one, which may be a bond's; or NULL. */
const struct neighbour *neighbour_with(const char *ip, unsigned int ifindex)
{
	const struct neighbour *found = NULL;
	size_t i, matches = 0;

	for (i = 0; i < count; i++) {
		if (strcmp(neighbours[i].ip, ip))
			continue;
		found = &neighbours[i];
		if (found->ifindex == ifindex)
			return found;
		matches++;
	}
	if (matches > 1)
		errx(EXIT_FAILURE, "%s is on several interfaces; choose one with \"dev\"", ip);
	return found;
}
