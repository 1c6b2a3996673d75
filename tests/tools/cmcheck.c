// SPDX-License-Identifier: GPL-2.0
/*
 * Find a service through rdma_cm, or be one. librdmacm opens the adapter for user verbs,
 * which the ConnectX model lacks. So this speaks to the kernel itself, and uses the
 * datagram port space, in which neither end needs a QP.
 */
#include "tool.h"

#include <rdma/rdma_user_cm.h>

static const char usage[] =
	"usage: cmcheck [-l] [-R READY-FILE] ADDRESS\n"
	"  -l  listen on that address, and answer requests until killed";

/* The kernel's enum rdma_cm_event_type */
enum {
	ADDR_RESOLVED = 0,
	ROUTE_RESOLVED = 2,
	CONNECT_REQUEST = 4,
	ESTABLISHED = 9,
};

#define PORT		5004
#define TIMEOUT_MS	20000
#define ANY_QPN		2

static const char *ready_file;
static bool listens;
static int cm;

static const struct tool_option options[] = {
	{ 'l', .flag = &listens },
	{ 'R', .text = &ready_file },
	{}
};

static void command(int number, const void *body, size_t size, size_t response_size)
{
	struct {
		struct rdma_ucm_cmd_hdr header;
		char body[512];
	} message = { .header = { .cmd = number, .in = size, .out = response_size } };

	memcpy(message.body, body, size);
	if (write(cm, &message, sizeof(message.header) + size) < 0)
		err(EXIT_SETUP, "rdma_cm operation %d", number);
}

/* Returns the ID that the event is about. */
static __u32 await(__u32 wanted)
{
	struct rdma_ucm_event_resp event;
	struct rdma_ucm_get_event get = { .response = (__u64)&event };

	command(RDMA_USER_CM_CMD_GET_EVENT, &get, sizeof(get), sizeof(event));
	if (event.event != wanted)
		errx(EXIT_LOST, "event %u with status %d, not %u", event.event, event.status,
		     wanted);
	return event.id;
}

static void serve(__u32 id, const union address *address)
{
	struct rdma_ucm_accept accept = { .conn_param = { .qp_num = ANY_QPN, .valid = true } };
	struct rdma_ucm_bind_ip bind = { .id = id, .addr = address->v6 };
	struct rdma_ucm_listen listen = { .id = id };

	command(RDMA_USER_CM_CMD_BIND_IP, &bind, sizeof(bind), 0);
	command(RDMA_USER_CM_CMD_LISTEN, &listen, sizeof(listen), 0);
	announce_ready(&ready_file);
	for (;;) {
		accept.id = await(CONNECT_REQUEST);
		command(RDMA_USER_CM_CMD_ACCEPT, &accept, sizeof(accept), 0);
	}
}

static void find(__u32 id, const union address *address)
{
	struct rdma_ucm_resolve_ip ip = {
		.id = id, .dst_addr = address->v6, .timeout_ms = TIMEOUT_MS,
	};
	struct rdma_ucm_resolve_route route = { .id = id, .timeout_ms = TIMEOUT_MS };
	struct rdma_ucm_connect connect = { .id = id, .conn_param.valid = true };

	command(RDMA_USER_CM_CMD_RESOLVE_IP, &ip, sizeof(ip), 0);
	await(ADDR_RESOLVED);
	command(RDMA_USER_CM_CMD_RESOLVE_ROUTE, &route, sizeof(route), 0);
	await(ROUTE_RESOLVED);
	command(RDMA_USER_CM_CMD_CONNECT, &connect, sizeof(connect), 0);
	await(ESTABLISHED);
}

int main(int argc, char **argv)
{
	struct rdma_ucm_create_id_resp created;
	/* The kernel reports no event for an ID whose uid is 0. */
	struct rdma_ucm_create_id create = {
		.uid = 1, .response = (__u64)&created, .ps = RDMA_PS_UDP,
	};
	union address address;

	read_options(argc, argv, options, usage);
	if (argc - optind != 1)
		errx(EXIT_SETUP, "%s", usage);
	address = parse_address(argv[optind], PORT);
	cm = must(open("/dev/infiniband/rdma_cm", O_RDWR), "rdma_cm");
	command(RDMA_USER_CM_CMD_CREATE_ID, &create, sizeof(create), sizeof(created));
	if (listens)
		serve(created.id, &address);
	find(created.id, &address);
	return 0;
}
