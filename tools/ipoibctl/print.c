// SPDX-License-Identifier: GPL-2.0
/* Prints the driver's messages, as text or as JSON with the names of the netlink spec. */

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "ipoib_names.h"
#include "ipoibctl.h"

enum kind {
	NUMBER,
	NUMBERS,	/* an array of u32 */
	HEX,
	MILLISECONDS,
	NAME,		/* of an enum's value */
	FLAGS,		/* a bit for each of an enum's values */
	PRESENT,	/* true by being there */
	WORD,
	SENTENCE,
	GID,
};

struct field {
	const char *key;	/* in JSON */
	const char *label;	/* in text; without one, the value speaks for itself */
	enum kind kind;
	const char *const *names;
};

#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })

static const struct field fields[IPOIB_A_MAX + 1] = {
	[IPOIB_A_IFINDEX]	  = { "ifindex", NULL, NUMBER, NULL },
	[IPOIB_A_IFNAME]	  = { "ifname", "dev", WORD, NULL },
	[IPOIB_A_GID]		  = { "gid", "gid", GID, NULL },
	[IPOIB_A_QPN]		  = { "qpn", "qpn", HEX, NULL },
	[IPOIB_A_LID]		  = { "lid", "lid", NUMBER, NULL },
	[IPOIB_A_MTU]		  = { "mtu", "mtu", NUMBER, NULL },
	[IPOIB_A_OPENED]	  = { "opened", "opened", NUMBER, NULL },
	[IPOIB_A_ACCEPTED]	  = { "accepted", "accepted", NUMBER, NULL },
	[IPOIB_A_ERROR]		  = { "error", "error", SENTENCE, NULL },
	[IPOIB_A_HCA]		  = { "hca", "hca", WORD, NULL },
	[IPOIB_A_PORT]		  = { "port", "port", NUMBER, NULL },
	[IPOIB_A_PKEY]		  = { "pkey", "pkey", HEX, NULL },
	[IPOIB_A_LINK_STATE]	  = { "link-state", "state", NAME,
				      NAMES(IPOIB_LINK_STATE_NAMES) },
	[IPOIB_A_MODE]		  = { "mode", "mode", NAME, NAMES(IPOIB_MODE_NAMES) },
	[IPOIB_A_GROUP_MTU]	  = { "group-mtu", "group-mtu", NUMBER, NULL },
	[IPOIB_A_CHANNELS]	  = { "channels", "channels", NUMBER, NULL },
	[IPOIB_A_PEERS]		  = { "peers", "peers", NUMBER, NULL },
	[IPOIB_A_RECEIVE]	  = { "receive", "receive", NAME, NAMES(IPOIB_RECEIVE_NAMES) },
	[IPOIB_A_RX_POSTED_BYTES] = { "rx-posted-bytes", "posted-bytes", NUMBER, NULL },
	[IPOIB_A_RX_POOL_BYTES]	  = { "rx-pool-bytes", "pool-bytes", NUMBER, NULL },
	[IPOIB_A_PEER_STATE]	  = { "peer-state", "state", NAME,
				      NAMES(IPOIB_PEER_STATE_NAMES) },
	[IPOIB_A_TRANSPORT]	  = { "transport", "transport", NAME,
				      NAMES(IPOIB_TRANSPORT_NAMES) },
	[IPOIB_A_WHY_UD]	  = { "why-ud", "why", NAME, NAMES(IPOIB_WHY_UD_NAMES) },
	[IPOIB_A_FORMAT]	  = { "format", NULL, NAME, NAMES(IPOIB_FORMAT_NAMES) },
	[IPOIB_A_IDLE_MS]	  = { "idle-ms", "idle", MILLISECONDS, NULL },
	[IPOIB_A_TX_BYTES]	  = { "tx-bytes", "tx-bytes", NUMBER, NULL },
	[IPOIB_A_RX_BYTES]	  = { "rx-bytes", "rx-bytes", NUMBER, NULL },
	[IPOIB_A_BACKLOG_BYTES]	  = { "backlog-bytes", "backlog", NUMBER, NULL },
	[IPOIB_A_ERROR_AGE_MS]	  = { "error-age-ms", "age", MILLISECONDS, NULL },
	[IPOIB_A_GROUP_STATE]	  = { "group-state", "state", NAME,
				      NAMES(IPOIB_GROUP_STATE_NAMES) },
	[IPOIB_A_MEMBERSHIP]	  = { "membership", NULL, NAME, NAMES(IPOIB_MEMBERSHIP_NAMES) },
	[IPOIB_A_PATH_STATE]	  = { "path-state", "state", NAME,
				      NAMES(IPOIB_PATH_STATE_NAMES) },
	[IPOIB_A_SL]		  = { "sl", "sl", NUMBER, NULL },
	[IPOIB_A_RATE_MBPS]	  = { "rate-mbps", "mbps", NUMBER, NULL },
	[IPOIB_A_AGE_MS]	  = { "age-ms", "age", MILLISECONDS, NULL },
	[IPOIB_A_CONN_STATE]	  = { "conn-state", "state", NAME,
				      NAMES(IPOIB_CONN_STATE_NAMES) },
	[IPOIB_A_ROLE]		  = { "role", NULL, NAME, NAMES(IPOIB_ROLE_NAMES) },
	[IPOIB_A_LANE]		  = { "lane", "lane", NUMBER, NULL },
	[IPOIB_A_REASON]	  = { "reason", "reason", SENTENCE, NULL },
	[IPOIB_A_LIMITS_REACHED]  = { "limits-reached", "limits-reached", FLAGS,
				      NAMES(IPOIB_LIMIT_NAMES) },
	[IPOIB_A_LIMITED]	  = { "limited", NULL, PRESENT, NULL },
	[IPOIB_A_DATAGRAMS]	  = { "datagrams", "datagrams", NAME,
				      NAMES(IPOIB_DATAGRAMS_NAMES) },
	[IPOIB_A_WHY_VERBS]	  = { "why-verbs", "why", NAME, NAMES(IPOIB_WHY_VERBS_NAMES) },
	[IPOIB_A_VECTORS]	  = { "vectors", "vectors", NUMBERS, NULL },
	[IPOIB_A_ASKED_MTU]	  = { "asked-mtu", "asked-mtu", NUMBER, NULL },
	[IPOIB_A_LOCAL_QPNS]	  = { "local-qpns", "lqpn", NUMBERS, NULL },
	[IPOIB_A_REMOTE_QPNS]	  = { "remote-qpns", "rqpn", NUMBERS, NULL },
	[IPOIB_A_AUTO_CONNECT]	  = { "auto-connect", NULL, PRESENT, NULL },
	[IPOIB_A_AUTOMATIC]	  = { "automatic", NULL, PRESENT, NULL },
};

/* What is no attribute in a layout. */
enum {
	END = 0,
	BREAK = -1,	/* in text, the next field starts a line */
	ADDRESSES = -2,
	TIME = -3,
};

#define LAYOUT(...) ((const int[]){ __VA_ARGS__, END })

static const int *const layouts[] = {
	[IPOIB_CMD_STATUS_GET] =
		LAYOUT(IPOIB_A_IFNAME, IPOIB_A_LINK_STATE, IPOIB_A_MODE, IPOIB_A_MTU,
		       IPOIB_A_GROUP_MTU, IPOIB_A_ASKED_MTU, IPOIB_A_CHANNELS, BREAK,
		       IPOIB_A_ERROR, BREAK,
		       IPOIB_A_HCA, IPOIB_A_PORT, IPOIB_A_GID, IPOIB_A_QPN, IPOIB_A_LID,
		       IPOIB_A_PKEY, IPOIB_A_LIMITED, BREAK, IPOIB_A_PEERS, IPOIB_A_OPENED,
		       IPOIB_A_ACCEPTED, IPOIB_A_RECEIVE, IPOIB_A_RX_POSTED_BYTES,
		       IPOIB_A_RX_POOL_BYTES, BREAK, IPOIB_A_DATAGRAMS, IPOIB_A_WHY_VERBS,
		       IPOIB_A_AUTO_CONNECT, BREAK, IPOIB_A_VECTORS, BREAK, IPOIB_A_LIMITS_REACHED),
	[IPOIB_CMD_PEER_GET] =
		LAYOUT(ADDRESSES, IPOIB_A_IFNAME, IPOIB_A_GID, IPOIB_A_QPN, IPOIB_A_LID,
		       IPOIB_A_PEER_STATE, BREAK, IPOIB_A_TRANSPORT, IPOIB_A_WHY_UD, IPOIB_A_FORMAT,
		       IPOIB_A_AUTOMATIC, IPOIB_A_MTU, IPOIB_A_OPENED, IPOIB_A_ACCEPTED,
		       IPOIB_A_IDLE_MS, IPOIB_A_TX_BYTES, IPOIB_A_RX_BYTES, IPOIB_A_BACKLOG_BYTES,
		       BREAK, IPOIB_A_LOCAL_QPNS, IPOIB_A_REMOTE_QPNS, BREAK,
		       IPOIB_A_ERROR, IPOIB_A_ERROR_AGE_MS),
	[IPOIB_CMD_GROUP_GET] =
		LAYOUT(IPOIB_A_IFNAME, IPOIB_A_GID, IPOIB_A_LID, IPOIB_A_GROUP_STATE,
		       IPOIB_A_MEMBERSHIP, IPOIB_A_AGE_MS, IPOIB_A_BACKLOG_BYTES, BREAK,
		       IPOIB_A_ERROR),
	[IPOIB_CMD_PATH_GET] =
		LAYOUT(IPOIB_A_IFNAME, IPOIB_A_GID, IPOIB_A_LID, IPOIB_A_PATH_STATE, IPOIB_A_SL,
		       IPOIB_A_MTU, IPOIB_A_RATE_MBPS, IPOIB_A_AGE_MS, IPOIB_A_PEERS, BREAK,
		       IPOIB_A_ERROR),
	[IPOIB_CMD_CONN_NTF] =
		LAYOUT(TIME, ADDRESSES, IPOIB_A_IFNAME, IPOIB_A_GID, IPOIB_A_QPN, IPOIB_A_LID,
		       IPOIB_A_ROLE, IPOIB_A_LANE, IPOIB_A_CONN_STATE, IPOIB_A_FORMAT,
		       IPOIB_A_AUTOMATIC, IPOIB_A_MTU, IPOIB_A_REASON),
};

bool print_json, print_oneline;

/* What goes before the next field, and before the next row. */
static const char *field_gap, *row_gap = "";
static bool in_list;

static void print_key(const char *key, const char *label)
{
	fputs(field_gap, stdout);
	if (print_json)
		printf("\"%s\":", key);
	else if (label)
		printf("%s ", label);
	field_gap = print_json ? "," : " ";
}

/* An interface's name may hold nearly anything. */
static void print_string(const char *text, bool quoted)
{
	if (!quoted) {
		fputs(text, stdout);
		return;
	}

	putchar('"');
	for (; *text; text++) {
		if ((unsigned char)*text < ' ')
			printf("\\u%04x", *text);
		else
			printf("%s%c", strchr("\"\\", *text) ? "\\" : "", *text);
	}
	putchar('"');
}

/* NULL for a value that only a newer driver knows. */
static const char *name_of(const char *const *names, uint64_t value)
{
	for (; *names && value; value--)
		names++;
	return *names;
}

static void print_flags(const char *const *names, uint64_t flags)
{
	const char *gap = "";
	unsigned int bit;

	fputs(print_json ? "[" : "", stdout);
	for (bit = 0; flags; bit++, flags >>= 1) {
		if (!(flags & 1))
			continue;
		fputs(gap, stdout);
		if (name_of(names, bit))
			print_string(name_of(names, bit), print_json);
		else
			printf("%u", bit);
		gap = ",";
	}
	fputs(print_json ? "]" : "", stdout);
}

static void print_numbers(const struct nlattr *attr)
{
	const uint32_t *numbers = mnl_attr_get_payload(attr);
	size_t i;

	fputs(print_json ? "[" : "", stdout);
	for (i = 0; i < mnl_attr_get_payload_len(attr) / sizeof(*numbers); i++)
		printf("%s%u", i ? "," : "", numbers[i]);
	fputs(print_json ? "]" : "", stdout);
}

static void print_field(const struct field *field, const struct nlattr *attr)
{
	char gid[INET6_ADDRSTRLEN];

	print_key(field->key, field->label);
	if (field->kind == GID)
		print_string(inet_ntop(AF_INET6, mnl_attr_get_payload(attr), gid, sizeof(gid)),
			     print_json);
	else if (field->kind == WORD || field->kind == SENTENCE)
		print_string(mnl_attr_get_str(attr), print_json || field->kind == SENTENCE);
	else if (field->kind == NAME && name_of(field->names, number_of(attr)))
		print_string(name_of(field->names, number_of(attr)), print_json);
	else if (field->kind == PRESENT)
		fputs(print_json ? "true" : field->key, stdout);
	else if (field->kind == FLAGS)
		print_flags(field->names, number_of(attr));
	else if (field->kind == NUMBERS)
		print_numbers(attr);
	else if (field->kind == HEX && !print_json)
		printf("%#llx", number_of(attr));
	else if (field->kind == MILLISECONDS && !print_json)
		printf("%.1fs", number_of(attr) / 1e3);
	else
		printf("%llu", number_of(attr));
}

static void print_addresses(const struct nlattr *const *attrs)
{
	struct link_address link = link_address_of(attrs);
	const struct neighbour *neighbours;
	size_t i, count;

	count = neighbours_at(&link, &neighbours);
	/* In a monitor, a neighbour is often no older than its first connection. */
	if (!count && !in_list) {
		neighbours_refresh();
		count = neighbours_at(&link, &neighbours);
	}

	print_key("addresses", NULL);
	fputs(print_json ? "[" : count ? "" : "?", stdout);
	for (i = 0; i < count; i++) {
		fputs(i ? "," : "", stdout);
		print_string(neighbours[i].ip, print_json);
	}
	fputs(print_json ? "]" : "", stdout);
}

static void print_time(void)
{
	struct timespec now;
	char text[32];
	size_t len;

	clock_gettime(CLOCK_REALTIME, &now);
	len = strftime(text, sizeof(text), "%FT%T", localtime(&now.tv_sec));
	snprintf(text + len, sizeof(text) - len, ".%03ld", now.tv_nsec / 1000000);
	print_key("time", NULL);
	print_string(text, print_json);
}

static void print_word(const char *key, const char *label, const char *word)
{
	print_key(key, label);
	print_string(word, print_json);
}

static void print_row_begin(void)
{
	field_gap = "";
	if (print_json)
		printf("%s{", row_gap);
	if (current_namespace)
		print_word("netns", "netns", current_namespace);
}

static void print_row_end(void)
{
	fputs(!print_json ? "\n" : in_list ? "}" : "}\n", stdout);
	row_gap = in_list ? "," : "";
}

void print_row(uint8_t command, const struct nlattr *const *attrs)
{
	const int *item;

	if (command >= ARRAY_SIZE(layouts) || !layouts[command])
		return;

	print_row_begin();
	if (print_json)
		print_field(&fields[IPOIB_A_IFINDEX], attrs[IPOIB_A_IFINDEX]);
	for (item = layouts[command]; *item != END; item++) {
		if (*item == ADDRESSES)
			print_addresses(attrs);
		else if (*item == TIME)
			print_time();
		else if (*item == BREAK && !print_json && !print_oneline)
			field_gap = "\n    ";
		else if (*item != BREAK && attrs[*item])
			print_field(&fields[*item], attrs[*item]);
	}
	print_row_end();
}

static void print_trouble_json(const struct interface *interface, const struct trouble *trouble)
{
	if (interface) {
		print_key("ifindex", NULL);
		printf("%u", interface->ifindex);
		print_word("ifname", NULL, interface->name);
	}
	print_word("trouble", NULL, trouble->kind);
	print_word("severity", NULL, trouble->warning ? "warning" : "error");
	if (trouble->cause)
		print_word("cause", NULL, trouble->cause);
	if (trouble->peers) {
		print_key("peers", NULL);
		printf("%u", trouble->peers);
	}
	print_word("message", NULL, trouble->message);
	print_word("remedy", NULL, trouble->remedy);
}

/* @interface is NULL for a trouble of the whole host. */
void print_trouble(const struct interface *interface, const struct trouble *trouble)
{
	print_row_begin();
	if (print_json) {
		print_trouble_json(interface, trouble);
	} else {
		if (interface)
			printf("%sdev %s: ", field_gap, interface->name);
		if (trouble->warning)
			printf("warning: ");
		printf("%s; %s", trouble->message, trouble->remedy);
	}
	print_row_end();
}

/* @driver is the version of ours, or else @trouble says why there is none. */
void print_versions(const char *driver, const struct trouble *trouble)
{
	print_row_begin();
	print_word("ipoibctl", "ipoibctl", IPOIBCTL_VERSION);
	if (!print_json)
		field_gap = print_oneline ? ", " : "\n";
	if (driver)
		print_word("driver", "ib_ipoib", driver);
	else
		print_word("cause", NULL, print_json ? trouble->cause : trouble->message);
	print_row_end();
}

/* The bracket waits for the first row, so that a refused request prints nothing. */
void print_list_begin(void)
{
	in_list = true;
	row_gap = "[";
}

void print_list_end(void)
{
	if (print_json)
		puts(*row_gap == '[' ? "[]" : "]");
}
