/* SPDX-License-Identifier: GPL-2.0 */
/* An HCA and its ports. */
#ifndef SOFTHCA_H
#define SOFTHCA_H

#include <linux/hashtable.h>
#include <linux/platform_device.h>
#include <linux/xarray.h>

#include "compat/compat.h"
#include "connectx/connectx.h"
#include "engine.h"
#include "fabric.h"
#include "fault.h"
#include "options.h"
#include "stats.h"

#undef pr_fmt
#define pr_fmt(fmt) "softhca: " fmt

#define shca_refuse(err, fmt, ...) ({ pr_notice(fmt "\n", ##__VA_ARGS__); (err); })

#define SHCA_MAX_PORTS	2
#define SHCA_MAX_VECTORS 256
#define SHCA_LKEY	0x5afe00
#define SHCA_POISON	0xa5

struct shca_qp;

/* A port's transmitter. It is idle unless the HCA has a rate. */
struct shca_wire {
	struct list_head waiting;	/* QPs; the first has a packet on the link */
	ktime_t free_at;		/* when that packet began */
	struct shca_qp *served;		/* its packet has just left */
	bool busy;
	struct shca_timer timer;
	struct shca_job job;
};

/* What an HCA has sent, on its way. It is empty unless the HCA has a delay. */
struct shca_line {
	u32 delay_us;
	struct list_head used;		/* chunks of packets, the oldest first */
	struct list_head free;
	u32 nr_free;
	u32 nr_chunks;
	struct shca_timer timer;
	struct shca_job job;
};

struct shca_port {
	struct shca *hca;
	u8 num;
	u8 switch_port;
	bool dark;		/* no firmware runs, so the link stays down */
	struct shca_link link;
	struct shca_qp *mad_qps[2];
	struct shca_wire wire;
};

/*
 * The list in main.c owns it, from shca_create() to shca_destroy(). All that
 * changes in between is under the fabric lock, unless noted.
 *
 * The RDMA device of a ConnectX is mlx5_ib's. Its ibdev here is never registered,
 * and only holds the node's GUID and description.
 */
struct shca {
	struct ib_device ibdev;
	char name[IB_DEVICE_NAME_MAX];
	struct shca_options opt;
	struct shca_stats __percpu *stats;
	struct platform_device *pdev;
	struct device *dma_dev;		/* that consumers map memory for */
	struct cx_adapter *connectx;	/* NULL with the other profiles */
	struct device *pf;		/* between pdev and ibdev, if there are VFs */
	struct dentry *dir;
	struct list_head node;		/* under the control mutex */
	bool registered;
	bool leaving;
	struct shca_port ports[SHCA_MAX_PORTS];

	struct xarray qps;		/* changed outside the fabric lock */
	atomic_t nr_qps;
	u32 last_rc_receiver;
	struct xarray ahs;
	u32 next_ah;
	struct xarray mrs;		/* added to outside the fabric lock */
	u32 next_mr;
	struct list_head srqs;
	DECLARE_HASHTABLE(attachments, 6);
	u32 nr_groups;

	struct shca_line line;
	u32 rate_mbps;
	u32 irq_delay_us;		/* under no lock */
	bool exact_rnr;			/* under no lock */
	bool long_rnr;			/* under no lock */
	u32 max_datagram;		/* under no lock */
	u32 fatal;
	bool stall_rx;
	u32 hung;
	u32 swallow_irq;
	u32 swallow_send_irq;
	struct shca_verb_fault verb_fault;	/* under a lock of its own */
	struct list_head rules;
	struct list_head delayed;
	struct shca_firmware firmware;		/* under locks of its own */
	u64 vector_interrupts[SHCA_MAX_VECTORS];
	u64 vector_rx_bytes[SHCA_MAX_VECTORS];	/* of a ConnectX only */
};

static inline struct shca *to_shca(struct ib_device *ibdev)
{
	return container_of(ibdev, struct shca, ibdev);
}

static inline bool shca_is_rdmavt(const struct shca *hca)
{
	return hca->opt.profile == SHCA_RDMAVT;
}

static inline bool shca_is_connectx(const struct shca *hca)
{
	return hca->opt.profile == SHCA_CONNECTX;
}

static inline bool shca_died_as_mlx5(const struct shca *hca)
{
	return READ_ONCE(hca->fatal) == SHCA_FATAL_MLX5;
}

static inline bool shca_line_in_use(const struct shca_line *line)
{
	return unlikely(line->delay_us || !list_empty(&line->used));
}

static inline bool shca_verb_fails(struct shca *hca, enum shca_verb verb)
{
	return unlikely(READ_ONCE(hca->verb_fault.verb)) && shca_verb_strikes(hca, verb);
}

/* main.c */
int shca_control(char *line);

/* debugfs.c */
void shca_debugfs_init(void);
void shca_debugfs_exit(void);
bool shca_debugfs_has(const char *name);
void shca_debugfs_add(struct shca *hca);

/* device.c */
struct shca *shca_create(const char *name, const struct shca_options *opt, const u8 *switch_ports);
void shca_destroy(struct shca *hca);

/* port.c; the first six need the fabric lock */
void shca_port_reset(struct shca_port *port, __be64 guid);
void shca_port_answer_smp(struct shca_port *entry, struct ib_smp *smp);
void shca_port_send(struct shca_port *port, const struct shca_packet *pkt);
void shca_port_forward(struct shca_port *port, const struct shca_packet *pkt);
void shca_port_receive(struct shca_port *port, const struct shca_packet *pkt);
void shca_port_dispatch(struct shca_port *port, enum ib_event_type type);
int shca_query_port(struct ib_device *ibdev, shca_port_num num, struct ib_port_attr *attr);
int shca_modify_port(struct ib_device *ibdev, shca_port_num num, int mask,
		     struct ib_port_modify *change);
int shca_query_gid(struct ib_device *ibdev, shca_port_num num, int index, union ib_gid *gid);
int shca_query_pkey(struct ib_device *ibdev, shca_port_num num, u16 index, u16 *pkey);
int shca_process_mad(struct ib_device *ibdev, int mad_flags, shca_port_num num,
		     const struct ib_wc *wc, const struct ib_grh *grh, const struct ib_mad *in,
		     struct ib_mad *out, size_t *out_size, u16 *out_pkey_index);

/* wire.c; all but the first three need the fabric lock */
u64 shca_wire_ns(const struct shca *hca, u32 bytes, u32 packets);
void shca_wire_init(struct shca_wire *wire);
void shca_wire_set_rate(struct shca *hca, u32 mbps);
void shca_wire_stop(struct shca_wire *wire);
bool shca_wire_admits(struct shca_qp *qp, u32 bytes);
void shca_wire_leave(struct shca_qp *qp);

/* line.c; all but the first three need the fabric lock */
void shca_line_init(struct shca_line *line);
void shca_line_release(struct shca_line *line);
int shca_line_set_delay(struct shca_line *line, u32 us);
bool shca_line_congested(const struct shca_line *line);
void *shca_line_buffer(struct shca_line *line, u32 len);
void shca_line_send(struct shca_port *port, const struct shca_packet *pkt);
ktime_t shca_line_due(struct shca_line *line);
void shca_line_deliver(struct shca_line *line, ktime_t now);

/* port_tables.c */
int shca_write_alias(struct shca_port *port, char *line);
void shca_show_guid(struct shca_port *port, struct seq_file *seq);
int shca_write_guid(struct shca_port *port, char *line);
int shca_write_pkeys(struct shca_port *port, char *line);

/* sriov.c */
int shca_sriov_init(void);
void shca_sriov_exit(void);
int shca_sriov_enable(struct shca *hca);
void shca_sriov_disable(struct shca *hca);

/* dma.c */
int shca_dma_init(struct shca *hca);
void shca_dma_use_device(struct shca *hca, struct device *dev);
void shca_dma_exit(struct shca *hca);
void *shca_dma_coherent(struct shca *hca, u64 addr, u32 len);
void shca_copy(void *to, const void *from, size_t len);
bool shca_dma_copy(struct shca *hca, u64 addr, void *buf, u32 len, enum dma_data_direction dir);

/* iommu.c */
struct shca_domain {
	struct shca *hca;	/* NULL once it is removed; mappings may outlive it */
	struct device *home;	/* the platform device, whose data this is */
	struct device_dma_parameters parms;	/* RHEL 8's platform devices have none */
	bool bounce;
	int mappings;
	atomic_t coherent;	/* how many of them dma_alloc_coherent() made */
};

void shca_iommu_attach(struct device *dev);
void shca_iommu_detach(struct device *dev);
bool shca_iommu_copy(struct device *dev, u64 addr, void *buf, u32 len, enum dma_data_direction dir);
void *shca_iommu_coherent(struct device *dev, u64 addr, u32 len);
int shca_iommu_mappings(struct device *dev);
void shca_iommu_exit(void);

#endif
