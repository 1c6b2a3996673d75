/* SPDX-License-Identifier: GPL-2.0 */
/* One RC connection (RFC 4755), which we either opened or accepted. */
#ifndef IPOIB_CONN_H
#define IPOIB_CONN_H

#include <rdma/ib_cm.h>

#include "common/snapshot.h"

struct ipoib_budget;
struct ipoib_conn;
struct ipoib_sendq;

/* Why a connection ends. Only the first reason is kept. */
enum ipoib_end {
	IPOIB_END_NONE,
	IPOIB_END_IDLE,
	IPOIB_END_ANNOUNCED,
	IPOIB_END_EVICTED,
	IPOIB_END_OUTDATED,
	IPOIB_END_RESET,
	IPOIB_END_PEER_CLOSED,
	IPOIB_END_ABORTED,
	IPOIB_END_HALF_OPEN,
	IPOIB_END_NO_ANSWER,
	IPOIB_END_NO_SERVICE,
	IPOIB_END_STALE,
	IPOIB_END_REJECTED,
	IPOIB_END_BAD_OFFER,
	IPOIB_END_NO_RESOURCES,
	IPOIB_END_QP_FAILED,
	IPOIB_END_HUNG,
	IPOIB_END_FORGOTTEN,
	IPOIB_END_CALM,
	IPOIB_END_TOO_FAR,
	IPOIB_END_STALLED,
	IPOIB_END_NO_BUFFERS,
};

/**
 * struct ipoib_conn_attr - what a connection is; anyone may read it
 * @path: the route to the peer
 * @lid: the peer's LID, from @path
 * @peer_qpn: the UD QPN in the peer's link address
 * @service: the prefix of the service ID that we ask for, if we open it
 * @remote: the peer's offer; if we open the connection, valid once it is established
 * @created: when it was created, in jiffies
 * @channel: the channel that polls it
 * @load: for an automatic connection, how busy its opener was, as in &struct ipoib_load
 * @gap_ns: if not 0, it is paced toward a plain peer, as in &struct ipoib_pacing
 * @lane: its number among the opener's connections to the acceptor
 * @accepted: whether the peer opened it
 * @automatic: whether its opener is in datagram mode, and can do without it
 */
struct ipoib_conn_attr {
	struct sa_path_rec path;
	u32 lid;
	u32 peer_qpn;
	u64 service;
	struct ipoib_offer remote;
	unsigned long created;
	unsigned int channel;
	u32 load;
	u32 gap_ns;
	u8 lane;
	bool accepted;
	bool automatic;
};

/**
 * struct ipoib_conn_ops - what a connection tells its creator, from its work items
 * @closing: it has ended, though it may receive for a few seconds more
 * @destroyed: its QP and buffers are gone; nothing may use it once this returns
 */
struct ipoib_conn_ops {
	void (*closing)(void *context);
	void (*destroyed)(void *context);
};

/* ipoib_conn_chain is called with this at each change of a connection's state. */
struct ipoib_conn_change {
	struct net_device *netdev;
	const struct ipoib_conn_attr *attr;
	enum ipoib_conn_state state;
	struct ipoib_reason reason;
};

extern struct blocking_notifier_head ipoib_conn_chain;

/* For the table of connections */
struct ipoib_conn *ipoib_conn_create(struct ipoib_dev *priv, const struct ipoib_conn_attr *attr,
				     struct ipoib_budget *ring_budget,
				     const struct ipoib_conn_ops *ops, void *context);
void ipoib_conn_open(struct ipoib_conn *conn, struct delayed_work *owner);
void ipoib_conn_accept(struct ipoib_conn *conn, struct ib_cm_id *id);
void ipoib_conn_reject_req(struct ipoib_dev *priv, struct ib_cm_id *id,
			   const struct ipoib_conn_attr *attr, bool bad_offer);

/* For the peer that owns an opened connection */
struct ipoib_sendq *ipoib_conn_sendq(struct ipoib_conn *conn);
bool ipoib_conn_delivered(struct ipoib_conn *conn);
void ipoib_conn_take_over(struct ipoib_conn *conn);
bool ipoib_conn_wind_down(struct ipoib_conn *conn);
void ipoib_conn_send_fence(struct ipoib_conn *conn);
bool ipoib_conn_fence_answered(const struct ipoib_conn *conn);
bool ipoib_conn_test_and_clear_stalled(struct ipoib_conn *conn);
void ipoib_conn_heard_from_peer(struct ipoib_conn *conn, bool announced);
bool ipoib_conn_follows_route(struct ipoib_conn *conn, struct sa_path_rec *path);
void ipoib_conn_release(struct ipoib_conn *conn);

/* For anyone */
bool ipoib_conn_end(struct ipoib_conn *conn, enum ipoib_end why);
const struct ipoib_conn_attr *ipoib_conn_attr(const struct ipoib_conn *conn);
bool ipoib_conn_established(const struct ipoib_conn *conn);
bool ipoib_conn_half_open(const struct ipoib_conn *conn);
unsigned long ipoib_conn_last_used(const struct ipoib_conn *conn);
u32 ipoib_conn_traffic(const struct ipoib_conn *conn);
u32 ipoib_conn_single_traffic(const struct ipoib_conn *conn);
bool ipoib_conn_hoards_buffers(const struct ipoib_conn *conn);
unsigned long ipoib_conn_heard_at(const struct ipoib_conn *conn);
enum ipoib_end ipoib_conn_ended(const struct ipoib_conn *conn);
struct ipoib_reason ipoib_conn_end_reason(const struct ipoib_conn *conn);
void ipoib_conn_describe(const struct ipoib_conn *conn, struct ipoib_peer_info *info);

bool ipoib_end_is_local(enum ipoib_end end);
bool ipoib_end_is_error(enum ipoib_end end);
bool ipoib_end_is_failure(enum ipoib_end end);

static inline bool ipoib_conn_idle_for(const struct ipoib_conn *conn, unsigned long time)
{
	return time_after(jiffies, ipoib_conn_last_used(conn) + time);
}

#endif
