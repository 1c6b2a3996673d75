// SPDX-License-Identifier: GPL-2.0
/* Moderation is off, or fixed by the admin, or chosen for each channel by net_dim. */

#include <linux/rtnetlink.h>

#include "queue/recvq.h"

/*
 * With adaptive moderation, a CQ interrupts after at most this many completions. net_dim's
 * profiles say 256, but a busy receive queue may have only IPOIB_CHAIN_DEPTH buffers, and
 * would run empty long before that.
 */
#define IPOIB_ADAPTIVE_FRAMES	(IPOIB_CHAIN_DEPTH / 2)

static struct ipoib_moderation ipoib_moderation_of(struct ipoib_channel *ch)
{
	struct ipoib_moderation moderation = ch->moderation;
	struct dim *dim = &ch->load.dim;

	lockdep_assert_held(&ch->lock);

	if (IS_REACHABLE(CONFIG_DIMLIB) && moderation.adaptive) {
		moderation.usecs = net_dim_get_rx_moderation(dim->mode, dim->profile_ix).usec;
		moderation.frames = IPOIB_ADAPTIVE_FRAMES;
	}
	return moderation;
}

static int ipoib_moderation_apply(struct ipoib_channel *ch)
{
	struct ipoib_moderation now = ipoib_moderation_of(ch);
	unsigned int i;
	int err = 0;

	for (i = 0; i < ch->nr_cqs && !err; i++)
		err = rdma_set_cq_moderation(ch->cqs[i].ibcq, now.frames, now.usecs);
	return err;
}

/*
 * Applies the interrupt moderation of @ch to its new CQ, @ibcq. A failure is ignored, because
 * the CQ works without moderation.
 */
void ipoib_moderation_add_cq(struct ipoib_channel *ch, struct ib_cq *ibcq)
{
	struct ipoib_moderation now = ipoib_moderation_of(ch);

	if (now.frames || now.usecs)
		rdma_set_cq_moderation(ibcq, now.frames, now.usecs);
}

/*
 * Applies the profile that net_dim has chosen to the channel's CQs, and then lets net_dim
 * measure again. It takes no samples until then.
 */
static void ipoib_moderation_work(struct work_struct *work)
{
	struct ipoib_channel *ch = container_of(work, struct ipoib_channel, load.dim.work);

	mutex_lock(&ch->lock);
	if (ch->moderation.adaptive)
		ipoib_moderation_apply(ch);
	mutex_unlock(&ch->lock);
	ch->load.dim.state = DIM_START_MEASURE;
}

/*
 * Passes the interrupt, packet and byte counts of @ch to net_dim. If the moderation is
 * adaptive, ipoib_poll() calls this before napi_complete_done().
 */
void ipoib_moderation_sample(struct ipoib_channel *ch)
{
	struct ipoib_channel_load *load = &ch->load;
	struct dim_sample sample = {};

	dim_update_sample(++load->interrupts, load->packets, load->bytes, &sample);
	if (IS_REACHABLE(CONFIG_DIMLIB))
		net_dim(&load->dim, &sample);
}

void ipoib_moderation_init(struct ipoib_channel *ch)
{
	ch->load.dim.mode = DIM_CQ_PERIOD_MODE_START_FROM_EQE;
	INIT_WORK(&ch->load.dim.work, ipoib_moderation_work);
}

/* Cancels net_dim's work item for @ch and restarts its measurement. NAPI must have stopped. */
void ipoib_moderation_stop(struct ipoib_channel *ch)
{
	cancel_work_sync(&ch->load.dim.work);
	ch->load.dim.state = DIM_START_MEASURE;
}

/*
 * Sets @moderation on every channel of @priv. Channels that are not in use get it too, in case
 * they come into use later.
 */
static int ipoib_moderation_set_all(struct ipoib_dev *priv, struct ipoib_moderation moderation)
{
	unsigned int i;
	int err = 0;

	for (i = 0; i < priv->max_channels; i++) {
		struct ipoib_channel *ch = &priv->channels[i];

		mutex_lock(&ch->lock);
		ch->moderation.frames = moderation.frames;
		ch->moderation.usecs = moderation.usecs;
		WRITE_ONCE(ch->moderation.adaptive, moderation.adaptive);
		if (!err)
			err = ipoib_moderation_apply(ch);
		mutex_unlock(&ch->lock);
	}

	/* Existing scripts set fixed moderation on any HCA, and expect that to succeed. */
	return err == -EOPNOTSUPP && !moderation.adaptive ? 0 : err;
}

int ipoib_moderation_set(struct ipoib_dev *priv, struct ipoib_moderation moderation)
{
	int err;

	ASSERT_RTNL();

	if (moderation.adaptive &&
	    (!IS_REACHABLE(CONFIG_DIMLIB) || !priv->port->hca->ops.modify_cq))
		return -EOPNOTSUPP;

	err = ipoib_moderation_set_all(priv, moderation);
	if (err)
		ipoib_moderation_set_all(priv, priv->moderation);
	else
		priv->moderation = moderation;
	return err;
}
