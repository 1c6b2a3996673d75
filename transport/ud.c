// SPDX-License-Identifier: GPL-2.0
/* Datagrams by plain verbs, on a UD QP of our own. */

#include <linux/rtnetlink.h>

#include "common/stats.h"
#include "queue/rx.h"
#include "transport/datagram.h"
#include "transport/rc.h"

/*
 * The fewest send SGEs with which we offer TSO. With fewer, TCP's packets would mostly have too
 * many fragments for one send. The descriptors would also be so small that the extra ones which
 * ipoib_qp_send_wrs() asks for could not hold the LSO headers.
 */
#define IPOIB_MIN_LSO_SGES	10

/* One for the header, and one for the packet. */
#define IPOIB_MIN_SEND_SGES	2

/* The first byte of every multicast GID. */
#define IPOIB_MGID_PREFIX	0xff

static void ipoib_ud_event(struct ipoib_qp *qp, enum ipoib_qp_event event)
{
	if (event == IPOIB_QP_FAILED || event == IPOIB_QP_HUNG)
		ipoib_datagram_broke(qp->ch->priv);
}

/*
 * Returns false, to have @skb dropped, if it is our own multicast looped back. Otherwise, sets
 * skb->pkt_type for multicast and broadcast, and reports the sender of an ARP or ND packet to
 * the path cache and to the peer table.
 */
static bool ipoib_ud_rx_filter(struct ipoib_qp *qp, struct sk_buff *skb, const void *data,
			       const struct ib_wc *wc)
{
	struct ipoib_dev *priv = qp->ch->priv;
	const struct ib_grh *grh = data;

	if ((wc->wc_flags & IB_WC_GRH) && grh->dgid.raw[0] == IPOIB_MGID_PREFIX) {
		/* Not every HCA can keep our own multicast from coming back. */
		if (wc->src_qp == priv->qpn && !memcmp(&grh->sgid, &priv->gid, sizeof(priv->gid))) {
			ipoib_count(priv, IPOIB_RX_OWN_MULTICAST);
			return false;
		}
		if (memcmp(&grh->dgid, ipoib_broadcast_gid(priv), sizeof(grh->dgid))) {
			skb->pkt_type = PACKET_MULTICAST;
			ipoib_count(priv, IPOIB_RX_MULTICAST);
		} else {
			skb->pkt_type = PACKET_BROADCAST;
		}
	}

	if (skb->protocol != htons(ETH_P_IP))
		ipoib_datagram_note_sender(priv, skb->protocol, skb->data, skb_headlen(skb),
					   wc->slid);
	return true;
}

static const struct ipoib_qp_ops ipoib_ud_ops = {
	.event		= ipoib_ud_event,
	.rx_filter	= ipoib_ud_rx_filter,
};

static int ipoib_ud_configure(struct ipoib_dev *priv, u32 qkey, u32 mtu)
{
	struct ipoib_ud *ud = priv->ud;
	struct ipoib_tx_caps caps = {
		.mtu = mtu,
		.max_frags = ud->qp.cap.max_send_sge - 1,
		.partial_ipv4 = ud->offloads & NETIF_F_IP_CSUM,
		.lso_types = ud->offloads & NETIF_F_TSO ? SKB_GSO_TCPV4 : 0,
	};
	struct ib_qp_attr attr = { .qkey = qkey };
	int err;

	ASSERT_RTNL();

	if (qkey != ud->qkey) {
		err = ib_modify_qp(ud->qp.ibqp, &attr, IB_QP_QKEY);
		if (err)
			return err;
		ud->qkey = qkey;
	}
	ipoib_sendq_open(&ud->qp.sq, &caps, IPOIB_MAX_RING, qkey);
	ipoib_sendq_run(&ud->qp.sq);
	netif_tx_wake_all_queues(priv->netdev);
	return 0;
}

static int ipoib_ud_reset(struct ipoib_ud *ud)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_RESET };

	return ib_modify_qp(ud->qp.ibqp, &attr, IB_QP_STATE);
}

static int ipoib_ud_make_ready(struct ipoib_dev *priv, u16 pkey_index)
{
	struct ipoib_ud *ud = priv->ud;
	struct ib_qp_attr attr = {
		.qp_state = IB_QPS_INIT,
		.pkey_index = pkey_index,
		.port_num = priv->port->num,
		.qkey = ud->qkey,
	};
	int err;

	err = ipoib_ud_reset(ud);
	if (err)
		return err;
	err = ib_modify_qp(ud->qp.ibqp, &attr,
			   IB_QP_STATE | IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_QKEY);
	if (err)
		return err;

	/*
	 * Post the buffers before the QP can receive. rdmavt remembers how full the
	 * ring was before the reset, and would otherwise receive into stale
	 * entries.
	 */
	err = ipoib_recvq_fill(ud->qp.rq);
	if (err)
		return err;

	attr.qp_state = IB_QPS_RTR;
	err = ib_modify_qp(ud->qp.ibqp, &attr, IB_QP_STATE);
	if (err)
		return err;
	attr.qp_state = IB_QPS_RTS;
	return ib_modify_qp(ud->qp.ibqp, &attr, IB_QP_STATE | IB_QP_SQ_PSN);
}

/*
 * Resets the UD QP, which must be quiesced, and frees its queues if the HCA can no longer
 * access them. That is so if the QP was @drained, the reset worked, or the HCA has had a fatal
 * error. Otherwise this returns the reset's error, and the buffers stay mapped until a later
 * start resets the QP or the QP is destroyed.
 */
static int ipoib_ud_free_queues(struct ipoib_dev *priv, bool drained)
{
	struct ipoib_qp *qp = &priv->ud->qp;
	int err = ipoib_ud_reset(priv->ud);

	qp->ch->keep_pools = err && !drained && !ipoib_hca_failed(priv);
	if (qp->ch->keep_pools)
		return err;
	ipoib_qp_free_queues(qp);
	return 0;
}

static void ipoib_ud_stop(struct ipoib_dev *priv)
{
	ipoib_ud_free_queues(priv, ipoib_qp_quiesce(&priv->ud->qp));
}

/*
 * A buffer of at most half a page would share that page with others, and a packet could then pin
 * more than twice its truesize. So even a port with a small MTU gets larger buffers.
 */
static u32 ipoib_ud_buffer_size(struct ipoib_dev *priv)
{
	u32 longest = sizeof(struct ipoib_header) + priv->port_mtu;

	return IPOIB_GRH_LEN + max_t(u32, longest, IPOIB_SMALL_PIECE / 2);
}

static int ipoib_ud_start(struct ipoib_dev *priv, u16 pkey_index)
{
	struct ipoib_qp *qp = &priv->ud->qp;
	struct ipoib_recvq *rq;
	int err;

	ASSERT_RTNL();

	if (qp->rq) {
		err = ipoib_ud_free_queues(priv, false);
		if (err)
			return err;
	}

	/* UD drops what finds no buffer, so the ring starts at its full size. */
	rq = ipoib_recvq_create_ring(qp, ipoib_ud_buffer_size(priv), qp->cap.max_recv_wr,
				     qp->cap.max_recv_wr);
	if (IS_ERR(rq))
		return PTR_ERR(rq);
	qp->rq = rq;

	err = ipoib_sendq_alloc(&qp->sq, qp->cap.max_send_wr, true);
	if (err)
		goto stop;
	err = ipoib_ud_make_ready(priv, pkey_index);
	if (err)
		goto stop;

	qp->ready = true;
	return 0;

stop:
	WRITE_ONCE(priv->datagram->broken, true);
	ipoib_ud_stop(priv);
	return err;
}

static int ipoib_ud_attach(struct ipoib_dev *priv, union ib_gid *mgid, u16 lid)
{
	return ib_attach_mcast(priv->ud->qp.ibqp, mgid, lid);
}

static int ipoib_ud_detach(struct ipoib_dev *priv, union ib_gid *mgid, u16 lid)
{
	return ib_detach_mcast(priv->ud->qp.ibqp, mgid, lid);
}

static const struct ipoib_datagram_ops ipoib_ud_datagram_ops = {
	.start		= ipoib_ud_start,
	.configure	= ipoib_ud_configure,
	.stop		= ipoib_ud_stop,
	.attach		= ipoib_ud_attach,
	.detach		= ipoib_ud_detach,
};

static u32 ipoib_ud_wanted_flags(const struct ib_device_attr *hca)
{
	u32 flags = 0;

	if (hca->kernel_cap_flags & IBK_BLOCK_MULTICAST_LOOPBACK)
		flags |= IB_QP_CREATE_BLOCK_MULTICAST_LOOPBACK;
	if ((hca->device_cap_flags & IB_DEVICE_UD_IP_CSUM) && (hca->kernel_cap_flags & IBK_UD_TSO))
		flags |= IB_QP_CREATE_IPOIB_UD_LSO;
	/* This lets user space steer some of the interface's flows to its own QPs. */
	if (hca->device_cap_flags & IB_DEVICE_MANAGED_FLOW_STEERING)
		flags |= IB_QP_CREATE_NETIF_QP;
	return flags;
}

static netdev_features_t ipoib_ud_offloads(const struct ib_device_attr *hca, u32 flags, u32 sges)
{
	if (!(hca->device_cap_flags & IB_DEVICE_UD_IP_CSUM))
		return 0;
	/* mlx5 silently leaves checksums undone on a QP without the LSO flag. */
	if (!(flags & IB_QP_CREATE_IPOIB_UD_LSO))
		return NETIF_F_RXCSUM;
	if (sges < IPOIB_MIN_LSO_SGES)
		return NETIF_F_RXCSUM | NETIF_F_IP_CSUM;
	return NETIF_F_RXCSUM | NETIF_F_IP_CSUM | NETIF_F_TSO;
}

static u32 ipoib_ud_send_ring(const struct ipoib_dev *priv)
{
	return min_t(u32, ipoib_params.send_queue_size, ipoib_rc_max_send_ring(priv));
}

static int ipoib_ud_try_qp(struct ipoib_dev *priv, u32 flags, u32 sges)
{
	struct ib_qp_init_attr attr = {
		.qp_type = IB_QPT_UD,
		.create_flags = flags,
		.cap.max_send_wr = ipoib_ud_send_ring(priv),
		.cap.max_recv_wr = priv->recv_ring,
		.cap.max_send_sge = sges,
		.cap.max_recv_sge = ipoib_buffer_sges(ipoib_ud_buffer_size(priv)),
	};
	int err = ipoib_qp_create(&priv->ud->qp, &attr);

	if (err)
		ipoib_qp_destroy(&priv->ud->qp);
	else
		priv->ud->offloads = ipoib_ud_offloads(&priv->port->hca->attrs, flags, sges);
	return err;
}

/*
 * Creates the UD QP. If the HCA rejects its attributes, retries with smaller send descriptors:
 * first without LSO, and then with half as many SGEs each time.
 */
static int ipoib_ud_create_qp(struct ipoib_dev *priv)
{
	const struct ib_device_attr *hca = &priv->port->hca->attrs;
	u32 sges = min_t(u32, IPOIB_MAX_SEND_SGE, hca->max_send_sge);
	u32 flags = ipoib_ud_wanted_flags(hca);
	int err;

	for (;;) {
		err = ipoib_ud_try_qp(priv, flags, sges);
		/* mlx4 has only so many QPs that can be steered. */
		if (err && (flags & IB_QP_CREATE_NETIF_QP))
			err = ipoib_ud_try_qp(priv, flags & ~IB_QP_CREATE_NETIF_QP, sges);
		if (err != -EINVAL && err != -EOPNOTSUPP)
			return err;

		if (flags & IB_QP_CREATE_IPOIB_UD_LSO)
			flags &= ~IB_QP_CREATE_IPOIB_UD_LSO;
		else if (sges > IPOIB_MIN_SEND_SGES)
			sges = DIV_ROUND_UP(sges, 2);
		else
			return err;
	}
}

/* Creates a UD QP, not yet started, and makes @priv use it for all datagrams. */
int ipoib_ud_create(struct ipoib_dev *priv)
{
	struct ipoib_ud *ud;
	int err;

	ud = kzalloc(sizeof(*ud), GFP_KERNEL);
	if (!ud)
		return -ENOMEM;
	priv->ud = ud;

	ipoib_qp_init(&ud->qp, &priv->channels[0], &ipoib_ud_ops);
	ud->qp.traffic = &priv->stats->ud;
	ud->qp.header_offset = IPOIB_GRH_LEN;

	err = ipoib_ud_create_qp(priv);
	if (err) {
		ipoib_ud_destroy(priv);
		return err;
	}
	if (ud->qp.cap.max_send_wr < ipoib_ud_send_ring(priv))
		ibdev_info(priv->port->hca, "%s sends datagrams with %u slots: %u are too many\n",
			   priv->netdev->name, ud->qp.cap.max_send_wr, ipoib_ud_send_ring(priv));

	ud->qp.verifies_checksums = ud->offloads & NETIF_F_RXCSUM;
	priv->qpn = ud->qp.ibqp->qp_num;
	priv->datagram->ops = &ipoib_ud_datagram_ops;
	priv->datagram->offloads = ud->offloads;
	return 0;
}

void ipoib_ud_destroy(struct ipoib_dev *priv)
{
	ipoib_qp_destroy(&priv->ud->qp);
	kfree(priv->ud);
	priv->ud = NULL;
}
