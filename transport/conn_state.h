/* SPDX-License-Identifier: GPL-2.0 */
/* The connection object, for the files that make it up. */
#ifndef IPOIB_CONN_STATE_H
#define IPOIB_CONN_STATE_H

#include "queue/qp.h"
#include "transport/conn.h"

#define IPOIB_SENDER_LINGER	HZ

/* Bits in conn->events */
enum conn_event {
	CONN_GOT_REP,
	CONN_GOT_RTU,
	CONN_STOP_LINGERING,
	CONN_ABORTED,
	CONN_STALLED,
	CONN_FENCE_ANSWERED,
	CONN_HEARD,
};

struct ipoib_conn {
	struct ipoib_qp qp;
	struct ipoib_conn_attr attr;
	struct ipoib_dev *priv;
	const struct ipoib_conn_ops *ops;
	void *context;

	enum ipoib_conn_state state;
	enum ipoib_end end;
	const char *detail;		/* a REJ's reason, or the limit that ended the connection */
	unsigned long events;
	unsigned long closing_since;
	struct delayed_work work;
	struct ib_cm_id *id;
	u32 psn;
	u32 local_qpn, remote_qpn;	/* valid once it is established */

	/*
	 * Valid while CONN_HEARD is set: when the peer sent ARP, ND or a REQ while we had sends
	 * outstanding, and the send ring's tail at that moment. As long as the tail stays
	 * there, the peer has acknowledged nothing since.
	 */
	unsigned long heard_at;
	u32 heard_tail;

	/* Only the owner, the struct ipoib_peer that opened the connection, uses these. */
	struct ipoib_handover *handover;
	bool fence_sent;
	u32 fence_end;			/* equals sq.head if the fence is known to be last */
	unsigned long wind_down_until;	/* or 0 */

	bool awaited_status;
	bool draining;			/* @work has handed over to @drain_work */
	struct work_struct drain_work;

	/* A connection that we opened is not freed until its owner releases it. */
	spinlock_t owner_lock;		/* protects @owner */
	struct delayed_work *owner;	/* kicked whenever the owner may have to act */
};

/* conn.c */
void ipoib_conn_set_state(struct ipoib_conn *conn, enum ipoib_conn_state state);

/* conn_handshake.c */
int ipoib_conn_send_req(struct ipoib_conn *conn);
int ipoib_conn_send_rep(struct ipoib_conn *conn);
int ipoib_conn_send_rtu(struct ipoib_conn *conn);
void ipoib_conn_await_rtu(struct ipoib_conn *conn);

/* conn_owner.c */
void ipoib_conn_check_doubt(struct ipoib_conn *conn);

static inline void ipoib_conn_kick(struct ipoib_conn *conn)
{
	mod_delayed_work(conn->priv->port->conn_wq, &conn->work, 0);
}

/*
 * Runs the work item after @delay. If it is pending already, it keeps its time, so this never
 * postpones an ipoib_conn_kick().
 */
static inline void ipoib_conn_run_in(struct ipoib_conn *conn, unsigned long delay)
{
	queue_delayed_work(conn->priv->port->conn_wq, &conn->work, delay);
}

static inline void ipoib_conn_post_event(struct ipoib_conn *conn, enum conn_event event)
{
	if (!test_and_set_bit(event, &conn->events))
		ipoib_conn_kick(conn);
}

#endif
