// SPDX-License-Identifier: GPL-2.0
/*
 * An IPoIB peer that follows RFC 4755 where Linux does not: it knows only the
 * RFC's service ID, uses one connection both ways and has a small Receive MTU.
 *
 * It has no IP stack. It returns each packet with the addresses swapped, which
 * keeps every checksum right, so a host that talks to it talks to itself.
 *
 * librdmacm cannot listen on that service ID, so the CM's messages go through
 * libibumad. Start it before ib_cm is loaded, which would take them.
 */
#include "tool.h"

#include <infiniband/umad.h>
#include <infiniband/umad_cm.h>
#include <infiniband/umad_types.h>
#include <infiniband/verbs.h>
#include <net/ethernet.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>

#define PORT			1
#define QKEY			0x0b1b		/* OpenSM's default */
#define RFC_SERVICE_ID		0x0100000000000000ULL
#define HEADER			4
#define GRH			sizeof(struct ibv_grh)
#define UD_MTU			2048
#define SLOTS			128		/* of each QP */

#define CM_VERSION		2
#define CM_TIMEOUT		22		/* 17 s */
#define ACK_TIMEOUT		18		/* 1 s */
#define MAX_RETRIES		7
#define RNR_TIMER		14		/* 1.28 ms */
#define COMM_ID			0x4755
#define FIRST_PSN		0x123456
#define REJ_NO_QP		1
#define REJ_SERVICE_ID		8
#define REJ_CONSUMER		28

/* RFC 4755, section 6 */
struct private_data {
	__be32 ud_qpn;
	__be32 receive_mtu;
};

struct cm_req {
	__be32 local_id;
	__be32 reserved;
	__be64 service_id;
	__be64 ca_guid;
	__be32 unused[2];
	__be32 qpn;			/* in the upper 24 bits, as is a PSN */
	__be32 eecn;
	__be32 remote_timeout;		/* bits 3 to 7 */
	__be32 psn_timeout_retries;
	__be16 pkey;
	__u8 mtu_rnr_retries;
	__u8 cm_retries;
	__be16 local_lid;
	__be16 remote_lid;
	union ibv_gid local_gid;
	union ibv_gid remote_gid;
	__be32 flow_rate;
	__u8 traffic_class;
	__u8 hop_limit;
	__u8 sl_subnet_local;
	__u8 ack_timeout;
	__u8 alternate_path[44];
	struct private_data data;
};

struct cm_rep {
	__be32 local_id;
	__be32 remote_id;
	__be32 qkey;
	__be32 qpn;
	__be32 eecn;
	__be32 psn;
	__u8 unused[3];
	__u8 rnr_retries;
	__u8 ca_guid[8];
	struct private_data data;
};

struct cm_rej {
	__be32 local_id;
	__be32 remote_id;
	__be16 message;
	__be16 reason;
	__u8 more[72];
	struct private_data data;
};

/* RTU, DREQ and DREP */
struct cm_short {
	__be32 local_id;
	__be32 remote_id;
	struct private_data data;
};

struct cm_mad {
	struct umad_hdr hdr;
	union {
		struct cm_req req;
		struct cm_rep rep;
		struct cm_rej rej;
		struct cm_short ids;
		__u8 bytes[UMAD_LEN_DATA];
	};
};

/* A buffer is posted to its QP, or on its way back to the host. */
struct slot {
	struct ibv_qp *qp;
	__u8 *data;
	int size;
	struct ibv_ah *ah;		/* while it is sent by UD */
};

static struct {
	struct ibv_context *context;
	struct ibv_comp_channel *channel;
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	struct ibv_mr *mr;
	struct ibv_qp *ud, *rc;
	struct slot slots[2 * SLOTS];
	union ibv_gid gid;
	int lid;
	int umad, agent;
	void *envelope;			/* of one MAD */
} port;

static int receive_mtu = 1504;
static bool rejects;
static __be32 host_comm_id;		/* of the one connection, or 0 */
static bool established;

static struct {
	long wrong_service, rejected, connections, disconnects;
	long rc_received, rc_sent, ud_received, ud_sent, rc_longest;
} seen;

static void usage(void)
{
	errx(EXIT_SETUP, "Usage: foreignpeer [OPTION]... HCA\n"
	     "  -m BYTES    its Receive MTU (1504)\n"
	     "  -r          reject every request, and open a connection itself\n"
	     "  -R FILE     create FILE once its address is printed\n"
	     "It runs until SIGTERM.");
}

static void *made(void *object, const char *what)
{
	if (!object)
		err(EXIT_SETUP, "%s", what);
	return object;
}

static void verb(int error, const char *what)
{
	if (error)
		errx(EXIT_SETUP, "%s: %s", what, strerror(abs(error)));
}

/* Queue pairs */

static void post_receive(struct slot *slot)
{
	struct ibv_sge sge = { (uintptr_t)slot->data, slot->size, port.mr->lkey };
	struct ibv_recv_wr wr = { .wr_id = slot - port.slots, .sg_list = &sge, .num_sge = 1 };
	struct ibv_recv_wr *bad;

	verb(ibv_post_recv(slot->qp, &wr, &bad), "ibv_post_recv");
}

/* Returns it in INIT, with @slots posted. */
static struct ibv_qp *create_qp(enum ibv_qp_type type, struct slot *slots, __u8 *memory, int size)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT, .port_num = PORT, .qkey = QKEY };
	struct ibv_qp_init_attr init = {
		.send_cq = port.cq,
		.recv_cq = port.cq,
		.cap = { 2 * SLOTS, SLOTS, 1, 1, 0 },
		.qp_type = type,
		.sq_sig_all = 1,
	};
	struct ibv_qp *qp = made(ibv_create_qp(port.pd, &init), "ibv_create_qp");

	verb(ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_PORT | IBV_QP_PKEY_INDEX |
			   (type == IBV_QPT_UD ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS)), "INIT");
	for (int i = 0; i < SLOTS; i++) {
		slots[i] = (struct slot){ .qp = qp, .data = memory + i * size, .size = size };
		post_receive(&slots[i]);
	}
	return qp;
}

static void start_ud(void)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RTR };

	verb(ibv_modify_qp(port.ud, &attr, IBV_QP_STATE), "RTR");
	attr.qp_state = IBV_QPS_RTS;
	verb(ibv_modify_qp(port.ud, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN), "RTS");
}

static void start_rc(int lid, __be32 qpn, __be32 psn, enum ibv_mtu mtu)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_RTR,
		.ah_attr = { .dlid = lid, .port_num = PORT },
		.path_mtu = mtu,
		.dest_qp_num = ntohl(qpn) >> 8,
		.rq_psn = FIRST_PSN,
		.sq_psn = ntohl(psn) >> 8,
		.min_rnr_timer = RNR_TIMER,
		.timeout = ACK_TIMEOUT,
		.retry_cnt = MAX_RETRIES,
		.rnr_retry = MAX_RETRIES,
	};

	verb(ibv_modify_qp(port.rc, &attr, IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU |
			   IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MIN_RNR_TIMER |
			   IBV_QP_MAX_DEST_RD_ATOMIC), "RTR");
	attr.qp_state = IBV_QPS_RTS;
	verb(ibv_modify_qp(port.rc, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT |
			   IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC), "RTS");
	seen.connections++;
}

static void open_verbs(const char *name)
{
	struct ibv_device **device = made(ibv_get_device_list(NULL), "ibv_get_device_list");
	size_t ud_bytes = SLOTS * (GRH + UD_MTU), bytes = ud_bytes + SLOTS * receive_mtu;
	__u8 *memory = zalloc(1, bytes);
	struct ibv_port_attr attr;

	while (*device && strcmp(ibv_get_device_name(*device), name))
		device++;
	if (!*device)
		errx(EXIT_SETUP, "%s: no such HCA", name);

	port.context = made(ibv_open_device(*device), name);
	verb(ibv_query_port(port.context, PORT, &attr), "ibv_query_port");
	must(ibv_query_gid(port.context, PORT, 0, &port.gid), "ibv_query_gid");
	port.lid = attr.lid;
	port.pd = made(ibv_alloc_pd(port.context), "ibv_alloc_pd");
	port.mr = made(ibv_reg_mr(port.pd, memory, bytes, IBV_ACCESS_LOCAL_WRITE), "ibv_reg_mr");
	port.channel = made(ibv_create_comp_channel(port.context), "ibv_create_comp_channel");
	port.cq = made(ibv_create_cq(port.context, 2 * SLOTS, NULL, port.channel, 0),
		       "ibv_create_cq");
	verb(ibv_req_notify_cq(port.cq, 0), "ibv_req_notify_cq");

	port.ud = create_qp(IBV_QPT_UD, port.slots, memory, GRH + UD_MTU);
	/* No larger than advertised, so that a packet which was not fitted is an error. */
	port.rc = create_qp(IBV_QPT_RC, port.slots + SLOTS, memory + ud_bytes, receive_mtu);
	start_ud();
}

/* The mirror */

static bool swap_addresses(__u8 *frame, size_t length)
{
	int type = frame[0] << 8 | frame[1];
	size_t at, size;
	__u8 source[16];

	if (type != ETHERTYPE_IP && type != ETHERTYPE_IPV6)
		return false;
	at = type == ETHERTYPE_IP ? offsetof(struct ip, ip_src) : offsetof(struct ip6_hdr, ip6_src);
	size = type == ETHERTYPE_IP ? sizeof(struct in_addr) : sizeof(struct in6_addr);
	if (length < HEADER + at + 2 * size)
		errx(EXIT_DAMAGED, "a frame of only %zu bytes", length);

	frame += HEADER + at;
	memcpy(source, frame, size);
	memcpy(frame, frame + size, size);
	memcpy(frame + size, source, size);
	return true;
}

static void reflect(struct slot *slot, struct ibv_wc *wc)
{
	bool came_by_rc = slot->qp == port.rc;
	__u8 *frame = slot->data + (came_by_rc ? 0 : GRH);
	int length = wc->byte_len - (frame - slot->data);
	struct ibv_sge sge = { (uintptr_t)frame, length, port.mr->lkey };
	struct ibv_send_wr *bad, wr = {
		.wr_id = wc->wr_id,
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = IBV_WR_SEND,
	};

	if (came_by_rc) {
		established = true;
		seen.rc_received++;
		seen.rc_longest = max(seen.rc_longest, length);
	} else {
		seen.ud_received++;
	}

	if (!swap_addresses(frame, length)) {
		post_receive(slot);
	} else if (established && length <= receive_mtu) {
		seen.rc_sent++;
		verb(ibv_post_send(port.rc, &wr, &bad), "ibv_post_send");
	} else {
		seen.ud_sent++;
		slot->ah = made(ibv_create_ah_from_wc(port.pd, wc, (void *)slot->data, PORT), "AH");
		wr.wr.ud.ah = slot->ah;
		wr.wr.ud.remote_qpn = wc->src_qp;
		wr.wr.ud.remote_qkey = QKEY;
		verb(ibv_post_send(port.ud, &wr, &bad), "ibv_post_send");
	}
}

static void complete(struct ibv_wc *wc)
{
	struct slot *slot = &port.slots[wc->wr_id];

	if (wc->status)
		errx(EXIT_DAMAGED, "a completion says: %s", ibv_wc_status_str(wc->status));
	if (wc->opcode == IBV_WC_RECV) {
		reflect(slot, wc);
		return;
	}
	if (slot->ah)
		verb(ibv_destroy_ah(slot->ah), "ibv_destroy_ah");
	slot->ah = NULL;
	post_receive(slot);
}

static void take_completions(void)
{
	struct ibv_cq *cq;
	struct ibv_wc wc;
	void *context;

	must(ibv_get_cq_event(port.channel, &cq, &context), "ibv_get_cq_event");
	ibv_ack_cq_events(cq, 1);
	verb(ibv_req_notify_cq(cq, 0), "ibv_req_notify_cq");
	while (must(ibv_poll_cq(cq, 1, &wc), "ibv_poll_cq"))
		complete(&wc);
}

/* The connection manager */

static void open_cm(const char *name)
{
	long methods[16 / sizeof(long)] = { 1L << UMAD_METHOD_SEND };

	port.umad = must(umad_open_port(name, PORT), "umad_open_port");
	port.agent = umad_register(port.umad, UMAD_CLASS_CM, CM_VERSION, 0, methods);
	if (port.agent < 0)
		errx(EXIT_SETUP, "%s: the port already has a connection manager", name);
	port.envelope = zalloc(1, umad_size() + sizeof(struct cm_mad));
}

static struct private_data own_data(void)
{
	return (struct private_data){ htonl(port.ud->qp_num), htonl(receive_mtu) };
}

static void check_data(const struct private_data *data)
{
	if (!data->ud_qpn || ntohl(data->ud_qpn) >> 24 || ntohl(data->receive_mtu) < UD_MTU)
		errx(EXIT_DAMAGED, "private data with QPN %#x and Receive MTU %u",
		     ntohl(data->ud_qpn), ntohl(data->receive_mtu));
}

static void send_cm(struct cm_mad *mad, int attribute, __be64 transaction, int lid)
{
	mad->hdr = (struct umad_hdr){
		.base_version = UMAD_BASE_VERSION,
		.mgmt_class = UMAD_CLASS_CM,
		.class_version = CM_VERSION,
		.method = UMAD_METHOD_SEND,
		.tid = transaction,
		.attr_id = htons(attribute),
	};
	memset(port.envelope, 0, umad_size());
	memcpy(umad_get_mad(port.envelope), mad, sizeof(*mad));
	umad_set_addr(port.envelope, lid, 1, 0, UMAD_QKEY);
	verb(umad_send(port.umad, port.agent, port.envelope, sizeof(*mad), 0, 0), "umad_send");
}

static void connect_back(const struct cm_req *host, int lid)
{
	struct cm_mad mad = { .bytes = {} };

	mad.req = (struct cm_req){
		.local_id = htonl(COMM_ID),
		.service_id = htobe64(RFC_SERVICE_ID | ntohl(host->data.ud_qpn)),
		.ca_guid = ibv_get_device_guid(port.context->device),
		.qpn = htonl(port.rc->qp_num << 8),
		.remote_timeout = htonl(CM_TIMEOUT << 3),
		.psn_timeout_retries = htonl(FIRST_PSN << 8 | CM_TIMEOUT << 3 | MAX_RETRIES),
		.pkey = htons(0xffff),
		.mtu_rnr_retries = IBV_MTU_2048 << 4 | MAX_RETRIES,
		.cm_retries = MAX_RETRIES << 4,
		.local_lid = htons(port.lid),
		.remote_lid = htons(lid),
		.local_gid = port.gid,
		.remote_gid = host->local_gid,
		.flow_rate = htonl(IBV_RATE_10_GBPS),
		.sl_subnet_local = 1 << 3,
		.ack_timeout = ACK_TIMEOUT << 3,
		.data = own_data(),
	};
	send_cm(&mad, UMAD_CM_ATTR_REQ, htobe64(COMM_ID), lid);
}

static void reject(const struct cm_mad *in, int reason, int lid)
{
	struct cm_mad out = { .bytes = {} };

	out.rej.remote_id = in->req.local_id;
	out.rej.reason = htons(reason);
	out.rej.data = own_data();
	send_cm(&out, UMAD_CM_ATTR_REJ, in->hdr.tid, lid);
}

/* A repeated REQ gets the same answer. */
static void accept_request(const struct cm_mad *in, int lid)
{
	__be64 guid = ibv_get_device_guid(port.context->device);
	struct cm_mad out = { .bytes = {} };

	if (!host_comm_id)
		start_rc(lid, in->req.qpn, in->req.psn_timeout_retries,
			 in->req.mtu_rnr_retries >> 4);
	host_comm_id = in->req.local_id;

	out.rep.local_id = htonl(COMM_ID);
	out.rep.remote_id = host_comm_id;
	out.rep.qpn = htonl(port.rc->qp_num << 8);
	out.rep.psn = htonl(FIRST_PSN << 8);
	out.rep.rnr_retries = MAX_RETRIES << 5;
	memcpy(out.rep.ca_guid, &guid, sizeof(guid));
	out.rep.data = own_data();
	send_cm(&out, UMAD_CM_ATTR_REP, in->hdr.tid, lid);
}

static void answer_request(const struct cm_mad *in, int lid)
{
	check_data(&in->req.data);
	if (be64toh(in->req.service_id) != (RFC_SERVICE_ID | port.ud->qp_num)) {
		seen.wrong_service++;
		reject(in, REJ_SERVICE_ID, lid);
	} else if (rejects || (host_comm_id && host_comm_id != in->req.local_id)) {
		reject(in, rejects ? REJ_CONSUMER : REJ_NO_QP, lid);
		if (!seen.rejected++ && rejects)
			connect_back(&in->req, lid);
	} else {
		accept_request(in, lid);
	}
}

static void confirm(const struct cm_mad *in, int attribute, int lid)
{
	struct cm_mad out = { .bytes = {} };

	out.ids = (struct cm_short){ in->ids.remote_id, in->ids.local_id, own_data() };
	send_cm(&out, attribute, in->hdr.tid, lid);
}

static void take_cm_message(void)
{
	int length = sizeof(struct cm_mad), lid;
	struct cm_mad in;

	must(umad_recv(port.umad, port.envelope, &length, 0), "umad_recv");
	memcpy(&in, umad_get_mad(port.envelope), sizeof(in));
	lid = ntohs(umad_get_mad_addr(port.envelope)->lid);

	switch (ntohs(in.hdr.attr_id)) {
	case UMAD_CM_ATTR_REQ:
		answer_request(&in, lid);
		break;
	case UMAD_CM_ATTR_REP:
		check_data(&in.rep.data);
		if (!host_comm_id)
			start_rc(lid, in.rep.qpn, in.rep.psn, IBV_MTU_2048);
		host_comm_id = in.rep.local_id;
		confirm(&in, UMAD_CM_ATTR_RTU, lid);
		established = true;
		break;
	case UMAD_CM_ATTR_RTU:
		established = true;
		break;
	case UMAD_CM_ATTR_DREQ:
		seen.disconnects++;
		established = false;
		confirm(&in, UMAD_CM_ATTR_DREP, lid);
		break;
	case UMAD_CM_ATTR_REJ:
		errx(EXIT_LOST, "the host rejected us, for reason %d", ntohs(in.rej.reason));
	}
}

static void print_address(void)
{
	int qpn = port.ud->qp_num;

	printf("address 80:%02x:%02x:%02x", qpn >> 16, qpn >> 8 & 0xff, qpn & 0xff);
	for (size_t i = 0; i < sizeof(port.gid.raw); i++)
		printf(":%02x", port.gid.raw[i]);
	printf("\n");
	fflush(stdout);
}

static void serve(void)
{
	while (!stop_requested) {
		struct pollfd fds[] = {
			{ .fd = umad_get_fd(port.umad), .events = POLLIN },
			{ .fd = port.channel->fd, .events = POLLIN },
		};

		poll_until(fds, 2, LONG_MAX);
		if (fds[0].revents)
			take_cm_message();
		if (fds[1].revents)
			take_completions();
	}
}

int main(int argc, char **argv)
{
	const char *ready = NULL;
	int option;

	while ((option = getopt(argc, argv, "m:rR:")) != -1) {
		if (option == 'm')
			receive_mtu = parse_number(optarg, 64, 65524);
		else if (option == 'r')
			rejects = true;
		else if (option == 'R')
			ready = optarg;
		else
			usage();
	}
	if (optind != argc - 1)
		usage();

	catch_signals();
	open_verbs(argv[optind]);
	open_cm(argv[optind]);
	print_address();
	announce_ready(&ready);
	serve();

	report("wrong_service", seen.wrong_service);
	report("rejected", seen.rejected);
	report("connections", seen.connections);
	report("disconnects", seen.disconnects);
	report("rc_received", seen.rc_received);
	report("rc_longest", seen.rc_longest);
	report("rc_sent", seen.rc_sent);
	report("ud_received", seen.ud_received);
	report("ud_sent", seen.ud_sent);
	return 0;
}
