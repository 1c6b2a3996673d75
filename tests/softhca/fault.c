// SPDX-License-Identifier: GPL-2.0
/* Faults of the device itself: failing verbs, forged arrivals and a fatal error. */
#include "queues.h"

#define FORGED_QPN 0xfffff0

static const char *const verb_names[] = {
	[SHCA_VERB_NONE] = "none",
	[SHCA_VERB_ANY] = "any",
	[SHCA_VERB_ALLOC_PD] = "alloc_pd",
	[SHCA_VERB_CREATE_AH] = "create_ah",
	[SHCA_VERB_CREATE_CQ] = "create_cq",
	[SHCA_VERB_MODIFY_CQ] = "modify_cq",
	[SHCA_VERB_CREATE_SRQ] = "create_srq",
	[SHCA_VERB_MODIFY_SRQ] = "modify_srq",
	[SHCA_VERB_CREATE_QP] = "create_qp",
	[SHCA_VERB_MODIFY_QP] = "modify_qp",
	[SHCA_VERB_QUERY_QP] = "query_qp",
	[SHCA_VERB_ATTACH_MCAST] = "attach_mcast",
	[SHCA_VERB_QUERY_PORT] = "query_port",
	[SHCA_VERB_POST_SEND] = "post_send",
	[SHCA_VERB_POST_RECV] = "post_recv",
	[SHCA_VERB_POST_SRQ_RECV] = "post_srq_recv",
	[SHCA_VERB_DMA_MAP] = "dma_map",
	NULL
};

static const struct shca_key verb_keys[] = {
	SHCA_KEY(shca_verb_fault, nth, .min = 1, .max = U32_MAX),
	SHCA_KEY(shca_verb_fault, count, .max = U32_MAX),
	{}
};

struct injection {
	u32 qpn;
	u32 length;
	struct shca_bytes data;
};

static const char *const transport_names[] = { [SHCA_OP_UD] = "ud", [SHCA_OP_RC] = "rc", NULL };

static const struct shca_key injection_keys[] = {
	SHCA_KEY(injection, qpn, .min = 2, .max = SHCA_24_BITS),
	SHCA_KEY(injection, length, .max = SHCA_MAX_MESSAGE),
	SHCA_KEY(injection, data, .hex = true),
	{}
};

/* Covers every HCA's verb_fault, and nests inside all other locks. */
static DEFINE_SPINLOCK(verb_fault_lock);

bool shca_verb_strikes(struct shca *hca, enum shca_verb verb)
{
	struct shca_verb_fault *fault = &hca->verb_fault;
	bool strikes = false;
	unsigned long flags;

	spin_lock_irqsave(&verb_fault_lock, flags);
	if (fault->verb == verb || (fault->verb == SHCA_VERB_ANY && verb < SHCA_VERB_QUERY_PORT))
		strikes = ++fault->calls >= fault->nth &&
			  (!fault->count || fault->failed < fault->count);
	fault->failed += strikes;
	spin_unlock_irqrestore(&verb_fault_lock, flags);

	if (strikes)
		shca_inc(hca, SHCA_VERB_FAULTS);
	return strikes;
}

/* mlx5_ib does these without asking the firmware. */
static bool is_software(enum shca_verb verb)
{
	return verb == SHCA_VERB_CREATE_AH || verb == SHCA_VERB_POST_SEND ||
	       verb == SHCA_VERB_POST_RECV || verb == SHCA_VERB_POST_SRQ_RECV;
}

int shca_fault_fail_verb(struct shca *hca, char *line)
{
	int verb = shca_parse_word("verb", verb_names, shca_next_word(&line));
	struct shca_verb_fault fault = { .verb = verb, .nth = 1, .count = 1 };
	int err = verb < 0 ? verb : shca_parse_keys(verb_keys, &fault, line);

	if (err)
		return err;
	if (verb == SHCA_VERB_DMA_MAP && hca->opt.dma < SHCA_DMA_IOMMU)
		return shca_refuse(-EINVAL, "dma_map needs dma=iommu or dma=bounce");
	if (hca->connectx && is_software(verb))
		return shca_refuse(-EINVAL, "a ConnectX cannot fail %s", verb_names[verb]);

	spin_lock_irq(&verb_fault_lock);
	hca->verb_fault = fault;
	spin_unlock_irq(&verb_fault_lock);
	return 0;
}

static struct shca_qp *injection_target(struct shca *hca, enum ib_qp_type type, u32 wanted)
{
	struct shca_qp *qp;
	unsigned long qpn;

	xa_for_each(&hca->qps, qpn, qp)
		if ((!wanted || qpn == wanted) && qp->ibqp.qp_type == type && shca_qp_receives(qp))
			return qp;
	return NULL;
}

/* Addresses a datagram so that a QP with these keys takes it. */
void shca_forge_datagram(struct shca_packet *pkt, const struct shca_port *port, u16 pkey_index,
			 u32 qkey)
{
	pkt->dlid = port->link.lid;
	pkt->slid = port->link.sm_lid;
	pkt->src_qpn = FORGED_QPN;
	pkt->qkey = qkey;
	pkt->pkey = be16_to_cpu(port->link.pkeys[pkey_index]) | BIT(15);
}

static int inject(struct shca *hca, struct shca_packet *pkt, u32 qpn)
{
	struct shca_qp *qp;

	qp = injection_target(hca, pkt->opcode == SHCA_OP_RC ? IB_QPT_RC : IB_QPT_UD, qpn);
	if (!qp)
		return -ENOENT;
	if (pkt->opcode == SHCA_OP_RC) {
		pkt->dlid = qp->port->link.lid;
		pkt->slid = rdma_ah_get_dlid(&qp->attr.ah_attr);
		return shca_rc_deliver(qp, pkt) == SHCA_OP_NAK_RNR ? -ENOBUFS : 0;
	}
	shca_forge_datagram(pkt, qp->port, qp->attr.pkey_index, qp->attr.qkey);
	shca_ud_receive(qp, pkt);
	return 0;
}

static int forge_arrival(struct shca *hca, struct shca_packet *pkt, u32 qpn)
{
	int err;

	if (!qpn && pkt->opcode == SHCA_OP_RC)
		qpn = hca->last_rc_receiver;
	err = hca->connectx ? cx_inject(hca, pkt, qpn) : inject(hca, pkt, qpn);
	if (err == -ENOENT)
		return shca_refuse(err, "%s has no such QP to inject into", hca->name);
	return err ? shca_refuse(err, "QP %u has no receive posted", qpn) : 0;
}

/* Counts a completion event outside the MAD layer. Returns false if a fault swallows it. */
bool shca_interrupt_passes(struct shca *hca, u32 vector, bool for_send)
{
	if (hca->swallow_send_irq && for_send) {
		hca->swallow_send_irq--;
	} else if (hca->swallow_irq) {
		hca->swallow_irq--;
	} else {
		shca_inc(hca, SHCA_INTERRUPTS);
		hca->vector_interrupts[vector]++;
		return true;
	}
	shca_inc(hca, SHCA_INTERRUPTS_SWALLOWED);
	return false;
}

int shca_fault_inject(struct shca *hca, char *line)
{
	int opcode = shca_parse_word("transport", transport_names, shca_next_word(&line));
	struct shca_packet pkt = { .opcode = opcode };
	struct injection what = {};
	unsigned long flags;
	void *payload;
	int err;

	err = opcode < 0 ? opcode : shca_parse_keys(injection_keys, &what, line);
	if (err)
		return err;

	pkt.len = max(what.length, what.data.len);
	payload = kvzalloc(pkt.len, GFP_KERNEL);
	if (!payload)
		return -ENOMEM;
	memcpy(payload, what.data.data, what.data.len);
	pkt.data = payload;

	flags = shca_lock();
	err = forge_arrival(hca, &pkt, what.qpn);
	shca_unlock(flags);
	kvfree(payload);
	return err;
}

static void for_all_qps(struct shca *hca, void (*act)(struct shca_qp *qp))
{
	struct shca_port *port;
	struct shca_qp *qp;
	unsigned long qpn;

	xa_for_each(&hca->qps, qpn, qp)
		act(qp);
	for (port = hca->ports; port < hca->ports + hca->opt.ports; port++)
		for (qpn = 0; qpn < ARRAY_SIZE(port->mad_qps); qpn++)
			if (port->mad_qps[qpn])
				act(port->mad_qps[qpn]);
}

static void flush_now(struct shca_qp *qp)
{
	shca_qp_run(&qp->job);
}

static void abort_cqs(struct shca_qp *qp)
{
	shca_cq_abort(to_shca_cq(qp->ibqp.send_cq));
	shca_cq_abort(to_shca_cq(qp->ibqp.recv_cq));
}

void shca_fault_fatal(struct shca *hca, u32 kind)
{
	unsigned long flags = shca_lock();
	int i;

	if (hca->fatal)
		goto unlock;
	WRITE_ONCE(hca->fatal, kind);
	if (hca->connectx) {
		cx_crash(hca);
		goto unlock;
	}

	for_all_qps(hca, shca_qp_fail);
	if (kind == SHCA_FATAL_MLX5) {
		for_all_qps(hca, flush_now);
		for_all_qps(hca, abort_cqs);
	}
	for (i = 0; i < hca->opt.ports; i++)
		shca_switch_retrain(hca->ports[i].switch_port);
	shca_port_dispatch(&hca->ports[0], IB_EVENT_DEVICE_FATAL);
unlock:
	shca_unlock(flags);
}
