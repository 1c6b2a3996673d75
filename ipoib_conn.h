/* SPDX-License-Identifier: GPL-2.0 */
/* One connection (RFC 4755), in either role. */
#ifndef IPOIB_CONN_H
#define IPOIB_CONN_H

#include <rdma/ib_cm.h>

#include "ipoib_qp.h"
#include "ipoib_rows.h"

/* Why a connection ends. The first reason given stands. */
enum ipoib_end {
	IPOIB_END_NONE,

	/* Orderly: what is on its way still arrives. */
	IPOIB_END_IDLE,
	IPOIB_END_EVICTED,
	IPOIB_END_OUTDATED,	/* its path, the mode or a setting changed */
	IPOIB_END_RESET,
	IPOIB_END_PEER_CLOSED,

	IPOIB_END_ABORTED,	/* its link, its channel or a LID is gone */

	/* Errors. */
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
	u32 peer_qpn;			/* in its link address */
	u8 lane;
	bool accepted;
	bool made_room;			/* another was evicted for it */
	enum ipoib_conn_state state;
	enum ipoib_end end;
	const char *rejection;		/* the reason in the peer's REJ */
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

/* An interface's connections. Each enters itself here, and leaves when it is freed. */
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

/* Called with each connection that changes state, by its work item. */
extern struct blocking_notifier_head ipoib_conn_chain;

struct ipoib_conn *ipoib_conn_open(struct ipoib_dev *priv, const struct sa_path_rec *path,
				   u64 service_id, u8 lane, struct delayed_work *owner);
int ipoib_conn_accept(struct ipoib_dev *priv, struct ib_cm_id *id, const struct sa_path_rec *path,
		      const struct ipoib_offer *remote, u32 hash);
void ipoib_conn_reject(struct ipoib_dev *priv, struct ib_cm_id *id, enum ipoib_end why);
void ipoib_conn_release(struct ipoib_conn *conn);
bool ipoib_conn_end(struct ipoib_conn *conn, enum ipoib_end why);
void ipoib_conn_set_seat(struct ipoib_conn *conn, enum ipoib_seat seat);
struct ipoib_words ipoib_conn_why(const struct ipoib_conn *conn);
void ipoib_conn_describe(const struct ipoib_conn *conn, struct ipoib_peer_row *row);

static inline u32 ipoib_conn_lid(struct ipoib_conn *conn)
{
	return ntohl(sa_path_get_dlid(&conn->path));
}

/* For a reason that says nothing of the peer, so another may follow at once. */
static inline bool ipoib_conn_ended_by_us(const struct ipoib_conn *conn)
{
	return conn->end == IPOIB_END_OUTDATED || conn->end == IPOIB_END_RESET ||
	       conn->end == IPOIB_END_ABORTED;
}

static inline bool ipoib_conn_established(const struct ipoib_conn *conn)
{
	/* Pairs with ipoib_conn_set_state(): what the handshake learned is visible. */
	return smp_load_acquire(&conn->state) == IPOIB_CONN_ESTABLISHED;
}

#endif
