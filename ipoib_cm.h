/* SPDX-License-Identifier: GPL-2.0 */
/* Connections (RFC 4755), in both roles. */
#ifndef IPOIB_CM_H
#define IPOIB_CM_H

#include <rdma/ib_cm.h>

#include "ipoib_qp.h"

enum ipoib_conn_state {
	IPOIB_CONN_OPENING,	/* we are about to send a REQ */
	IPOIB_CONN_REQUESTED,	/* and wait for the REP */
	IPOIB_CONN_ADMITTING,	/* a REQ came, and waits for room */
	IPOIB_CONN_REPLIED,	/* we receive, and wait for the RTU */
	IPOIB_CONN_ESTABLISHED,
	IPOIB_CONN_CLOSING,
};

/* Why a connection ends. The first reason given stands. */
enum ipoib_end {
	IPOIB_END_NONE,

	/* Orderly: what is on its way still arrives. */
	IPOIB_END_IDLE,
	IPOIB_END_EVICTED,
	IPOIB_END_OUTDATED,	/* its path, the mode or a setting changed */
	IPOIB_END_PEER_CLOSED,

	IPOIB_END_ABORTED,	/* its link, its channel or a LID is gone */
	IPOIB_END_HALF_OPEN,
	IPOIB_END_NO_ANSWER,
	IPOIB_END_NO_SERVICE,
	IPOIB_END_STALE,
	IPOIB_END_REJECTED,
	IPOIB_END_REFUSED,
	IPOIB_END_BAD_OFFER,
	IPOIB_END_NO_RESOURCES,
	IPOIB_END_QP_FAILED,
	IPOIB_END_HUNG,
};

/* Bits in conn->events. Callbacks set them; the owner takes the last two. */
enum ipoib_conn_event {
	IPOIB_CONN_GOT_REP,
	IPOIB_CONN_GOT_RTU,
	IPOIB_CONN_STOP_LINGERING,
	IPOIB_CONN_STALLED,
	IPOIB_CONN_FENCE_ANSWERED,
};

/* What an accepted connection counts against. */
enum ipoib_seat {
	IPOIB_SEAT_WAITING,
	IPOIB_SEAT_TAKEN,
	IPOIB_SEAT_LEAVING,	/* it has ended, and may still receive */
	IPOIB_NR_SEATS
};

/*
 * Only the connection's work item changes its state, and in the end frees it.
 * One that we opened has an owner too, and lives until that releases it.
 */
struct ipoib_conn {
	struct ipoib_qp qp;
	struct ipoib_offer remote;
	u8 lane;
	bool accepted;
	bool made_room;			/* another was evicted for it */
	enum ipoib_conn_state state;
	enum ipoib_end end;
	unsigned long events;
	unsigned long born;
	unsigned long closing_since;

	struct ipoib_dev *priv;
	struct delayed_work work;
	struct ib_cm_id *id;
	struct sa_path_rec path;
	u64 service_id;
	u32 psn;

	spinlock_t owner_lock;		/* owner */
	struct delayed_work *owner;	/* kicked when there is news */

	/* Under cm->lock. */
	struct list_head node;
	struct hlist_node by_gid;
	enum ipoib_seat seat;
};

struct ipoib_cm {
	/* Under the lock. Returns 0, -EAGAIN to be asked again, or a refusal. */
	int (*admit)(struct ipoib_conn *conn);
	struct ib_cm_id *listeners[2];	/* RTNL */
	atomic_t on_channel[IPOIB_MAX_CHANNELS];

	struct mutex lock;		/* all below, and changes to priv->nr_channels */
	bool running;
	struct list_head conns;
	DECLARE_HASHTABLE(accepted, 8);
	unsigned int seats[IPOIB_NR_SEATS];
};

struct ipoib_cm_census {
	u64 opened;
	u64 accepted;
	u64 extended;
};

int ipoib_cm_create(struct ipoib_dev *priv, int (*admit)(struct ipoib_conn *conn));
void ipoib_cm_destroy(struct ipoib_dev *priv);
int ipoib_cm_start(struct ipoib_dev *priv);
void ipoib_cm_stop(struct ipoib_dev *priv);
void ipoib_cm_set_channels(struct ipoib_dev *priv, unsigned int count);
void ipoib_cm_end_all(struct ipoib_dev *priv, enum ipoib_end why);
void ipoib_cm_peer_moved(struct ipoib_dev *priv, struct sa_path_rec *old);
struct ipoib_cm_census ipoib_cm_census(struct ipoib_dev *priv);

struct ipoib_conn *ipoib_conn_open(struct ipoib_dev *priv, const struct sa_path_rec *path,
				   u64 service_id, u8 lane, struct delayed_work *owner);
void ipoib_conn_release(struct ipoib_conn *conn);
bool ipoib_conn_end(struct ipoib_conn *conn, enum ipoib_end why);
void ipoib_conn_set_seat(struct ipoib_conn *conn, enum ipoib_seat seat);

static inline bool ipoib_conn_established(const struct ipoib_conn *conn)
{
	/* Pairs with ipoib_conn_set_state(): what the handshake learned is visible. */
	return smp_load_acquire(&conn->state) == IPOIB_CONN_ESTABLISHED;
}

#endif
