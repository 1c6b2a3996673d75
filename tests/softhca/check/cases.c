// SPDX-License-Identifier: GPL-2.0
/* Each case checks what the consumer sees; its caller checks what the HCA reported. */
#include "rig.h"

#define GRH_BYTES	sizeof(struct ib_grh)
#define MLID		0xc3f0
#define MANY_RECEIVES	16

static void sent(struct rig *rig, enum ib_wc_status status)
{
	CHECK(rig, !rig_send(rig));
	CHECK(rig, rig_wait(rig->send_cq).status == status);
}

/* rdmavt refuses the post, where Mellanox completes it in error. */
static void refused(struct rig *rig, enum ib_wc_status status)
{
	if (rig->rdmavt)
		CHECK(rig, rig_send(rig) == -EINVAL);
	else
		sent(rig, status);
}

static struct ib_wc transfer(struct rig *rig)
{
	struct ib_wc wc;

	CHECK(rig, !rig_post_recv(rig, 1, RIG_BYTES));
	sent(rig, IB_WC_SUCCESS);
	wc = rig_wait(rig->recv_cq);
	CHECK(rig, wc.status == IB_WC_SUCCESS);
	return wc;
}

static bool arrived(struct rig *rig, size_t offset, u8 value)
{
	ib_dma_sync_single_for_cpu(rig->dev, rig->in_dma, RIG_BYTES, DMA_FROM_DEVICE);
	return !memchr_inv(rig->in + offset, value, rig->sge.length);
}

/* Behaviour that the contract allows */

static void rc_message(struct rig *rig)
{
	int i;

	rig->sge.length = RIG_BYTES;
	for (i = 0; i < 3; i++)
		CHECK(rig, transfer(rig).byte_len == RIG_BYTES);
	CHECK(rig, arrived(rig, 0, RIG_FILL));
	CHECK(rig, rig_stays_empty(rig->recv_cq));
}

static void ud_message(struct rig *rig)
{
	struct ib_wc wc = transfer(rig);

	CHECK(rig, wc.byte_len == GRH_BYTES + rig->sge.length && !(wc.wc_flags & IB_WC_GRH));
	CHECK(rig, wc.src_qp == rig->sender->qp_num && wc.slid == rig->lid);
	CHECK(rig, arrived(rig, GRH_BYTES, RIG_FILL));
	CHECK(rig, !memchr(rig->in, 0, GRH_BYTES) && wc.port_num != 1 && wc.pkey_index);
}

static void limits(struct rig *rig)
{
	struct rig_setup flagged = { .datagram = true, .create_flags = IB_QP_CREATE_NETIF_QP };
	struct ib_cq_init_attr far_vector = { .cqe = 5, .comp_vector = 1000 };
	struct ib_cq *cq = ib_create_cq(rig->dev, NULL, NULL, NULL, &far_vector);

	CHECK(rig, rig->cap.max_send_wr == (rig->rdmavt ? RIG_DEPTH : 8));
	CHECK(rig, !rig->cap.max_inline_data == rig->rdmavt);
	CHECK(rig, rig->pd->local_dma_lkey);
	CHECK(rig, rdma_set_cq_moderation(rig->recv_cq, 1, 1) == (rig->rdmavt ? -EOPNOTSUPP : 0));
	CHECK(rig, PTR_ERR(rig_create_qp(rig, &flagged)) == -EOPNOTSUPP);
	CHECK(rig, IS_ERR(cq) != rig->rdmavt);
	if (!IS_ERR(cq)) {
		CHECK(rig, cq->cqe == 5);
		ib_destroy_cq(cq);
	}
}

static bool grants_sges(struct rig *rig, bool datagram, u32 sges)
{
	struct rig_setup setup = { .datagram = datagram, .send_sges = sges };
	struct ib_qp *qp = rig_create_qp(rig, &setup);

	return !IS_ERR(qp) && !ib_destroy_qp(qp);
}

static void descriptor_size(struct rig *rig)
{
	CHECK(rig, grants_sges(rig, true, 26) && grants_sges(rig, true, 27) == rig->rdmavt);
	CHECK(rig, grants_sges(rig, false, 21) && grants_sges(rig, false, 22) == rig->rdmavt);
}

static bool attaches(struct ib_qp *qp, union ib_gid *group, u16 mlid)
{
	return !ib_attach_mcast(qp, group, mlid) && !ib_detach_mcast(qp, group, mlid);
}

static void attach_refusals(struct rig *rig)
{
	union ib_gid group = { .raw = { 0xff, 0x12, [15] = 1 } };

	CHECK(rig, !ib_attach_mcast(rig->receiver, &group, MLID));
	CHECK(rig, attaches(rig->sender, &group, MLID));
	CHECK(rig, attaches(rig->sender, &group, MLID + 1) != rig->rdmavt);
	CHECK(rig, !rig_move(rig->sender, IB_QPS_RESET));
	CHECK(rig, attaches(rig->sender, &group, MLID) != rig->rdmavt);
	CHECK(rig, !ib_detach_mcast(rig->receiver, &group, MLID));
}

static void reuse_with(struct rig *rig, int receives)
{
	struct rig_setup setup = { .datagram = true, .stay_in_init = true };
	int i;

	for (i = 0; i < MANY_RECEIVES; i++)
		CHECK(rig, !rig_post_recv(rig, i, RIG_BYTES));
	CHECK(rig, !rig_move(rig->receiver, IB_QPS_ERR));
	for (i = 0; i < MANY_RECEIVES; i++)
		CHECK(rig, rig_wait(rig->recv_cq).status == IB_WC_WR_FLUSH_ERR);

	CHECK(rig, !rig_move(rig->receiver, IB_QPS_RESET));
	CHECK(rig, !rig_start_qp(rig, &setup, rig->receiver, 0));
	for (i = 0; i < receives; i++)
		CHECK(rig, !rig_post_recv(rig, i, RIG_BYTES));
	CHECK(rig, !rig_move(rig->receiver, IB_QPS_RTR));
}

static void reuse_refilled(struct rig *rig)
{
	reuse_with(rig, MANY_RECEIVES);
}

static void qpn_reuse(struct rig *rig)
{
	u32 qpn = rig->sender->qp_num;
	struct rig_setup setup = {};

	ib_destroy_qp(rig->sender);
	rig->sender = rig_create_qp(rig, &setup);
	CHECK(rig, !IS_ERR(rig->sender) && rig->sender->qp_num == qpn);
}

static void slots_follow_polling(struct rig *rig)
{
	int i;

	for (i = 0; i < rig->cap.max_send_wr; i++)
		CHECK(rig, !rig_send(rig));
	rig_settle();
	CHECK(rig, rig_send(rig) == (rig->rdmavt ? 0 : -ENOMEM));
	for (i += rig->rdmavt; i; i--)
		CHECK(rig, rig_wait(rig->send_cq).status == IB_WC_SUCCESS);
	sent(rig, IB_WC_SUCCESS);
}

static void flush_unsignalled(struct rig *rig)
{
	struct ib_wc wc;

	rig->wr.wr.send_flags = 0;
	rig->wr.wr.wr_id = 7;
	CHECK(rig, !rig_move(rig->sender, IB_QPS_ERR) && !rig_send(rig));
	wc = rig_wait(rig->send_cq);
	CHECK(rig, wc.status == IB_WC_WR_FLUSH_ERR && wc.wr_id == 7 && wc.qp == rig->sender);
	CHECK(rig, wc.opcode != IB_WC_SEND && wc.byte_len > RIG_BYTES);
}

static void flush_before_rts(struct rig *rig)
{
	CHECK(rig, !rig_post_recv(rig, 1, RIG_BYTES) && !rig_move(rig->receiver, IB_QPS_ERR));
	if (rig->rdmavt)
		CHECK(rig, rig_wait(rig->recv_cq).status == IB_WC_WR_FLUSH_ERR);
	else
		CHECK(rig, rig_stays_empty(rig->recv_cq));
}

static void last_wqe(struct rig *rig)
{
	CHECK(rig, !rig_post_recv(rig, 1, RIG_BYTES) && !rig_move(rig->receiver, IB_QPS_ERR));
	if (rig->rdmavt)
		CHECK(rig, test_bit(IB_EVENT_QP_LAST_WQE_REACHED, &rig->events));
	CHECK(rig, rig_wait_event(rig, IB_EVENT_QP_LAST_WQE_REACHED));
	CHECK(rig, rig_stays_empty(rig->recv_cq));
}

static void no_last_wqe(struct rig *rig)
{
	CHECK(rig, !rig_move(rig->receiver, IB_QPS_ERR));
	rig_settle();
	CHECK(rig, !rig->events);
}

static void srq_order_and_limit(struct rig *rig)
{
	struct ib_srq_attr limit = { .srq_limit = 2 };

	CHECK(rig, !rig_post_recv(rig, 1, RIG_BYTES) && !rig_post_recv(rig, 2, RIG_BYTES));
	CHECK(rig, !ib_modify_srq(rig->srq, &limit, IB_SRQ_LIMIT));
	sent(rig, IB_WC_SUCCESS);
	sent(rig, IB_WC_SUCCESS);
	CHECK(rig, rig_wait(rig->recv_cq).wr_id == 2);
	CHECK(rig, rig_wait(rig->recv_cq).wr_id == 1);
	CHECK(rig, rig_wait_event(rig, IB_EVENT_SRQ_LIMIT_REACHED));
}

static int arm(struct rig *rig)
{
	return ib_req_notify_cq(rig->recv_cq, IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS);
}

static void interrupt(struct rig *rig)
{
	CHECK(rig, !arm(rig));
	transfer(rig);
	CHECK(rig, rig_wait_interrupt(rig) && rig->from_hardirq != rig->rdmavt);
	transfer(rig);
	rig_settle();
	CHECK(rig, rig->interrupts == 1);
}

static void arm_when_not_empty(struct rig *rig)
{
	CHECK(rig, !rig_post_recv(rig, 1, RIG_BYTES));
	sent(rig, IB_WC_SUCCESS);
	CHECK(rig, arm(rig) == rig->rdmavt);
	rig_settle();
	CHECK(rig, rig->interrupts == !rig->rdmavt);
	rig_wait(rig->recv_cq);
}

static void spurious_interrupt(struct rig *rig)
{
	CHECK(rig, !arm(rig) && rig_wait_interrupt(rig) && rig_stays_empty(rig->recv_cq));
}

static void lost_interrupt(struct rig *rig)
{
	CHECK(rig, !arm(rig));
	transfer(rig);
	rig_settle();
	CHECK(rig, !rig->interrupts);
}

static void moderation(struct rig *rig)
{
	CHECK(rig, !rdma_set_cq_moderation(rig->recv_cq, 100, 1000) && !arm(rig));
	CHECK(rig, !rig_post_recv(rig, 1, RIG_BYTES) && !rig_send(rig));
	CHECK(rig, rig_wait_interrupt(rig));
	rig_wait(rig->send_cq);
	rig_wait(rig->recv_cq);
}

static void late_read(struct rig *rig)
{
	struct ib_ud_wr first = rig->wr;

	first.wr.next = &rig->wr.wr;
	first.wr.send_flags = 0;
	CHECK(rig, !rig_post_recv(rig, 1, RIG_BYTES) && !rig_post_recv(rig, 2, RIG_BYTES));

	local_irq_disable();
	CHECK(rig, !ib_post_send(rig->sender, &first.wr, NULL));
	memset(rig->out, 1, RIG_BYTES);
	ib_dma_sync_single_for_device(rig->dev, rig->out_dma, RIG_BYTES, DMA_TO_DEVICE);
	local_irq_enable();

	rig_wait(rig->send_cq);
	rig_wait(rig->recv_cq);
	rig_wait(rig->recv_cq);
	CHECK(rig, arrived(rig, 0, 1));
}

static void missing_syncs(struct rig *rig)
{
	memset(rig->out, 1, RIG_BYTES);
	transfer(rig);
	CHECK(rig, !rig->in[0]);
	CHECK(rig, arrived(rig, 0, RIG_FILL));
}

static void rnr_exhausted(struct rig *rig)
{
	sent(rig, IB_WC_RNR_RETRY_EXC_ERR);
	CHECK(rig, rig_state(rig->sender) == IB_QPS_ERR);
}

static void rnr_forever(struct rig *rig)
{
	CHECK(rig, !rig_send(rig) && rig_stays_empty(rig->send_cq));
	CHECK(rig, !rig_post_recv(rig, 1, RIG_BYTES));
	CHECK(rig, !rig_wait(rig->send_cq).status && !rig_wait(rig->recv_cq).status);
}

static void retries_exhausted(struct rig *rig)
{
	CHECK(rig, !rig_move(rig->receiver, IB_QPS_ERR));
	sent(rig, IB_WC_RETRY_EXC_ERR);
}

static void rc_oversize(struct rig *rig)
{
	CHECK(rig, !rig_post_recv(rig, 1, rig->sge.length - 1));
	sent(rig, IB_WC_REM_INV_REQ_ERR);
	CHECK(rig, rig_wait(rig->recv_cq).status == IB_WC_LOC_LEN_ERR);
	CHECK(rig, rig_state(rig->sender) == IB_QPS_ERR && rig_state(rig->receiver) == IB_QPS_ERR);
}

static void ud_oversize(struct rig *rig)
{
	CHECK(rig, !rig_post_recv(rig, 1, rig->sge.length));
	sent(rig, IB_WC_SUCCESS);
	if (rig->rdmavt)
		CHECK(rig, rig_stays_empty(rig->recv_cq));
	else
		CHECK(rig, rig_wait(rig->recv_cq).status == IB_WC_LOC_LEN_ERR);
}

static void undelivered(struct rig *rig)
{
	CHECK(rig, !rig_post_recv(rig, 1, RIG_BYTES));
	sent(rig, IB_WC_SUCCESS);
	CHECK(rig, rig_stays_empty(rig->recv_cq));
}

static void wrong_qkey(struct rig *rig)
{
	rig->wr.remote_qkey++;
	undelivered(rig);
}

static void wrong_pkey(struct rig *rig)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_INIT, .pkey_index = 5 };
	struct ib_qp *qps[] = { rig->sender, rig->receiver };
	int i;

	CHECK(rig, !ib_modify_qp(rig->sender, &attr, IB_QP_STATE | IB_QP_PKEY_INDEX));
	attr.qp_state = IB_QPS_RTS;
	for (i = 0; i < ARRAY_SIZE(qps); i++)
		CHECK(rig, !rig_move(qps[i], IB_QPS_RTR) &&
		      !ib_modify_qp(qps[i], &attr, IB_QP_STATE | IB_QP_SQ_PSN));
	undelivered(rig);
}

/* Returns whether a QP that is attached to a group gets what it sends there. */
static bool loops_back(struct rig *rig)
{
	struct rdma_ah_attr address = { .type = RDMA_AH_ATTR_TYPE_IB, .port_num = 1 };
	union ib_gid group = { .raw = { 0xff, 0x12, [15] = 1 } };
	struct ib_wc wc = {};
	bool looped;

	rdma_ah_set_dlid(&address, MLID);
	rdma_ah_set_grh(&address, &group, 0, 0, 0, 0);
	rig->wr.remote_qpn = IB_MULTICAST_QPN;
	rig->wr.ah = rdma_create_ah(rig->pd, &address, 0);
	if (!CHECK(rig, !IS_ERR(rig->wr.ah)))
		return false;
	undelivered(rig);

	swap(rig->sender, rig->receiver);
	CHECK(rig, !ib_attach_mcast(rig->sender, &group, MLID));
	sent(rig, IB_WC_SUCCESS);
	looped = ib_poll_cq(rig->recv_cq, 1, &wc);
	CHECK(rig, !looped || wc.wc_flags & IB_WC_GRH);
	CHECK(rig, !ib_detach_mcast(rig->sender, &group, MLID));
	rdma_destroy_ah(rig->wr.ah, 0);
	return looped;
}

static void multicast(struct rig *rig)
{
	CHECK(rig, loops_back(rig));
}

static void multicast_blocked(struct rig *rig)
{
	CHECK(rig, !loops_back(rig));
}

/* Returns whether the HCA filled in the checksums of a UDP packet. */
static bool checksums(struct rig *rig, size_t offset)
{
	static const u8 udp[] = { 0x08, 0, 0, 0, 0x45, 0, 0, 96, 0, 0, 0, 0, 64, 17, 0, 0 };

	memcpy(rig->out, udp, sizeof(udp));
	ib_dma_sync_single_for_device(rig->dev, rig->out_dma, RIG_BYTES, DMA_TO_DEVICE);
	rig->wr.wr.send_flags |= IB_SEND_IP_CSUM;
	if (transfer(rig).wc_flags & IB_WC_IP_CSUM_OK)
		return true;
	ib_dma_sync_single_for_cpu(rig->dev, rig->in_dma, RIG_BYTES, DMA_FROM_DEVICE);
	CHECK(rig, !memcmp(rig->in + offset, rig->out, rig->sge.length));
	return false;
}

static void csum_honoured(struct rig *rig)
{
	CHECK(rig, checksums(rig, GRH_BYTES));
}

static void csum_ignored(struct rig *rig)
{
	CHECK(rig, !checksums(rig, rig->sender->qp_type == IB_QPT_UD ? GRH_BYTES : 0));
}

/* Breaches */

static void zero_length_sge(struct rig *rig)
{
	rig->sge.length = 0;
	refused(rig, IB_WC_LOC_LEN_ERR);
}

static void wrong_lkey(struct rig *rig)
{
	rig->sge.lkey = 0;
	refused(rig, IB_WC_LOC_PROT_ERR);
}

static void chain_fails_midway(struct rig *rig)
{
	struct ib_sge sges[RIG_SGES + 1] = { rig->sge, rig->sge, rig->sge };
	struct ib_ud_wr second = rig->wr;

	second.wr.sg_list = sges;
	second.wr.num_sge = ARRAY_SIZE(sges);
	rig->wr.wr.next = &second.wr;
	CHECK(rig, rig_send(rig) == -EINVAL && rig->bad_wr == &second.wr);
	CHECK(rig, rig_wait(rig->send_cq).status == IB_WC_SUCCESS);
	rig->wr.wr.next = NULL;
}

static void send_before_rts(struct rig *rig)
{
	refused(rig, IB_WC_LOC_QP_OP_ERR);
	CHECK(rig, !rig->bad_wr);
}

static void receive_in_reset(struct rig *rig)
{
	CHECK(rig, !rig_move(rig->receiver, IB_QPS_RESET));
	CHECK(rig, rig_post_recv(rig, 1, RIG_BYTES) == -EINVAL);
}

static void reuse_underfilled(struct rig *rig)
{
	reuse_with(rig, MANY_RECEIVES - 1);
}

static void reset_to_error(struct rig *rig)
{
	CHECK(rig, !rig_move(rig->sender, IB_QPS_RESET));
	CHECK(rig, rig_move(rig->sender, IB_QPS_ERR) == -EINVAL);
}

static void cq_overflow(struct rig *rig)
{
	CHECK(rig, !rig_send(rig) && !rig_send(rig));
	CHECK(rig, rig_wait_event(rig, IB_EVENT_CQ_ERR) && rig_state(rig->receiver) == IB_QPS_ERR);
	rig_wait(rig->send_cq);
	CHECK(rig, !rig_send(rig) && rig_stays_empty(rig->send_cq));
}

static void destroy_unpolled(struct rig *rig)
{
	CHECK(rig, !rig_post_recv(rig, 1, RIG_BYTES));
	sent(rig, IB_WC_SUCCESS);
	ib_destroy_qp(rig->receiver);
	rig->receiver = NULL;
	CHECK(rig, rig_stays_empty(rig->recv_cq) != rig->rdmavt);
}

static void never_signal(struct rig *rig)
{
	int i;

	rig->wr.wr.send_flags = 0;
	for (i = 0; i < rig->cap.max_send_wr; i++)
		CHECK(rig, !rig_send(rig));
	rig_settle();
	CHECK(rig, rig_send(rig) == -ENOMEM);
}

static void ah_destroyed_early(struct rig *rig)
{
	rig->sge.length = 1000;
	local_irq_disable();
	CHECK(rig, !rig_send(rig));
	rdma_destroy_ah(rig->ah, 0);
	local_irq_enable();
	rig->ah = NULL;
	CHECK(rig, rig_wait(rig->send_cq).status == IB_WC_LOC_QP_OP_ERR);
}

static void ud_over_mtu(struct rig *rig)
{
	rig->sge.length = RIG_BYTES;
	refused(rig, IB_WC_LOC_LEN_ERR);
	rig->sge.length = 100;
	if (!rig->rdmavt) {
		CHECK(rig, rig_state(rig->sender) == IB_QPS_SQE);
		sent(rig, IB_WC_WR_FLUSH_ERR);
		CHECK(rig, !rig_move(rig->sender, IB_QPS_RTS));
	}
	transfer(rig);
}

static void too_much_inline(struct rig *rig)
{
	rig->wr.wr.send_flags |= IB_SEND_INLINE;
	rig->sge.addr = (uintptr_t)rig->out;
	rig->sge.length = rig->cap.max_inline_data;
	transfer(rig);
	CHECK(rig, arrived(rig, 0, RIG_FILL));
	rig->sge.length++;
	CHECK(rig, rig_send(rig) == -ENOMEM);
}

static void send_after_unmap(struct rig *rig)
{
	ib_dma_unmap_single(rig->dev, rig->out_dma, RIG_BYTES, DMA_TO_DEVICE);
	rig->out_dma = 0;
	sent(rig, IB_WC_LOC_PROT_ERR);
}

static void wrong_direction(struct rig *rig)
{
	rig->sge.addr = rig->in_dma;
	sent(rig, IB_WC_LOC_PROT_ERR);
}

static void wrong_unmap(struct rig *rig)
{
	ib_dma_unmap_single(rig->dev, rig->out_dma, RIG_BYTES / 2, DMA_TO_DEVICE);
	rig->out_dma = 0;
}

const struct rig_case rig_cases[] = {
	CASE(rc_message),
	{ .name = "srq_message", .run = rc_message, .setup.srq = true },
	CASE(ud_message, .datagram = true),
	CASE(limits),
	CASE(descriptor_size),
	CASE(attach_refusals, .datagram = true),
	CASE(reuse_refilled, .datagram = true, .receives = MANY_RECEIVES),
	CASE(qpn_reuse),
	CASE(slots_follow_polling, .datagram = true),
	CASE(flush_unsignalled),
	CASE(flush_before_rts, .stay_in_init = true),
	CASE(last_wqe, .srq = true),
	CASE(no_last_wqe, .srq = true),
	CASE(srq_order_and_limit, .srq = true),
	CASE(interrupt),
	CASE(arm_when_not_empty),
	CASE(spurious_interrupt),
	CASE(lost_interrupt),
	CASE(moderation),
	CASE(late_read),
	CASE(missing_syncs),
	CASE(rnr_exhausted, .rnr_retry = 3),
	CASE(rnr_forever, .rnr_retry = 7),
	CASE(retries_exhausted),
	CASE(rc_oversize),
	CASE(ud_oversize, .datagram = true),
	CASE(undelivered, .datagram = true),
	CASE(wrong_qkey, .datagram = true),
	CASE(wrong_pkey, .datagram = true, .stay_in_init = true),
	CASE(multicast, .datagram = true),
	CASE(multicast_blocked, .datagram = true,
	     .create_flags = IB_QP_CREATE_BLOCK_MULTICAST_LOOPBACK),
	CASE(csum_honoured, .datagram = true, .create_flags = IB_QP_CREATE_IPOIB_UD_LSO),
	CASE(csum_ignored, .datagram = true),
	{ .name = "csum_ignored_on_rc", .run = csum_ignored },

	CASE(zero_length_sge),
	CASE(wrong_lkey),
	CASE(chain_fails_midway, .datagram = true),
	CASE(send_before_rts, .stay_in_init = true),
	CASE(receive_in_reset),
	CASE(reuse_underfilled, .datagram = true, .receives = MANY_RECEIVES),
	CASE(reset_to_error),
	CASE(cq_overflow, .datagram = true, .cq_entries = 1),
	CASE(destroy_unpolled, .srq = true),
	CASE(never_signal, .datagram = true),
	CASE(ah_destroyed_early, .datagram = true),
	CASE(ud_over_mtu, .datagram = true),
	CASE(too_much_inline),
	CASE(send_after_unmap),
	CASE(wrong_direction),
	CASE(wrong_unmap),
	{}
};
