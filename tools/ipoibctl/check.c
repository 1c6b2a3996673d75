// SPDX-License-Identifier: GPL-2.0
/*
 * ipoibctl check: what counts as trouble, and the remedy for each.
 *
 * A fleet takes a host out of service when its check fails. So only a fault of this
 * host is an error. What peers or load can cause is a warning, or one crashed client
 * would fail every server that was sending to it.
 */

#include <arpa/inet.h>
#include <assert.h>
#include <linux/genetlink.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "ipoib_names.h"
#include "ipoibctl.h"

#define NAMED_PEERS	3
#define LINE_SIZE	1024

static const char *const carrier_remedies[] = {
	[IPOIB_LINK_DOWN]	   = "bring it up with ip link",
	[IPOIB_LINK_HCA_FAILED]	   = "read the adapter driver's log",
	[IPOIB_LINK_NO_CABLE]	   = "check the cable and the switch port",
	[IPOIB_LINK_NO_SM]	   = "start a subnet manager",
	[IPOIB_LINK_NO_PKEY]	   = "add the port to the partition in the subnet manager",
	[IPOIB_LINK_NO_GID]	   = "have the subnet manager assign the GUID, or use the port's",
	[IPOIB_LINK_JOINING]	   = "wait, and check the subnet manager if it lasts",
	[IPOIB_LINK_SA_SILENT]	   = "check whether the subnet manager is dead or overloaded",
	[IPOIB_LINK_NO_GROUP]	   = "give the partition the ipoib flag in the subnet manager",
	[IPOIB_LINK_RATE_MISMATCH] = "mend a slow or narrow link, or lower the partition's rate=",
	[IPOIB_LINK_MTU_MISMATCH]  = "lower the partition's mtu= in the subnet manager",
	[IPOIB_LINK_JOIN_REFUSED]  = "read the subnet manager's log",
	[IPOIB_LINK_PARENT_DOWN]   = "bring the parent up",
};

/* An adapter that makes no offer, and an admin who declines it, are no trouble. */
static const char *const verbs_remedies[] = {
	[IPOIB_WHY_VERBS_OFFER_FAILED]	 = "read mlx5's log, and create the interface again",
	[IPOIB_WHY_VERBS_TOO_FEW_QUEUES] = "create it with as many queues as its parent uses",
	[IPOIB_WHY_VERBS_QKEY]		 = "give the group Q_Key 0xb1b, or set ipoib_enhanced=0",
};

static const char *const limit_remedies[] = {
	[IPOIB_LIMIT_SEND_MEMORY]	   = "look for hung peers, or raise max_send_buffer",
	[IPOIB_LIMIT_RECEIVE_MEMORY]	   = "raise max_receive_buffer",
	[IPOIB_LIMIT_ACCEPTED_CONNECTIONS] =
		"raise max_accepted_conns, and without an SRQ max_nonsrq_conn_qp",
	[IPOIB_LIMIT_OPENED_CONNECTIONS]   = "raise max_opened_conns",
	[IPOIB_LIMIT_COMPLETION_QUEUES]	   = "use smaller rings or more channels",
	[IPOIB_LIMIT_PEERS]		   = "raise max_peers",
	[IPOIB_LIMIT_GROUPS]		   = "raise max_groups",
	[IPOIB_LIMIT_PATHS]		   = "raise max_paths",
};

/* The peers that share a trouble. There may be thousands, so only the first are named. */
struct culprits {
	unsigned int count;
	char names[LINE_SIZE];
};

struct peer_findings {
	const struct interface *interface;
	struct culprits fallback, small_mtu;
	unsigned int least_mtu;
};

unsigned int errors_found;

/* Another release of the driver may know other values. */
static const char *look_up(const char *const *table, size_t size, size_t index)
{
	return index < size && table[index] ? table[index] : "unknown to this ipoibctl";
}

static void append(char line[LINE_SIZE], const char *format, ...)
{
	size_t len = strlen(line);
	va_list args;

	va_start(args, format);
	vsnprintf(line + len, LINE_SIZE - len, format, args);
	va_end(args);
}

static void report(const struct interface *interface, const struct trouble *trouble)
{
	print_trouble(interface, trouble);
	if (!trouble->warning)
		errors_found++;
}

/* Returns whether our driver is there to be asked. */
bool check_driver(void)
{
	const struct trouble *trouble = driver_trouble();

	if (trouble)
		report(NULL, trouble);
	return !trouble;
}

void report_no_interface(void)
{
	report(NULL, &(struct trouble) {
		.kind = "driver",
		.cause = "no-interface",
		.message = "there is no IPoIB interface",
		.remedy = "load the adapter's driver, or look into other namespaces with -all",
	});
}

void report_all_down(void)
{
	report(NULL, &(struct trouble) {
		.kind = "carrier",
		.cause = "all-down",
		.message = "every IPoIB interface is set down",
		.remedy = "bring the network up again",
	});
}

static void report_carrier(const struct interface *interface, bool named)
{
	static const char *const states[] = { IPOIB_LINK_STATE_NAMES };
	const char *why = interface->error;
	char message[LINE_SIZE] = "";

	static_assert(ARRAY_SIZE(carrier_remedies) == ARRAY_SIZE(states), "a state lacks a remedy");

	if (interface->state == IPOIB_LINK_DOWN)
		why = "the link is set down";
	else if (interface->state == IPOIB_LINK_JOINING)
		why = "it is still joining the broadcast group";
	append(message, "no carrier: %s", why);

	report(interface, &(struct trouble) {
		.kind = "carrier",
		/* Pods come and go, and each one's child joins for a moment. */
		.warning = interface->state == IPOIB_LINK_JOINING && interface->child && !named,
		.cause = look_up(states, ARRAY_SIZE(states), interface->state),
		.message = message,
		.remedy = look_up(carrier_remedies, ARRAY_SIZE(carrier_remedies), interface->state),
	});
}

static void check_limits(const struct interface *interface)
{
	static const char *const limits[] = { IPOIB_LIMIT_NAMES };
	uint32_t reached = interface->limits_reached;
	unsigned int i;

	static_assert(ARRAY_SIZE(limit_remedies) == ARRAY_SIZE(limits), "a limit lacks a remedy");

	for (i = 0; reached; i++, reached >>= 1) {
		char message[LINE_SIZE] = "";

		if (!(reached & 1))
			continue;
		append(message, "limit reached in the last minute: %s",
		       look_up(limits, ARRAY_SIZE(limits), i));
		report(interface, &(struct trouble) {
			.kind = "limit",
			.warning = true,
			.cause = look_up(limits, ARRAY_SIZE(limits), i),
			.message = message,
			.remedy = look_up(limit_remedies, ARRAY_SIZE(limit_remedies), i),
		});
	}
}

static void check_membership(const struct interface *interface)
{
	char message[LINE_SIZE] = "";

	if (!interface->limited)
		return;
	append(message, "limited member of partition %#x, which reaches only full members",
	       interface->pkey);
	report(interface, &(struct trouble) {
		.kind = "membership",
		.message = message,
		.remedy = "make the port a full member in the subnet manager",
	});
}

static void check_datagrams(const struct interface *interface)
{
	static const char *const causes[] = { IPOIB_WHY_VERBS_NAMES };
	enum ipoib_why_verbs why = interface->why_verbs;

	if (!interface->verbs || why >= ARRAY_SIZE(verbs_remedies) || !verbs_remedies[why])
		return;
	report(interface, &(struct trouble) {
		.kind = "datagrams",
		.cause = causes[why],
		.message = "datagrams are not enhanced, and so share one CPU",
		.remedy = verbs_remedies[why],
	});
}

static void check_asked_mtu(const struct interface *interface)
{
	char message[LINE_SIZE] = "", remedy[LINE_SIZE] = "";

	if (!interface->asked_mtu)
		return;
	append(message, "MTU %u was asked for, but the %s allows %u", interface->asked_mtu,
	       interface->connected ? "adapter" : "broadcast group", interface->mtu);
	if (!interface->connected)
		append(remedy, "use connected mode, raise the partition's mtu=, or ");
	/* The kernel does not tell the driver of a request for the MTU that it has. */
	append(remedy, "set the MTU to %u and then to %u", interface->mtu - 1, interface->mtu);
	report(interface, &(struct trouble) {
		.kind = "mtu",
		.cause = "cut-down",
		.message = message,
		.remedy = remedy,
	});
}

/* A slave whose MTU is above its bond's does no harm. */
static void check_bond_mtu(const struct interface *interface)
{
	char message[LINE_SIZE] = "", remedy[LINE_SIZE] = "";

	if (interface->bond_mtu <= interface->mtu)
		return;
	append(message, "MTU %u is below the %u of its bond %s", interface->mtu,
	       interface->bond_mtu, interface->bond_name);
	if (interface->connected)
		append(remedy, "give the slave and the bond the same MTU");
	else
		append(remedy, "put the slave in connected mode, or lower the bond's MTU");
	report(interface, &(struct trouble) {
		.kind = "mtu",
		.cause = "bond",
		.message = message,
		.remedy = remedy,
	});
}

static void add_culprit(struct culprits *culprits, const struct nlattr *const *attrs,
			const char *detail)
{
	struct link_address link = link_address_of(attrs);
	const struct neighbour *neighbour;
	char gid[INET6_ADDRSTRLEN];

	if (++culprits->count > NAMED_PEERS)
		return;
	if (culprits->count > 1)
		append(culprits->names, ", ");
	if (neighbours_at(&link, &neighbour))
		append(culprits->names, "%s", neighbour->ip);
	else
		append(culprits->names, "gid %s", inet_ntop(AF_INET6, &link.gid, gid, sizeof(gid)));
	if (detail)
		append(culprits->names, " (%s)", detail);
}

static void describe_culprits(char line[LINE_SIZE], const struct culprits *culprits,
			      const char *what)
{
	append(line, "%u %s %s: %s", culprits->count, culprits->count == 1 ? "peer" : "peers", what,
	       culprits->names);
	if (culprits->count > NAMED_PEERS)
		append(line, " and %u more", culprits->count - NAMED_PEERS);
}

/*
 * Only a connection's MTU is compared with ours. That of a peer without connected mode
 * is always the group's, and a fabric has such peers by design during a roll-out.
 */
static int take_peer(const struct nlmsghdr *msg, void *data)
{
	const struct nlattr *attrs[IPOIB_A_MAX + 1] = {};
	struct peer_findings *findings = data;
	char detail[LINE_SIZE] = "";
	unsigned int state, mtu;

	index_attrs(msg, GENL_HDRLEN, attrs, IPOIB_A_MAX);
	state = number_of(attrs[IPOIB_A_PEER_STATE]);
	mtu = number_of(attrs[IPOIB_A_MTU]);

	if (is_in_fallback(state)) {
		add_culprit(&findings->fallback, attrs,
			    attrs[IPOIB_A_ERROR] ? mnl_attr_get_str(attrs[IPOIB_A_ERROR]) : NULL);
	} else if (state == IPOIB_PEER_CONNECTED && mtu && mtu < findings->interface->mtu) {
		append(detail, "%u", mtu);
		add_culprit(&findings->small_mtu, attrs, detail);
		if (mtu < findings->least_mtu)
			findings->least_mtu = mtu;
	}
	return MNL_CB_OK;
}

static void report_fallback(const struct peer_findings *findings)
{
	char message[LINE_SIZE] = "", remedy[LINE_SIZE] = "";

	describe_culprits(message, &findings->fallback, "in fallback to datagrams");
	append(remedy, "check those hosts, which ipoibctl %speers state fallback lists",
	       current_namespace ? "-all " : "");
	report(findings->interface, &(struct trouble) {
		.kind = "fallback",
		.warning = true,
		.peers = findings->fallback.count,
		.message = message,
		.remedy = remedy,
	});
}

static void report_small_mtu(const struct peer_findings *findings)
{
	char what[LINE_SIZE] = "", message[LINE_SIZE] = "", remedy[LINE_SIZE] = "";

	append(what, "connected with an MTU below our %u", findings->interface->mtu);
	describe_culprits(message, &findings->small_mtu, what);
	append(remedy, "lower our MTU to %u", findings->least_mtu);
	report(findings->interface, &(struct trouble) {
		.kind = "mtu",
		.cause = "peer",
		.warning = true,
		.peers = findings->small_mtu.count,
		.message = message,
		.remedy = remedy,
	});
}

static void check_peers(const struct interface *interface)
{
	struct peer_findings findings = { .interface = interface, .least_mtu = interface->mtu };

	ipoib_dump(IPOIB_CMD_PEER_GET, interface->ifindex, take_peer, &findings);
	if (findings.fallback.count)
		report_fallback(&findings);
	if (findings.small_mtu.count)
		report_small_mtu(&findings);
}

/* The neighbours must be loaded. A link that is set down is trouble only if it was @named. */
void check_interface(const struct interface *interface, bool named)
{
	if (interface->state == IPOIB_LINK_DOWN && !named)
		return;

	/* Without carrier the rest is out of date, or only follows from that. */
	if (interface->state != IPOIB_LINK_UP) {
		report_carrier(interface, named);
		return;
	}
	check_membership(interface);
	check_datagrams(interface);
	check_asked_mtu(interface);
	check_bond_mtu(interface);
	check_limits(interface);
	check_peers(interface);
}
