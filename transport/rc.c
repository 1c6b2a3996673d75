// SPDX-License-Identifier: GPL-2.0
/* Builds the RC queue pair of a connection. Packets leave only on connections that we opened. */

#include "common/stats.h"
#include "queue/rx.h"
#include "transport/rc.h"

/* An accepted connection sends only answers to fences. */
#define IPOIB_FENCE_SLOTS	4

/* Without an SRQ, the ring of an accepted connection starts with this many buffers. */
#define IPOIB_ACCEPTED_BUFFERS	6

/*
 * RFC 4755 lets a peer send on a connection that we opened, but no known driver does. So
 * without an SRQ, such a connection starts with one receive buffer, in a small ring.
 */
#define IPOIB_OPENED_BUFFERS	1
#define IPOIB_OPENED_RECV_RING	16

/*
 * The most sends in flight to a peer without our extension. This is half the size of the
 * in-tree driver's SRQ. If that SRQ runs out of buffers, the peer's RNR NAK makes our HCA wait
 * for 655 ms. The limit is lifted on a link so long that it would hold the rate down.
 */
#define IPOIB_PLAIN_WINDOW	128

/*
 * The QP's ACK time-out is 4.096 us << 17, or 537 ms. A switch may hold a packet for a second,
 * and 7 retries at this interval outlast that.
 */
#define IPOIB_ACK_TIMEOUT	17
#define IPOIB_ACK_TIMEOUT_UNIT_NS	4096ULL
/*
 * The packet lifetime in OpenSM's path records by default. A larger value suggests a long link,
 * so then we keep the ACK time-out that the CM derives from the path.
 */
#define IPOIB_USUAL_LIFE_TIME	18

static bool ipoib_hca_has_srq(const struct ib_device *hca)
{
	return hca->ops.create_srq && hca->attrs.max_srq > 0 &&
	       hca->attrs.max_srq_wr > IPOIB_MIN_RECV_RING && hca->attrs.max_srq_sge > 0;
}

/* Decides whether to use SRQs, and sizes the buffers and rings to suit the HCA. */
void ipoib_rc_probe_hca(struct ipoib_dev *priv)
{
	struct ib_device *hca = priv->port->hca;
	u32 sges;

	priv->use_srq = ipoib_params.use_srq && ipoib_hca_has_srq(hca);
	sges = priv->use_srq ? hca->attrs.max_srq_sge : hca->attrs.max_recv_sge;
	priv->rc_buffer_size = min_t(u64, (u64)sges * IPOIB_SMALL_PIECE, IPOIB_MAX_RC_BUFFER);
	priv->send_ring = min_t(u32, IPOIB_RC_SEND_RING, ipoib_rc_max_send_ring(priv));
	priv->recv_ring = min_t(u32, ipoib_params.recv_queue_size, ipoib_rc_max_recv_ring(priv));
}

u32 ipoib_rc_max_mtu(const struct ipoib_dev *priv)
{
	return priv->rc_buffer_size - sizeof(struct ipoib_ext_header);
}

u32 ipoib_rc_max_send_ring(const struct ipoib_dev *priv)
{
	return rounddown_pow_of_two(min_t(u32, priv->port->hca->attrs.max_qp_wr, IPOIB_MAX_RING));
}

u32 ipoib_rc_max_recv_ring(const struct ipoib_dev *priv)
{
	const struct ib_device_attr *hca = &priv->port->hca->attrs;
	u32 max = min_t(u32, hca->max_qp_wr, IPOIB_MAX_RING);

	if (priv->use_srq)
		max = min_t(u32, max, hca->max_srq_wr);
	return rounddown_pow_of_two(max);
}

static u32 ipoib_rc_first_buffers(bool accepted)
{
	return accepted ? IPOIB_ACCEPTED_BUFFERS : IPOIB_OPENED_BUFFERS;
}

/* Returns the bytes of receive buffers that a new connection starts with, or 0 with SRQs. */
long ipoib_rc_first_ring_bytes(const struct ipoib_dev *priv, bool accepted)
{
	return priv->use_srq ? 0 : (long)ipoib_rc_first_buffers(accepted) * priv->rc_buffer_size;
}

struct ipoib_offer ipoib_rc_offer(struct ipoib_dev *priv, bool extended)
{
	struct ipoib_offer offer = {
		.qpn = priv->qpn,
		.mtu = ipoib_rc_max_mtu(priv),
		.extended = extended,
		.features = IPOIB_FEATURE_LANES,
	};

	if (READ_ONCE(priv->netdev->features) & NETIF_F_RXCSUM)
		offer.features |= IPOIB_FEATURE_CSUM | IPOIB_FEATURE_GSO | IPOIB_FEATURE_TRAINS |
				  IPOIB_FEATURE_TUNNELS;
	return offer;
}

static int ipoib_rc_create_qp(struct ipoib_qp *qp, u32 send_ring, u32 send_sges, u32 srq_size,
			      u32 recv_ring)
{
	struct ipoib_dev *priv = qp->ch->priv;
	struct ib_qp_init_attr attr = {
		.qp_type = IB_QPT_RC,
		.cap.max_send_wr = send_ring,
		.cap.max_send_sge = min_t(u32, send_sges, priv->port->hca->attrs.max_send_sge),
	};
	int err;

	if (priv->use_srq) {
		err = ipoib_qp_use_srq(qp, srq_size);
		if (err)
			return err;
	} else {
		attr.cap.max_recv_wr = recv_ring;
		attr.cap.max_recv_sge = ipoib_buffer_sges(priv->rc_buffer_size);
	}
	return ipoib_qp_create(qp, &attr);
}

/*
 * Creates the QP of a connection and its queues. The caller must call
 * ipoib_qp_quiesce() and ipoib_qp_destroy() even if this fails.
 */
int ipoib_rc_create(struct ipoib_qp *qp, bool accepted)
{
	u32 buffers = ipoib_rc_first_buffers(accepted);
	struct ipoib_dev *priv = qp->ch->priv;
	u32 send_ring = READ_ONCE(priv->send_ring);
	u32 recv_ring = READ_ONCE(priv->recv_ring);
	struct ipoib_recvq *rq;
	int err;

	qp->traffic = &priv->stats->rc[qp->ch->index];
	if (accepted)
		err = ipoib_rc_create_qp(qp, IPOIB_FENCE_SLOTS, 1, recv_ring, recv_ring);
	else
		err = ipoib_rc_create_qp(qp, send_ring, IPOIB_MAX_SEND_SGE, recv_ring,
					 min_t(u32, recv_ring, IPOIB_OPENED_RECV_RING));
	if (err)
		return err;

	if (!priv->use_srq) {
		rq = ipoib_recvq_create_ring(qp, priv->rc_buffer_size, qp->cap.max_recv_wr,
					     buffers);
		if (IS_ERR(rq))
			return PTR_ERR(rq);
		qp->rq = rq;
	}
	return ipoib_sendq_alloc(&qp->sq, qp->cap.max_send_wr, !accepted);
}

/*
 * Tells @qp's send queue how long the HCA retries with the ACK time-out and retry count in
 * @attr. The queue must not give up on a silent peer during that time.
 */
static void ipoib_rc_allow_retries(struct ipoib_qp *qp, const struct ib_qp_attr *attr)
{
	u64 timeout_ms = div_u64(IPOIB_ACK_TIMEOUT_UNIT_NS << attr->timeout, NSEC_PER_MSEC);

	/* Twice the nominal time, since an HCA's timer is coarse and only ever late. */
	ipoib_sendq_allow_silence(&qp->sq, 2 * attr->retry_cnt * timeout_ms);
}

static int ipoib_rc_modify(struct ipoib_qp *qp, struct ib_cm_id *id, enum ib_qp_state state,
			   u32 psn, const struct sa_path_rec *path)
{
	struct ib_qp_attr attr = { .qp_state = state };
	int err, mask;

	err = ib_cm_init_qp_attr(id, &attr, &mask);
	if (err)
		return err;

	/* Override the CM's remote write access, 655 ms RNR wait and 2 s ACK time-out. */
	attr.qp_access_flags = 0;
	attr.min_rnr_timer = IB_RNR_TIMER_000_06;
	if (path->packet_life_time <= IPOIB_USUAL_LIFE_TIME)
		attr.timeout = IPOIB_ACK_TIMEOUT;
	if (ipoib_sendq_is_paced(&qp->sq))
		attr.rnr_retry = 0;
	/* On the accepting side, the CM does not know our PSN until we send the REP. */
	attr.rq_psn = psn;
	if (mask & IB_QP_TIMEOUT)
		ipoib_rc_allow_retries(qp, &attr);
	return ib_modify_qp(qp->ibqp, &attr, mask);
}

/*
 * Moves the QP to RTS, with @psn as the first PSN to receive, and posts its
 * buffers. They are posted last, because some firmware does not flush the buffers
 * of a QP that never reached RTS. The send queue is left paused.
 */
int ipoib_rc_start(struct ipoib_qp *qp, struct ib_cm_id *id, u32 psn,
		   const struct sa_path_rec *path, const struct ipoib_offer *remote)
{
	struct ipoib_tx_caps caps = {
		.mtu = remote->mtu,
		.max_frags = qp->cap.max_send_sge - 1,
		.partial_ipv4 = remote->features & IPOIB_FEATURE_CSUM,
		.partial_ipv6 = remote->features & IPOIB_FEATURE_CSUM,
		.features = remote->features,
	};
	enum ib_qp_state state;
	int err;

	qp->extended = remote->extended;
	for (state = IB_QPS_INIT; state <= IB_QPS_RTS; state++) {
		err = ipoib_rc_modify(qp, id, state, psn, path);
		if (err)
			return err;
	}

	qp->ready = true;
	ipoib_sendq_open(&qp->sq, &caps, qp->extended ? IPOIB_MAX_RING : IPOIB_PLAIN_WINDOW, 0);
	return ipoib_recvq_fill(qp->rq);
}

/* Moves the QP to the error state, so that ipoib_qp_quiesce() needs no firmware command. */
void ipoib_rc_halt(struct ipoib_qp *qp)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };

	ipoib_sendq_close(&qp->sq, NULL);
	if (!qp->rq->srq)
		ipoib_recvq_close(qp->rq);
	qp->halted = !ib_modify_qp(qp->ibqp, &attr, IB_QP_STATE);
}

static void ipoib_rc_ignore_event(struct ipoib_qp *qp, enum ipoib_qp_event event)
{
}

/* Creates and destroys a trial QP. Returns 0 if the HCA accepts rings of these sizes. */
int ipoib_rc_try_sizes(struct ipoib_dev *priv, u32 send_ring, u32 recv_ring)
{
	static const struct ipoib_qp_ops ops = { .event = ipoib_rc_ignore_event };
	struct ipoib_qp *qp = kzalloc(sizeof(*qp), GFP_KERNEL);
	int err;

	if (!qp)
		return -ENOMEM;

	ipoib_qp_init(qp, &priv->channels[0], &ops);
	err = ipoib_rc_create_qp(qp, send_ring, IPOIB_MAX_SEND_SGE, recv_ring, recv_ring);
	if (!err && qp->cap.max_send_wr < send_ring)
		err = -ENOSPC;
	ipoib_qp_quiesce(qp);
	ipoib_qp_destroy(qp);
	kfree(qp);
	return err;
}
