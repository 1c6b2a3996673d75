/* SPDX-License-Identifier: GPL-2.0 */
/* Limits how many connections of a port issue firmware commands at once. */
#ifndef IPOIB_TURNS_H
#define IPOIB_TURNS_H

#include "ipoib.h"

enum ipoib_turn_kind {
	IPOIB_TURN_MAKING,	/* for a work item on ipoib_conn_wq */
	IPOIB_TURN_ENDING,	/* for one on ipoib_drain_wq */
	IPOIB_NR_TURN_KINDS
};

/* Who goes first */
enum ipoib_turn_rank {
	IPOIB_RANK_FINISHING,	/* this is the connection's last turn */
	IPOIB_RANK_ORDINARY,
	IPOIB_RANK_CROWD,	/* it is one of many from the same remote port */
	IPOIB_NR_RANKS
};

/* One work item's claim to a turn. Under the lock of @turns. */
struct ipoib_turn {
	struct ipoib_turns *turns;
	struct delayed_work *work;
	struct list_head node;
	bool granted;
};

int ipoib_turns_create(struct ipoib_port *port);
void ipoib_turns_destroy(struct ipoib_port *port);

void ipoib_turn_init(struct ipoib_turn *turn, struct ipoib_port *port, enum ipoib_turn_kind kind,
		     struct delayed_work *work);
bool ipoib_turn_take(struct ipoib_turn *turn, enum ipoib_turn_rank rank);
void ipoib_turn_leave(struct ipoib_turn *turn);

#endif
