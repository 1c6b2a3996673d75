// SPDX-License-Identifier: GPL-2.0
/*
 * The reaper looks for idle and half-open connections and for unused peers,
 * sixteen times in each conn_idle_time. It only tells them to end; each then
 * takes itself down on its own work item, and a later sweep frees its CQ.
 * Automatic connections are reviewed every second.
 */

#include "dest/peer.h"
#include "dest/reaper.h"
#include "ipoib_auto.h"
#include "ipoib_cm.h"
#include "queue/channel.h"

#define IPOIB_HALF_OPEN_TIME		(30UL * HZ)
#define IPOIB_SWEEPS_PER_IDLE_TIME	16

static void ipoib_reap_conn(struct ipoib_conn *conn, void *unused)
{
	const struct ipoib_conn_attr *attr = ipoib_conn_attr(conn);
	unsigned long idle_time = ipoib_idle_time();

	if (ipoib_conn_half_open(conn)) {
		if (time_after(jiffies, attr->created + min(idle_time, IPOIB_HALF_OPEN_TIME)))
			ipoib_conn_end(conn, IPOIB_END_HALF_OPEN);
		return;
	}

	/* Let the opener close first, because only it knows that no packet is in flight. */
	if (attr->accepted)
		idle_time += idle_time / 2;
	if (ipoib_conn_established(conn) && ipoib_conn_idle_for(conn, idle_time))
		ipoib_conn_end(conn, IPOIB_END_IDLE);
}

static void ipoib_reaper_work(struct work_struct *work)
{
	struct ipoib_dev *priv = container_of(work, struct ipoib_dev, reaper.work);

	if (jiffies - priv->swept_at >= ipoib_idle_time() / IPOIB_SWEEPS_PER_IDLE_TIME) {
		priv->swept_at = jiffies;
		ipoib_cm_for_each(priv, ipoib_reap_conn, NULL);
		ipoib_peers_expire(priv);
		ipoib_channels_trim_cqs(priv);
	}

	ipoib_auto_review(priv);
	ipoib_run_at(&priv->reaper, round_jiffies(jiffies + HZ));
}

/* The reaper must not be running. */
void ipoib_reaper_start(struct ipoib_dev *priv)
{
	INIT_DELAYED_WORK(&priv->reaper, ipoib_reaper_work);
	priv->swept_at = jiffies;
	ipoib_run_at(&priv->reaper, jiffies + HZ);
}

void ipoib_reaper_stop(struct ipoib_dev *priv)
{
	cancel_delayed_work_sync(&priv->reaper);
}
