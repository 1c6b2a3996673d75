// SPDX-License-Identifier: GPL-2.0
/* Datagram mode (RFC 4391), which also carries multicast, ARP and ND in connected mode. */

#include <linux/rtnetlink.h>

#include "common/stats.h"
#include "queue/rx.h"
#include "sa/path.h"
#include "transport/ud.h"

/* mlx5 copies LSO headers into the room that the descriptor has for SGEs. */
#define IPOIB_LSO_HEADER_SGES	8

#define IPOIB_RESET_TRIES	3

/* The first byte of every multicast GID. */
#define IPOIB_MGID_PREFIX	0xff

static void ipoib_ud_event(struct ipoib_qp *qp, enum ipoib_qp_event event)
{
	struct ipoib_ud *ud = container_of(qp, struct ipoib_ud, qp);
	struct ipoib_dev *priv = qp->ch->priv;

	if (event == IPOIB_QP_CAUGHT_UP) {
		/* Pairs with the barrier in netif_txq_try_stop(). */
		smp_mb();
		netif_tx_wake_all_queues(priv->netdev);
	} else if ((event == IPOIB_QP_FAILED || event == IPOIB_QP_HUNG) && !READ_ONCE(ud->broken)) {
		WRITE_ONCE(ud->broken, true);
		ud->failed(priv);
	}
}

/*
 * Drops our own multicast, and sets the packet type and checksum state of the rest.
 * It also tells the path cache and the peers who has sent an ARP or ND packet.
 */
static bool ipoib_ud_rx_filter(struct ipoib_qp *qp, struct sk_buff *skb, const void *data,
			       const struct ib_wc *wc)
{
	struct ipoib_dev *priv = qp->ch->priv;
	const struct ib_grh *grh = data;
	const struct ipoib_addr *sender;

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

	if ((wc->wc_flags & IB_WC_IP_CSUM_OK) &&
	    (priv->ud->offloads & priv->netdev->features & NETIF_F_RXCSUM))
		skb->ip_summed = CHECKSUM_UNNECESSARY;

	if (skb->protocol != htons(ETH_P_IP)) {
		sender = ipoib_wire_sender(skb->protocol, skb->data, skb_headlen(skb));
		if (sender) {
			ipoib_path_heard_from(priv, sender->gid, wc->slid);
			priv->heard_from(priv, sender,
					 ipoib_wire_announces(skb->protocol, skb->data,
							      skb_headlen(skb)));
		}
	}
	return true;
}

static const struct ipoib_qp_ops ipoib_ud_ops = {
	.event		= ipoib_ud_event,
	.rx_filter	= ipoib_ud_rx_filter,
};

/* Consumes @skb. Returns as ipoib_sendq_xmit() does. */
struct ipoib_sendq *ipoib_ud_xmit(struct ipoib_dev *priv, struct sk_buff *skb,
				  struct ipoib_ah *ah, u32 qpn, bool more)
{
	struct ipoib_sendq *sq;

	sq = ipoib_sendq_xmit(&priv->ud->qp.sq, skb, (struct ipoib_dest){ ah, qpn }, more);
	if (likely(sq))
		return sq;
	ipoib_drop(priv, skb, IPOIB_TX_LINK_DOWN);
	return NULL;
}

/* Applies the Q_Key and MTU of the broadcast group, and opens the QP to senders. */
int ipoib_ud_configure(struct ipoib_dev *priv, u32 qkey, u32 mtu)
{
	struct ipoib_ud *ud = priv->ud;
	struct ipoib_tx_caps caps = {
		.mtu = mtu,
		/* The QP may have more SGEs than a slot, as room for LSO headers. */
		.max_frags = min_t(u32, ud->qp.cap.max_send_sge, IPOIB_MAX_SEND_SGE) - 1,
		.partial_ipv4 = ud->offloads & NETIF_F_IP_CSUM,
		.max_lso_frags = ud->max_lso_frags,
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

void ipoib_ud_stop(struct ipoib_dev *priv)
{
	struct ipoib_ud *ud = priv->ud;
	int tries = IPOIB_RESET_TRIES;

	ASSERT_RTNL();

	/* Keep the flush errors that follow from being reported as a failure. */
	WRITE_ONCE(ud->broken, true);
	ipoib_qp_quiesce(&ud->qp);

	/*
	 * The reset stops DMA, so that the buffers can be freed. An HCA that keeps
	 * refusing it has failed for good, and does no DMA either.
	 */
	while (ipoib_ud_reset(ud) && --tries)
		;
	ipoib_qp_free_queues(&ud->qp);
}

static u32 ipoib_ud_buffer_size(struct ipoib_dev *priv)
{
	return IPOIB_GRH_LEN + sizeof(struct ipoib_header) + priv->port_mtu;
}

/* Starts the QP. It receives at once, but sends only after ipoib_ud_configure(). */
int ipoib_ud_start(struct ipoib_dev *priv, u16 pkey_index)
{
	struct ipoib_qp *qp = &priv->ud->qp;
	struct ipoib_recvq *rq;
	int err;

	ASSERT_RTNL();

	/* UD drops what finds no buffer, so the ring starts at its full size. */
	rq = ipoib_recvq_create_ring(qp, ipoib_ud_buffer_size(priv), qp->cap.max_recv_wr,
				     qp->cap.max_recv_wr);
	if (IS_ERR(rq))
		return PTR_ERR(rq);
	qp->rq = rq;

	WRITE_ONCE(priv->ud->broken, false);
	err = ipoib_sendq_alloc(&qp->sq, qp->cap.max_send_wr, true);
	if (err)
		goto stop;
	err = ipoib_ud_make_ready(priv, pkey_index);
	if (err)
		goto stop;

	qp->ready = true;
	return 0;

stop:
	ipoib_ud_stop(priv);
	return err;
}

static void ipoib_ud_choose_offloads(struct ipoib_ud *ud, const struct ib_device_attr *hca,
				     struct ib_qp_init_attr *attr)
{
	if (hca->kernel_cap_flags & IBK_BLOCK_MULTICAST_LOOPBACK)
		attr->create_flags |= IB_QP_CREATE_BLOCK_MULTICAST_LOOPBACK;

	if (!(hca->device_cap_flags & IB_DEVICE_UD_IP_CSUM))
		return;
	ud->offloads = NETIF_F_RXCSUM;

	/* mlx5 silently leaves checksums undone on a QP without the LSO flag. */
	if (!(hca->kernel_cap_flags & IBK_UD_TSO))
		return;
	attr->create_flags |= IB_QP_CREATE_IPOIB_UD_LSO;
	ud->offloads |= NETIF_F_IP_CSUM;

	/* Besides the headers, LSO needs SGEs for an skb's linear part and one fragment. */
	if (hca->max_send_sge < IPOIB_LSO_HEADER_SGES + 2)
		return;
	/* The headers take the place of the SGE for the slot's buffer. */
	attr->cap.max_send_sge = min_t(u32, IPOIB_MAX_SEND_SGE + IPOIB_LSO_HEADER_SGES - 1,
				       hca->max_send_sge);
	ud->max_lso_frags = attr->cap.max_send_sge - IPOIB_LSO_HEADER_SGES;
	ud->offloads |= NETIF_F_TSO;
}

/* Creates the QP, stopped. @failed is called, in any context, if it breaks once started. */
int ipoib_ud_create(struct ipoib_dev *priv, void (*failed)(struct ipoib_dev *priv))
{
	const struct ib_device_attr *hca = &priv->port->hca->attrs;
	struct ib_qp_init_attr attr = {
		.qp_type = IB_QPT_UD,
		.cap.max_send_wr = priv->send_ring,
		.cap.max_recv_wr = priv->recv_ring,
		.cap.max_send_sge = min_t(u32, IPOIB_MAX_SEND_SGE, hca->max_send_sge),
		.cap.max_recv_sge = ipoib_buffer_sges(ipoib_ud_buffer_size(priv)),
	};
	struct ipoib_ud *ud;
	int err;

	ud = kzalloc(sizeof(*ud), GFP_KERNEL);
	if (!ud)
		return -ENOMEM;
	priv->ud = ud;

	ud->failed = failed;
	ud->broken = true;
	ipoib_qp_init(&ud->qp, &priv->channels[0], &ipoib_ud_ops);
	ud->qp.traffic = &priv->stats->ud;
	ud->qp.header_offset = IPOIB_GRH_LEN;
	ipoib_ud_choose_offloads(ud, hca, &attr);

	err = ipoib_qp_create(&ud->qp, &attr);
	if (err) {
		ipoib_ud_destroy(priv);
		return err;
	}
	priv->qpn = ud->qp.ibqp->qp_num;
	return 0;
}

void ipoib_ud_destroy(struct ipoib_dev *priv)
{
	ipoib_qp_destroy(&priv->ud->qp);
	kfree(priv->ud);
}
