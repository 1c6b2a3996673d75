// SPDX-License-Identifier: GPL-2.0
/*
 * The SA does not say why it refuses a join. To tell the admin, we query the
 * broadcast group's record and compare its MTU and rate with the port's.
 *
 * The query is a GetTable, because the hypervisor of an mlx4 virtual function drops
 * a Get of this attribute, and logs each one.
 */

#include <linux/rtnetlink.h>

#include "netdev/join_diag.h"

#define IPOIB_DIAG_INTERVAL	(4 * HZ)

#define IPOIB_SA_NO_RECORDS	0x0300
#define IPOIB_MCMEMBER_LEN	52
/* Offsets in an MCMemberRecord. The two high bits of each byte are a selector. */
#define IPOIB_MCMEMBER_MTU	38
#define IPOIB_MCMEMBER_RATE	42
#define IPOIB_MCMEMBER_VALUE	0x3f

/*
 * Whether a group's @rate is above @port_speed, in Mb/s. False if the speed is unknown.
 *
 * ib_rate_to_mbps() gives the signalling rate, while @port_speed is the nominal rate: for 4x
 * EDR, 103125 against 100000 Mb/s. The signalling rate is up to a sixteenth higher, so we take
 * that much off before we compare them.
 */
static bool ipoib_rate_exceeds(enum ib_rate rate, int port_speed)
{
	int mbps = ib_rate_to_mbps(rate);

	return port_speed > 0 && mbps - mbps / 16 > port_speed;
}

/*
 * Sets diag->finding from the first record in the SA's reply. A record for a group other than
 * our broadcast group is treated as if the SA had not answered.
 */
static void ipoib_join_diag_reply(struct ipoib_sa *sa, struct ib_mad_recv_wc *wc)
{
	struct ipoib_join_diag *diag = container_of(sa, struct ipoib_join_diag, sa);
	const struct ib_sa_mad *mad = (const void *)wc->recv_buf.mad;
	u8 rate = mad->data[IPOIB_MCMEMBER_RATE] & IPOIB_MCMEMBER_VALUE;
	u8 mtu = mad->data[IPOIB_MCMEMBER_MTU] & IPOIB_MCMEMBER_VALUE;
	u16 status = ntohs(mad->mad_hdr.status);

	if (status == IPOIB_SA_NO_RECORDS || (!status && wc->mad_len == IB_MGMT_SA_HDR))
		diag->finding = IPOIB_LINK_NO_GROUP;
	else if (status || wc->mad_len < IB_MGMT_SA_HDR + IPOIB_MCMEMBER_LEN ||
		 memcmp(mad->data, ipoib_broadcast_gid(diag->priv), sizeof(union ib_gid)))
		diag->finding = IPOIB_LINK_SA_SILENT;
	else if (mtu > diag->port_mtu)
		diag->finding = IPOIB_LINK_MTU_MISMATCH;
	else if (ipoib_rate_exceeds(rate, diag->port_speed))
		diag->finding = IPOIB_LINK_RATE_MISMATCH;
	else
		diag->finding = IPOIB_LINK_JOIN_REFUSED;
}

/* Returns the cause to report, given the result of the latest query. */
static enum ipoib_link_state ipoib_join_diag_conclude(const struct ipoib_join_diag *diag)
{
	switch (diag->finding) {
	case IPOIB_LINK_SA_SILENT:
		/* The query failed. Keep an earlier diagnosis, or report a plain refusal. */
		if (diag->cause == IPOIB_LINK_JOINING)
			return IPOIB_LINK_JOIN_REFUSED;
		return diag->cause;
	case IPOIB_LINK_JOIN_REFUSED:
		/*
		 * The group exists and suits the port. It may have been created
		 * or corrected since our join was refused, and then the next join
		 * will work. So report this only when two queries in a row find it.
		 */
		if (diag->last_finding == IPOIB_LINK_JOIN_REFUSED)
			return IPOIB_LINK_JOIN_REFUSED;
		return diag->cause;
	default:
		return diag->finding;
	}
}

static void ipoib_join_diag_done(struct ipoib_sa *sa)
{
	struct ipoib_join_diag *diag = container_of(sa, struct ipoib_join_diag, sa);

	WRITE_ONCE(diag->cause, ipoib_join_diag_conclude(diag));
	diag->last_finding = diag->finding;
	/* Pairs with ipoib_join_diag_cause(). */
	smp_store_release(&diag->asking, false);
	diag->priv->link_changed(diag->priv);
}

static const struct ipoib_sa_ops ipoib_join_diag_ops = {
	.reply	= ipoib_join_diag_reply,
	.done	= ipoib_join_diag_done,
};

static void ipoib_join_diag_ask(struct ipoib_join_diag *diag)
{
	struct ipoib_sa_question question = {
		.attribute = IB_SA_ATTR_MC_MEMBER_REC,
		.mask = IB_SA_MCMEMBER_REC_MGID,
	};
	struct ipoib_dev *priv = diag->priv;

	memcpy(question.record, ipoib_broadcast_gid(priv), sizeof(union ib_gid));
	diag->asking = true;
	diag->asked_at = jiffies;
	diag->finding = IPOIB_LINK_SA_SILENT;
	if (ipoib_sa_ask(&diag->sa, priv->port, &question))
		ipoib_join_diag_done(&diag->sa);
}

/*
 * Returns why the SA refuses the join, or IPOIB_LINK_JOINING until that is known. Also starts
 * a new query, if none is running and the last began at least IPOIB_DIAG_INTERVAL ago. The
 * link's work item calls this for as long as joins are refused.
 */
enum ipoib_link_state ipoib_join_diag_cause(struct ipoib_join_diag *diag, enum ib_mtu port_mtu,
					    int port_speed)
{
	ASSERT_RTNL();

	/* Pairs with ipoib_join_diag_done(). */
	if (!smp_load_acquire(&diag->asking) &&
	    jiffies - diag->asked_at >= IPOIB_DIAG_INTERVAL) {
		diag->port_mtu = port_mtu;
		diag->port_speed = port_speed;
		ipoib_join_diag_ask(diag);
	}
	return READ_ONCE(diag->cause);
}

/* Cancels the query, waits for its callbacks, and discards the diagnosis. */
void ipoib_join_diag_forget(struct ipoib_join_diag *diag)
{
	ipoib_sa_close(&diag->sa);
	diag->asking = false;
	diag->asked_at = jiffies - IPOIB_DIAG_INTERVAL;
	diag->last_finding = IPOIB_LINK_JOINING;
	diag->cause = IPOIB_LINK_JOINING;
}

void ipoib_join_diag_init(struct ipoib_join_diag *diag, struct ipoib_dev *priv)
{
	diag->sa.ops = &ipoib_join_diag_ops;
	diag->priv = priv;
	ipoib_join_diag_forget(diag);
}
