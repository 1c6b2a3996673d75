// SPDX-License-Identifier: GPL-2.0
/*
 * Firmware may run one command at a time, in order of arrival. If a thousand
 * connections issued theirs together, a join or a new connection would wait for
 * them all. So connections take turns, and those that end have turns of their own.
 *
 * Nobody sleeps for a turn, because the sleepers of one slow HCA would use up the
 * workqueue that all HCAs share. A work item returns, and is kicked at its turn.
 */

#include "transport/turns.h"

#define IPOIB_MAKING_TURNS	4
#define IPOIB_ENDING_TURNS	2

struct ipoib_turns {
	struct workqueue_struct *wq;

	spinlock_t lock;		/* protects all below */
	unsigned int free;		/* 0 whenever anyone waits */
	struct list_head waiting[IPOIB_NR_RANKS];
};

void ipoib_turn_init(struct ipoib_turn *turn, struct ipoib_port *port, enum ipoib_turn_kind kind,
		     struct delayed_work *work)
{
	turn->turns = &port->turns[kind];
	turn->work = work;
	INIT_LIST_HEAD(&turn->node);
}

/* Returns whether it is our turn. If not, the work item is kicked when it is, and asks again. */
bool ipoib_turn_take(struct ipoib_turn *turn, enum ipoib_turn_rank rank)
{
	struct ipoib_turns *turns = turn->turns;
	bool granted;

	spin_lock(&turns->lock);
	if (!turn->granted && turns->free) {
		turns->free--;
		turn->granted = true;
	}
	granted = turn->granted;
	if (!granted && list_empty(&turn->node))
		list_add_tail(&turn->node, &turns->waiting[rank]);
	spin_unlock(&turns->lock);
	return granted;
}

static void ipoib_turns_pass_on(struct ipoib_turns *turns)
	__must_hold(&turns->lock)
{
	struct ipoib_turn *next = NULL;
	unsigned int rank;

	for (rank = 0; rank < IPOIB_NR_RANKS && !next; rank++)
		next = list_first_entry_or_null(&turns->waiting[rank], struct ipoib_turn, node);
	if (!next) {
		turns->free++;
		return;
	}
	list_del_init(&next->node);
	next->granted = true;
	mod_delayed_work(turns->wq, next->work, 0);
}

/* Ends a turn, or the wait for one. Without either it does nothing. */
void ipoib_turn_leave(struct ipoib_turn *turn)
{
	struct ipoib_turns *turns = turn->turns;

	spin_lock(&turns->lock);
	list_del_init(&turn->node);
	if (turn->granted)
		ipoib_turns_pass_on(turns);
	turn->granted = false;
	spin_unlock(&turns->lock);
}

static void ipoib_turns_init(struct ipoib_turns *turns, struct workqueue_struct *wq,
			     unsigned int count)
{
	unsigned int rank;

	turns->wq = wq;
	spin_lock_init(&turns->lock);
	turns->free = count;
	for (rank = 0; rank < IPOIB_NR_RANKS; rank++)
		INIT_LIST_HEAD(&turns->waiting[rank]);
}

int ipoib_turns_create(struct ipoib_port *port)
{
	port->turns = kcalloc(IPOIB_NR_TURN_KINDS, sizeof(*port->turns), GFP_KERNEL);
	if (!port->turns)
		return -ENOMEM;
	ipoib_turns_init(&port->turns[IPOIB_TURN_MAKING], ipoib_conn_wq, IPOIB_MAKING_TURNS);
	ipoib_turns_init(&port->turns[IPOIB_TURN_ENDING], ipoib_drain_wq, IPOIB_ENDING_TURNS);
	return 0;
}

void ipoib_turns_destroy(struct ipoib_port *port)
{
	kfree(port->turns);
}
