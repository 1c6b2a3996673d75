// SPDX-License-Identifier: GPL-2.0
/* Picks idle and half-open connections, and those that must make room. */

#include "ipoib_conn.h"
#include "ipoib_peers.h"
#include "ipoib_rc.h"
#include "ipoib_reaper.h"

#define IPOIB_HALF_OPEN_TIME	(30 * HZ)
#define IPOIB_MAX_SRQ_CONNS	32768

/* Connections above the limit that have ended, and only wait out their senders. */
#define IPOIB_SEAT_RESERVE	8

#define IPOIB_EVICT_IDLE_TIME	HZ
#define IPOIB_WAIT_FOR_VICTIM	(3 * HZ / 2)
#define IPOIB_WAIT_FOR_ROOM	(5 * HZ)

struct ipoib_reaper {
	struct ipoib_dev *priv;
	struct delayed_work work;
	unsigned long swept_at;
};

static bool ipoib_conn_idle_for(const struct ipoib_conn *conn, unsigned long time)
{
	return time_after(jiffies, READ_ONCE(conn->qp.last_used) + time);
}

/*
 * The least recently used of those idle for a second. Linux's driver never
 * falls back to UD, so for a plain newcomer a busy extended peer will also do.
 */
static struct ipoib_conn *ipoib_reaper_pick_victim(struct ipoib_conn *newcomer)
{
	struct ipoib_conn *conn, *victim = NULL;

	list_for_each_entry(conn, &newcomer->priv->cm->conns, node) {
		if (conn->seat != IPOIB_SEAT_TAKEN)
			continue;
		if (!ipoib_conn_idle_for(conn, IPOIB_EVICT_IDLE_TIME) &&
		    (!conn->remote.extended || newcomer->remote.extended))
			continue;
		if (!victim || time_before(READ_ONCE(conn->qp.last_used),
					   READ_ONCE(victim->qp.last_used)))
			victim = conn;
	}
	return victim;
}

static bool ipoib_reaper_evict_for(struct ipoib_conn *newcomer)
{
	struct ipoib_conn *victim = ipoib_reaper_pick_victim(newcomer);

	if (!victim)
		return false;

	ipoib_conn_end(victim, IPOIB_END_EVICTED);
	ipoib_conn_set_seat(victim, IPOIB_SEAT_LEAVING);
	newcomer->made_room = true;
	return true;
}

/* Only for one that has a seat: a crowd that waits must not tie up the budget. */
static bool ipoib_reaper_find_memory(struct ipoib_conn *conn)
{
	struct ipoib_dev *priv = conn->priv;

	if (priv->use_srq || ipoib_recvq_reserve(&conn->qp, IPOIB_RC_FIRST_BUFFERS))
		return true;

	/* A victim's seat is free at once, but its memory only when it has gone. */
	if (!conn->made_room || !priv->cm->seats[IPOIB_SEAT_LEAVING])
		ipoib_reaper_evict_for(conn);
	return false;
}

/* Whether a REQ may have a connection now, later (-EAGAIN), or not at all. */
int ipoib_reaper_admit(struct ipoib_conn *conn)
{
	struct ipoib_dev *priv = conn->priv;
	unsigned int limit = priv->use_srq ? IPOIB_MAX_SRQ_CONNS : ipoib_params.max_nonsrq_conn_qp;
	unsigned int *seats = priv->cm->seats;
	unsigned long patience = 0;

	lockdep_assert_held(&priv->cm->lock);

	if (seats[IPOIB_SEAT_TAKEN] + seats[IPOIB_SEAT_LEAVING] < limit + IPOIB_SEAT_RESERVE) {
		if (seats[IPOIB_SEAT_TAKEN] >= limit)
			ipoib_reaper_evict_for(conn);
		if (seats[IPOIB_SEAT_TAKEN] < limit && ipoib_reaper_find_memory(conn))
			return 0;
	}

	if (conn->made_room || (!conn->remote.extended && seats[IPOIB_SEAT_LEAVING]))
		patience = IPOIB_WAIT_FOR_ROOM;
	else if (!conn->remote.extended && seats[IPOIB_SEAT_TAKEN])
		patience = IPOIB_WAIT_FOR_VICTIM;
	return time_before(jiffies, conn->born + patience) ? -EAGAIN : -ENOSPC;
}

static void ipoib_reaper_sweep(struct ipoib_dev *priv, unsigned long idle_time)
{
	struct ipoib_conn *conn;

	mutex_lock(&priv->cm->lock);
	list_for_each_entry(conn, &priv->cm->conns, node) {
		if (!ipoib_conn_established(conn)) {
			if (!READ_ONCE(conn->end) && !READ_ONCE(conn->qp.received) &&
			    time_after(jiffies, conn->born + min_t(unsigned long, idle_time,
								   IPOIB_HALF_OPEN_TIME)))
				ipoib_conn_end(conn, IPOIB_END_HALF_OPEN);
		} else if (ipoib_conn_idle_for(conn, idle_time + conn->accepted * idle_time / 2)) {
			/* The opener goes first, as it knows that nothing is on its way. */
			ipoib_conn_end(conn, IPOIB_END_IDLE);
		}
	}
	mutex_unlock(&priv->cm->lock);

	ipoib_peers_expire(priv);
}

static void ipoib_reaper_work(struct work_struct *work)
{
	struct ipoib_reaper *reaper = container_of(work, struct ipoib_reaper, work.work);
	unsigned long idle_time = ipoib_idle_time();
	struct ipoib_dev *priv = reaper->priv;
	unsigned int i;

	if (jiffies - reaper->swept_at >= idle_time / 16) {
		reaper->swept_at = jiffies;
		ipoib_reaper_sweep(priv, idle_time);
	}

	/* A channel that only receives has no progress timer to miss an interrupt. */
	mutex_lock(&priv->cm->lock);
	for (i = 0; i < priv->nr_channels; i++)
		ipoib_channel_poll_now(&priv->channels[i]);
	mutex_unlock(&priv->cm->lock);

	ipoib_run_at(&reaper->work, round_jiffies(jiffies + HZ));
}

void ipoib_reaper_start(struct ipoib_dev *priv)
{
	priv->reaper->swept_at = jiffies;
	ipoib_run_at(&priv->reaper->work, jiffies + HZ);
}

void ipoib_reaper_stop(struct ipoib_dev *priv)
{
	cancel_delayed_work_sync(&priv->reaper->work);
}

int ipoib_reaper_create(struct ipoib_dev *priv)
{
	priv->reaper = kzalloc(sizeof(*priv->reaper), GFP_KERNEL);
	if (!priv->reaper)
		return -ENOMEM;
	priv->reaper->priv = priv;
	INIT_DELAYED_WORK(&priv->reaper->work, ipoib_reaper_work);
	return 0;
}

void ipoib_reaper_destroy(struct ipoib_dev *priv)
{
	kfree(priv->reaper);
}
