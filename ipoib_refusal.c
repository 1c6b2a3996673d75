// SPDX-License-Identifier: GPL-2.0
/* A refusal gives no reason, so we ask for the group's record and compare it with the port. */

#include <linux/rtnetlink.h>

#include "ipoib_refusal.h"

#define IPOIB_REFUSAL_INTERVAL	(4 * HZ)

#define IPOIB_SA_NO_RECORDS	0x0300
/* Offsets in an MCMemberRecord. The two high bits of each byte are a selector. */
#define IPOIB_MCMEMBER_MTU	38
#define IPOIB_MCMEMBER_RATE	42
#define IPOIB_MCMEMBER_VALUE	0x3f

static void ipoib_refusal_reply(struct ipoib_sa *sa, struct ib_mad_recv_wc *wc)
{
	struct ipoib_refusal *refusal = container_of(sa, struct ipoib_refusal, sa);
	const struct ib_sa_mad *mad = (const void *)wc->recv_buf.mad;
	int rate = ib_rate_to_mbps(mad->data[IPOIB_MCMEMBER_RATE] & IPOIB_MCMEMBER_VALUE);

	if (mad->mad_hdr.status)
		refusal->finding = mad->mad_hdr.status == htons(IPOIB_SA_NO_RECORDS) ?
				   IPOIB_LINK_NO_GROUP : IPOIB_LINK_SA_SILENT;
	else if ((mad->data[IPOIB_MCMEMBER_MTU] & IPOIB_MCMEMBER_VALUE) > refusal->port_mtu)
		refusal->finding = IPOIB_LINK_MTU_MISMATCH;
	/* That is the signalling rate, up to a sixteenth above the nominal one. */
	else if (refusal->port_speed > 0 && rate - rate / 16 > refusal->port_speed)
		refusal->finding = IPOIB_LINK_RATE_MISMATCH;
	else
		refusal->finding = IPOIB_LINK_JOIN_REFUSED;
}

/* What the latest finding makes of the cause. */
static enum ipoib_link_state ipoib_refusal_conclude(const struct ipoib_refusal *refusal)
{
	switch (refusal->finding) {
	case IPOIB_LINK_SA_SILENT:
		/* We learned nothing, but the refusal stands. */
		return refusal->cause == IPOIB_LINK_JOINING ? IPOIB_LINK_JOIN_REFUSED :
							      refusal->cause;
	case IPOIB_LINK_JOIN_REFUSED:
		/* The group fits, but may be newer than the refusal: that takes two answers. */
		return refusal->last_finding == refusal->finding ? refusal->finding :
								   refusal->cause;
	default:
		return refusal->finding;
	}
}

static void ipoib_refusal_done(struct ipoib_sa *sa)
{
	struct ipoib_refusal *refusal = container_of(sa, struct ipoib_refusal, sa);

	WRITE_ONCE(refusal->cause, ipoib_refusal_conclude(refusal));
	refusal->last_finding = refusal->finding;
	/* Pairs with ipoib_refusal_cause(). */
	smp_store_release(&refusal->asking, false);
	refusal->changed(refusal->priv);
}

static const struct ipoib_sa_ops ipoib_refusal_ops = {
	.reply	= ipoib_refusal_reply,
	.done	= ipoib_refusal_done,
};

static void ipoib_refusal_ask(struct ipoib_refusal *refusal)
{
	struct ipoib_sa_question question = {
		.method = IB_MGMT_METHOD_GET,
		.attribute = IB_SA_ATTR_MC_MEMBER_REC,
		.mask = IB_SA_MCMEMBER_REC_MGID,
	};
	struct ipoib_dev *priv = refusal->priv;

	memcpy(question.record, ipoib_broadcast_gid(priv), sizeof(union ib_gid));
	refusal->asking = true;
	refusal->asked_at = jiffies;
	refusal->finding = IPOIB_LINK_SA_SILENT;
	if (ipoib_sa_ask(&refusal->sa, priv->port, &question))
		ipoib_refusal_done(&refusal->sa);
}

/* While joins are refused. IPOIB_LINK_JOINING until the cause is known. */
enum ipoib_link_state ipoib_refusal_cause(struct ipoib_refusal *refusal, enum ib_mtu port_mtu,
					  int port_speed)
{
	ASSERT_RTNL();

	/* Pairs with ipoib_refusal_done(). */
	if (!smp_load_acquire(&refusal->asking) &&
	    jiffies - refusal->asked_at >= IPOIB_REFUSAL_INTERVAL) {
		refusal->port_mtu = port_mtu;
		refusal->port_speed = port_speed;
		ipoib_refusal_ask(refusal);
	}
	return READ_ONCE(refusal->cause);
}

/* On return there is no question out, and no callback to come. */
void ipoib_refusal_forget(struct ipoib_refusal *refusal)
{
	ipoib_sa_close(&refusal->sa);
	refusal->asking = false;
	refusal->asked_at = jiffies - IPOIB_REFUSAL_INTERVAL;
	refusal->last_finding = IPOIB_LINK_JOINING;
	refusal->cause = IPOIB_LINK_JOINING;
}

void ipoib_refusal_init(struct ipoib_refusal *refusal, struct ipoib_dev *priv,
			void (*changed)(struct ipoib_dev *priv))
{
	refusal->sa.ops = &ipoib_refusal_ops;
	refusal->priv = priv;
	refusal->changed = changed;
	ipoib_refusal_forget(refusal);
}
