// SPDX-License-Identifier: GPL-2.0
/* Listens for connection requests, and ends, counts or lists connections as a set. */

#include <linux/jhash.h>
#include <linux/rtnetlink.h>

#include "ipoib_cm.h"
#include "ipoib_path.h"

#define IPOIB_MAX_CONNS_PER_GID	128
#define IPOIB_MAX_WAITING_REQS	4096

static u32 ipoib_cm_hash(struct ipoib_dev *priv, const union ib_gid *gid)
{
	return jhash(gid, sizeof(*gid), priv->qpn);
}

/*
 * The port with @gid has another LID now. What it had opened to us is dead,
 * and would make our CM reject as stale whatever reuses those QPNs.
 */
void ipoib_cm_peer_moved(struct ipoib_dev *priv, const union ib_gid *gid, u32 old_lid)
{
	struct ipoib_conn *conn;

	mutex_lock(&priv->cm->lock);
	hash_for_each_possible(priv->cm->accepted, conn, by_gid, ipoib_cm_hash(priv, gid))
		if (ipoib_gid_equal(&conn->path.dgid, gid) && ipoib_conn_lid(conn) == old_lid)
			ipoib_conn_end(conn, IPOIB_END_ABORTED);
	mutex_unlock(&priv->cm->lock);
}

/* Whether another REQ from @gid may wait for admission. */
static bool ipoib_cm_has_room(struct ipoib_cm *cm, const union ib_gid *gid, u32 hash)
{
	struct ipoib_conn *conn;
	unsigned int count = 0;

	lockdep_assert_held(&cm->lock);

	hash_for_each_possible(cm->accepted, conn, by_gid, hash)
		count += ipoib_gid_equal(&conn->path.dgid, gid);
	return cm->running && count < IPOIB_MAX_CONNS_PER_GID &&
	       cm->seats[IPOIB_SEAT_WAITING] < IPOIB_MAX_WAITING_REQS;
}

/* A listener's only event is a REQ. Returning an error destroys the new ID. */
static int ipoib_cm_got_req(struct ib_cm_id *id, const struct ib_cm_event *event)
{
	const struct ib_cm_req_event_param *req = &event->param.req_rcvd;
	struct sa_path_rec *path = req->primary_path;
	struct ipoib_dev *priv = id->context;
	struct ipoib_offer remote;
	int err = -ENOSPC;
	u32 hash;

	if (event->event != IB_CM_REQ_RECEIVED)
		return -EINVAL;

	/* The CM matches listeners by device alone. */
	if (req->port != priv->port->num || req->qp_type != IB_QPT_RC ||
	    (ntohs(path->pkey) | IPOIB_PKEY_FULL) != priv->pkey ||
	    !ipoib_wire_get_offer(event->private_data, ipoib_params.use_extension, &remote)) {
		ipoib_conn_reject(priv, id, IPOIB_END_BAD_OFFER);
		return -EPROTO;
	}

	ipoib_path_heard_from(priv, path->dgid.raw, ntohl(sa_path_get_dlid(path)));

	hash = ipoib_cm_hash(priv, &path->dgid);
	mutex_lock(&priv->cm->lock);
	if (ipoib_cm_has_room(priv->cm, &path->dgid, hash))
		err = ipoib_conn_accept(priv, id, path, &remote, hash);
	mutex_unlock(&priv->cm->lock);
	if (err)
		ipoib_conn_reject(priv, id, IPOIB_END_REFUSED);
	return err;
}

static void ipoib_cm_end_from(struct ipoib_cm *cm, unsigned int channel, enum ipoib_end why)
{
	struct ipoib_conn *conn;

	lockdep_assert_held(&cm->lock);

	list_for_each_entry(conn, &cm->conns, node)
		if (conn->qp.ch->index >= channel)
			ipoib_conn_end(conn, why);
}

void ipoib_cm_end_all(struct ipoib_dev *priv, enum ipoib_end why)
{
	mutex_lock(&priv->cm->lock);
	ipoib_cm_end_from(priv->cm, 0, why);
	mutex_unlock(&priv->cm->lock);
}

/* A @qpn of 0 is any. Returns whether there was a connection. */
bool ipoib_cm_reset_peer(struct ipoib_dev *priv, const union ib_gid *gid, u32 qpn)
{
	struct ipoib_conn *conn;
	bool found = false;

	mutex_lock(&priv->cm->lock);
	list_for_each_entry(conn, &priv->cm->conns, node)
		if (ipoib_gid_equal(&conn->path.dgid, gid) && (!qpn || conn->peer_qpn == qpn))
			found |= ipoib_conn_end(conn, IPOIB_END_RESET);
	mutex_unlock(&priv->cm->lock);
	return found;
}

static void ipoib_cm_wait_from(struct ipoib_cm *cm, unsigned int channel)
{
	for (; channel < IPOIB_MAX_CHANNELS; channel++)
		wait_var_event(cm, !atomic_read(&cm->on_channel[channel]));
}

/* New connections use the first @count channels. Those on the others are gone on return. */
void ipoib_cm_set_channels(struct ipoib_dev *priv, unsigned int count)
{
	ASSERT_RTNL();

	mutex_lock(&priv->cm->lock);
	WRITE_ONCE(priv->nr_channels, count);
	ipoib_cm_end_from(priv->cm, count, IPOIB_END_ABORTED);
	mutex_unlock(&priv->cm->lock);
	ipoib_cm_wait_from(priv->cm, count);
}

struct ipoib_cm_census ipoib_cm_census(struct ipoib_dev *priv)
{
	struct ipoib_cm_census census = {};
	struct ipoib_conn *conn;

	mutex_lock(&priv->cm->lock);
	list_for_each_entry(conn, &priv->cm->conns, node) {
		if (!ipoib_conn_established(conn))
			continue;
		census.opened += !conn->accepted;
		census.accepted += conn->accepted;
		census.extended += conn->remote.extended;
	}
	mutex_unlock(&priv->cm->lock);
	return census;
}

/* A row for each, as if its far end were a peer that we send nothing to. */
void ipoib_cm_list_accepted(struct ipoib_dev *priv, struct ipoib_rows *rows)
{
	struct ipoib_peer_row *row;
	struct ipoib_conn *conn;

	mutex_lock(&priv->cm->lock);
	list_for_each_entry(conn, &priv->cm->conns, node) {
		row = conn->accepted && ipoib_conn_established(conn) ? ipoib_rows_add(rows) : NULL;
		if (!row)
			continue;
		row->gid = conn->path.dgid;
		row->qpn = conn->peer_qpn;
		row->lid = ipoib_conn_lid(conn);
		row->state = IPOIB_PEER_PASSIVE;
		row->last_used = conn->born;
		ipoib_conn_describe(conn, row);
	}
	mutex_unlock(&priv->cm->lock);
}

static void ipoib_cm_set_running(struct ipoib_cm *cm, bool running)
{
	mutex_lock(&cm->lock);
	WRITE_ONCE(cm->running, running);
	mutex_unlock(&cm->lock);
}

/* All connections drain side by side, and are gone on return. */
void ipoib_cm_stop(struct ipoib_dev *priv)
{
	struct ipoib_cm *cm = priv->cm;
	unsigned int i;

	ASSERT_RTNL();

	ipoib_cm_set_running(cm, false);
	for (i = 0; i < ARRAY_SIZE(cm->listeners); i++) {
		if (cm->listeners[i])
			ib_destroy_cm_id(cm->listeners[i]);
		cm->listeners[i] = NULL;
	}
	ipoib_cm_end_all(priv, IPOIB_END_ABORTED);
	ipoib_cm_wait_from(cm, 0);
}

/* Connections are accepted in either mode. */
int ipoib_cm_start(struct ipoib_dev *priv)
{
	static const u64 services[] = { IPOIB_SERVICE_LINUX, IPOIB_SERVICE_RFC };
	struct ipoib_cm *cm = priv->cm;
	struct ib_cm_id *id;
	unsigned int i;
	int err = 0;

	ASSERT_RTNL();

	ipoib_cm_set_running(cm, true);
	for (i = 0; i < ARRAY_SIZE(services) && !err; i++) {
		id = ib_create_cm_id(priv->port->hca, ipoib_cm_got_req, priv);
		err = PTR_ERR_OR_ZERO(id);
		if (!err) {
			cm->listeners[i] = id;
			err = ib_cm_listen(id, cpu_to_be64(services[i] | priv->qpn));
		}
	}
	if (err)
		ipoib_cm_stop(priv);
	return err;
}

int ipoib_cm_create(struct ipoib_dev *priv, int (*admit)(struct ipoib_conn *conn))
{
	struct ipoib_cm *cm = kzalloc(sizeof(*cm), GFP_KERNEL);

	if (!cm)
		return -ENOMEM;

	cm->admit = admit;
	mutex_init(&cm->lock);
	INIT_LIST_HEAD(&cm->conns);
	priv->cm = cm;
	return 0;
}

void ipoib_cm_destroy(struct ipoib_dev *priv)
{
	kfree(priv->cm);
}
