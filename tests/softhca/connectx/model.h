/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A one-port ConnectX-5 InfiniBand adapter, as mlx5_core and mlx5_ib see it:
 * registers, commands and queues in host memory. Its port is softhca's.
 *
 * The fabric lock covers everything here. The adapter owns its objects from the
 * command that creates one until the command that destroys it, or a reset.
 */
#ifndef SOFTHCA_CONNECTX_MODEL_H
#define SOFTHCA_CONNECTX_MODEL_H

#include <linux/mlx5/cq.h>
#include <linux/mlx5/qp.h>

#include "queues.h"

#define CX_DEVICE_ID		0x1017
#define CX_MAX_SEND_WQE		1024
#define CX_MAX_RECV_WQE		512
#define CX_QPS_PER_GROUP	240
#define CX_LOG_MAX_RQT		11
#define CX_CLOCK_KHZ		78125

/* BAR 0 has the initialization segment, the MSI-X table, and then a page for each UAR. */
#define CX_BAR_BYTES		SZ_256K
#define CX_MSIX_TABLE		0x3000
#define CX_MSIX_VECTORS		128
#define CX_FIRST_UAR		4

/* What firmware numbers. A user comes before what it uses, which is the order of a reset. */
enum cx_kind {
	CX_FLOW_GROUP,
	CX_FLOW_TABLE,
	CX_TIR,
	CX_RQT,
	CX_SQ,
	CX_RQ,
	CX_TIS,
	CX_QP,
	CX_RMP,
	CX_XRC_SRQ,
	CX_CQ,
	CX_EQ,
	CX_MKEY,
	CX_PD,
	CX_UAR,
	CX_XRCD,
	CX_TRANSPORT_DOMAIN,
	CX_COUNTER_SET,
	CX_NR_KINDS
};

/* Host memory that a command has described by a list of pages. */
struct cx_buffer {
	struct cx_page {
		u64 bus;
		void *host;
	} *pages;
	u32 shift;
	u32 bytes;
};

/* The first member of every object. */
struct cx_object {
	struct cx_adapter *cx;
	enum cx_kind kind;
	u32 id;
	u32 users;			/* firmware refuses to destroy an object in use */
	struct cx_object *uses[4];
	struct cx_buffer buffer;	/* of a queue */
	enum shca_stat gauge;		/* that counts it, or SHCA_NR_STATS */
	void (*release)(struct cx_object *obj);
};

struct cx_eq {
	struct cx_object obj;
	u64 subscribed;			/* a bit for each type of asynchronous event */
	u32 size;
	u32 produced;
	u32 vector;
	u32 comp_vector;		/* the same, as verbs number it */
	u32 unannounced;		/* entries that still need an interrupt */
	struct list_head waiting;	/* in its adapter's list, while there are such */
};

struct cx_cq {
	struct cx_object obj;
	struct cx_eq *eq;
	__be32 *record;			/* the consumer index, then the arm request */
	u32 size;
	u32 produced;
	u32 events;
	u16 moderation_us;
	u16 moderation_count;
	ktime_t period_start;
	ktime_t late_until;		/* of an event that is on its way to the host, or 0 */
	bool period_from_cqe;
	bool ignores_overrun;
	bool overrun;
	bool for_mads;
	bool newest_is_send;
	struct list_head unreported;
};

enum cx_sq_mode { CX_SQ_STOPPED, CX_SQ_RUNNING, CX_SQ_FLUSHING };

/* The size and the counters are in blocks of 64 bytes; done <= sent <= posted. */
struct cx_send_queue {
	bool wedged;			/* by a fault, for the rest of its life */
	struct cx_object *owner;	/* a QP or an SQ, whose number is in each WQE and CQE */
	struct cx_qp *qp;		/* that it sends as; NULL if it only runs NOPs */
	struct cx_cq *cq;
	enum cx_sq_mode mode;
	__be32 *record;
	u32 offset;			/* in the owner's buffer */
	u32 size;
	u32 pd;
	u16 done;
	u16 sent;
	u16 posted;
	struct list_head node;
	struct list_head turn;
	u32 turn_bytes;			/* of the WQE that waits for the link */
	u32 turn_packets;
};

struct cx_recv_queue {
	struct cx_object *owner;	/* a QP, an RQ or an RMP */
	__be32 *record;
	u32 size;
	u32 stride;
	u32 pd;
	u16 taken;
	u16 next;			/* an RMP's WQEs are a linked list */
	u16 limit;
};

/* What verbs call a shared receive queue. */
struct cx_rmp {
	struct cx_object obj;
	struct cx_recv_queue rq;
};

/* A receive queue of enhanced IPoIB. */
struct cx_rq {
	struct cx_object obj;
	struct cx_recv_queue queue;
	struct cx_cq *cq;
	u8 state;
};

/* The values of ulp_stateless_offload_mode in a QP's context. */
enum cx_offloads { CX_NO_OFFLOADS, CX_BASIC_OFFLOADS, CX_ENHANCED_OFFLOADS };

/* A message takes one PSN; psn_done <= psn_sent <= psn_high. */
struct cx_rc {
	struct rdma_ah_attr path;
	u32 remote_qpn;
	u32 psn_done;
	u32 psn_sent;
	u32 psn_high;
	u32 psn_expected;
	u8 timeout;
	u8 retry_limit;
	u8 retries;
	u8 rnr_limit;
	u8 rnr_retries;
	u8 rnr_streak;
	u8 rnr_timer;
	bool rnr_wait;
	bool nak_sent;
	bool established;
	bool holds_recv;		/* for a message of which only the first packet has come */
	u16 held_recv;
};

struct cx_qp {
	struct cx_object obj;
	struct cx_send_queue sq;
	struct cx_recv_queue own_rq;
	struct cx_recv_queue *rq;	/* its own, an RMP's, or NULL */
	struct cx_cq *recv_cq;
	enum cx_offloads offloads;
	u8 type;
	u8 state;
	bool blocks_loopback;
	u16 pkey_index;
	u32 qkey;
	u32 source_qpn;
	u32 mtu;
	u32 root_table;			/* where an underlay QP's packets go; 0 drops them */
	struct cx_rc rc;
	struct shca_timer timer;
	struct list_head failed;
};

/* A send WQE, taken apart. */
struct cx_send {
	u8 opcode;
	u16 blocks;
	struct mlx5_av av;
	u8 checksums;
	u16 mss;
	u16 header_len;
	const void *header;
	const void *segments;
	const void *end;
	void *data;			/* once gathered: the header, then the segments' bytes */
	u32 len;
};

struct cx_adapter {
	struct shca *hca;
	struct shca_port *port;
	struct cx_slot *slot;
	struct pci_dev *pci;
	void *bar;
	struct list_head node;

	unsigned long commands_rung;
	ktime_t command_start;
	u32 inbox_len;			/* of the command that is being run */

	struct xarray objects[CX_NR_KINDS];
	u32 next_id[CX_NR_KINDS];
	struct cx_qp *mad_qps[2];
	struct list_head attachments;
	struct list_head send_queues;
	struct list_head turns;		/* send queues with work */
	struct list_head link_turns;	/* those that wait for a link with a rate instead */
	ktime_t link_free_at;		/* when the first of them began its message */
	struct list_head failed_qps;
	struct list_head unreported_cqs;
	struct list_head unannounced_eqs;
	bool reread_records;		/* although no doorbell has rung */
	u32 fail_sends;
	u32 wedge_sends;
};

/* Runs one command, and returns its status. Both boxes are padded with zeros. */
typedef int cx_command_fn(struct cx_adapter *cx, void *in, void *out);

#define cx_refuse(cx, status, fmt, ...) ({ \
	pr_notice_ratelimited("%s refuses " fmt "\n", (cx)->hca->name, ##__VA_ARGS__); \
	MLX5_CMD_STAT_##status; \
})

static inline struct mlx5_init_seg *cx_init_seg(struct cx_adapter *cx)
{
	return cx->bar;
}

static inline void *cx_buffer_at(const struct cx_object *obj, u32 offset)
{
	const struct cx_buffer *buffer = &obj->buffer;

	return buffer->pages[offset >> buffer->shift].host + (offset & (BIT(buffer->shift) - 1));
}

/* QP1 sends through an ordinary UD QP for each P_Key, which gives 1 as its number. */
static inline bool cx_qp_for_mads(const struct cx_qp *qp)
{
	return qp->source_qpn <= 1;
}

static inline bool cx_qp_receives(const struct cx_qp *qp)
{
	return qp->state >= MLX5_QP_STATE_RTR && qp->state <= MLX5_QP_STATE_SQER;
}

static inline u16 cx_qp_pkey(const struct cx_qp *qp)
{
	return be16_to_cpu(qp->obj.cx->port->link.pkeys[qp->pkey_index]);
}

/* adapter.c */
void cx_reset(struct cx_adapter *cx);
cx_command_fn cx_init_hca, cx_teardown_hca;

/* pci.c; only the last two need the fabric lock */
int cx_pci_claim_slot(struct cx_adapter *cx);
void cx_pci_release_slot(struct cx_adapter *cx);
int cx_pci_add(struct cx_adapter *cx);
void cx_pci_remove(struct cx_adapter *cx);
void cx_pci_offer_vectors(struct cx_adapter *cx);
bool cx_pci_interrupt(struct cx_adapter *cx, u32 vector);

/* poll.c; only the last needs the fabric lock */
int cx_poll_add(struct cx_adapter *cx);
void cx_poll_remove(struct cx_adapter *cx);
void cx_poll_by(ktime_t when);

/* commands.c */
u64 cx_read_clock(struct cx_adapter *cx);
void cx_commands_init(struct cx_adapter *cx);
void cx_commands_poll(struct cx_adapter *cx);
void cx_commands_disable(struct cx_adapter *cx);

/* objects.c */
void *cx_object_new(struct cx_adapter *cx, enum cx_kind kind, size_t size, void *out);
void cx_object_count(struct cx_object *obj, enum shca_stat gauge);
void *cx_object_find(struct cx_adapter *cx, enum cx_kind kind, u32 id);
void *cx_object_named(struct cx_adapter *cx, enum cx_kind kind, void *in);
void *cx_object_use(struct cx_object *user, enum cx_kind kind, u32 id);
int cx_object_finish(struct cx_object *obj, int status);
int cx_object_destroy(struct cx_adapter *cx, enum cx_kind kind, u32 id);
void cx_objects_report_leaks(struct cx_adapter *cx);
void cx_objects_free(struct cx_adapter *cx);

/* memory.c */
void *cx_host_memory(struct cx_adapter *cx, u64 bus, u32 len, const char *what);
__be32 *cx_doorbell_record(struct cx_adapter *cx, u64 bus);
int cx_buffer_init(struct cx_object *obj, void *in, const __be64 *list, u32 log_page, u32 bytes);
void cx_buffer_free(struct cx_object *obj);
void *cx_buffer_to_write(struct cx_object *obj, u32 offset, u32 len);
bool cx_copy_data(struct cx_adapter *cx, u32 pd, const struct mlx5_wqe_data_seg *seg, u32 offset,
		  void *buf, u32 len, enum dma_data_direction dir);
cx_command_fn cx_create_mkey;

/* caps.c */
cx_command_fn cx_query_hca_cap, cx_query_adapter, cx_query_issi;

/* vport.c */
cx_command_fn cx_access_reg, cx_mad_ifc, cx_query_vport, cx_modify_vport, cx_query_gid;
cx_command_fn cx_query_pkey, cx_query_nic_vport, cx_query_vport_counter, cx_query_q_counter;

/* eq.c */
struct cx_eq *cx_eq_for(struct cx_adapter *cx, u8 type);
void cx_eq_post(struct cx_eq *eq, u8 type, u8 subtype, const union ev_data *data);
void cx_async_event(struct cx_adapter *cx, u8 type, u8 subtype, const union ev_data *data);
void cx_queue_event(struct cx_object *queue, u8 type);
bool cx_eqs_interrupt(struct cx_adapter *cx);
cx_command_fn cx_create_eq;

/* cq.c */
void cx_cq_post(struct cx_cq *cq, struct mlx5_cqe64 *cqe, u8 opcode);
void cx_cq_post_error(struct cx_cq *cq, u8 opcode, u32 qpn, u16 counter, u8 syndrome);
void cx_cqs_notify(struct cx_adapter *cx);
cx_command_fn cx_create_cq, cx_modify_cq;

/* send_queue.c; a syndrome is what an error completion gives as its cause, or 0 */
void cx_sq_init(struct cx_send_queue *sq, struct cx_object *owner);
void cx_sq_reset(struct cx_send_queue *sq);
void cx_sq_release(struct cx_send_queue *sq);
void cx_sq_wake(struct cx_send_queue *sq);
void cx_sq_complete(struct cx_send_queue *sq, u8 syndrome);
void cx_sq_flush(struct cx_send_queue *sq);
void cx_sq_fail(struct cx_send_queue *sq, u8 syndrome);
void cx_sqs_run(struct cx_adapter *cx);

/* send_wqe.c */
struct mlx5_wqe_ctrl_seg *cx_wqe_at(const struct cx_send_queue *sq, u16 counter);
u16 cx_wqe_blocks(const struct mlx5_wqe_ctrl_seg *ctrl);
u8 cx_wqe_parse(const struct cx_send_queue *sq, struct cx_send *send);
u32 cx_wqe_length(const struct cx_send *send);
u8 cx_wqe_gather(const struct cx_send_queue *sq, struct cx_send *send);

/* recv_queue.c */
int cx_rq_init(struct cx_recv_queue *rq, struct cx_object *owner, void *in, void *wq);
bool cx_rq_empty(const struct cx_recv_queue *rq);
u16 cx_rq_take(struct cx_recv_queue *rq);
u8 cx_rq_scatter(struct cx_recv_queue *rq, u16 index, u32 skip, const void *data, u32 len);
cx_command_fn cx_create_rmp, cx_modify_rmp;

/* qp.c */
void cx_qp_fail(struct cx_qp *qp);
void cx_qps_flush(struct cx_adapter *cx);
cx_command_fn cx_create_qp, cx_modify_qp, cx_query_qp;

/* mcast.c */
void cx_attachments_free(struct cx_adapter *cx);
cx_command_fn cx_attach_mcast, cx_detach_mcast;

/* receive.c */
bool cx_recv_ready(const struct cx_qp *qp, const struct cx_recv_queue *rq);
void cx_complete_recv(struct cx_qp *qp, struct cx_cq *cq, const struct shca_packet *pkt, u16 index,
		      struct mlx5_cqe64 *cqe);

/* ud.c */
u8 cx_ud_send(struct cx_qp *qp, const struct cx_send *send);
void cx_ud_receive(struct cx_qp *qp, const struct shca_packet *pkt);
u8 cx_ud_deliver(struct cx_qp *qp, struct cx_recv_queue *rq, struct cx_cq *cq,
		 const struct shca_packet *pkt, struct mlx5_cqe64 *cqe);

/* rc.c */
void cx_rc_send(struct cx_qp *qp, const struct cx_send *send);
void cx_rc_receive(struct cx_qp *qp, const struct shca_packet *pkt);
enum shca_opcode cx_rc_deliver(struct cx_qp *qp, const struct shca_packet *pkt);
u16 cx_rc_take_held(struct cx_qp *qp);
void cx_rc_timeout(struct shca_timer *timer);

/* enhanced.c */
cx_command_fn cx_create_tis, cx_create_sq, cx_modify_sq, cx_query_sq, cx_create_rq, cx_modify_rq;

/* rss.c */
void cx_tir_receive(struct cx_qp *underlay, u32 tirn, const struct shca_packet *pkt,
		    const struct shca_layers *at);
cx_command_fn cx_create_rqt, cx_modify_rqt, cx_create_tir, cx_modify_tir;

/* steering.c */
void cx_steer(struct cx_qp *underlay, const struct shca_packet *pkt);
cx_command_fn cx_create_table, cx_modify_table, cx_destroy_table, cx_set_root;
cx_command_fn cx_create_group, cx_destroy_group, cx_set_entry, cx_delete_entry;

#endif
