// SPDX-License-Identifier: GPL-2.0
/*
 * Connected mode (RFC 4755).
 *
 * Two hosts talk over a pair of RC connections: each sends only on the one that it
 * opened, because the in-tree driver cannot receive on a connection that it opened. A
 * peer (dest/) calls ipoib_cm_connect() when it has a packet to send. The other host
 * hears the REQ on a service ID made of its UD QPN, and decides here whether it has
 * room. From then on each connection runs by itself (transport/conn.c).
 *
 * This file keeps the table of all of an interface's connections, and so decides
 * what they may cost. With an SRQ they share their receive buffers and are cheap.
 * Without one, each has a ring of 64 KiB buffers, so max_nonsrq_conn_qp limits
 * their number and max_receive_buffer their memory. At a limit, a new connection
 * evicts an idle one or is refused. A rejected peer that runs this driver carries
 * on by UD, and so do we when we may open no more connections. Automatic connections
 * have limits of their own, in ipoib_auto.c.
 *
 * A REQ is admitted or rejected in its handler, and a rejected one leaves nothing
 * behind. So a flood of REQs holds no more memory than the limits allow.
 */

#include <linux/jhash.h>
#include <linux/rtnetlink.h>

#include "common/budget.h"
#include "common/limit.h"
#include "ipoib_cm.h"
#include "ipoib_cm_table.h"
#include "sa/path.h"
#include "transport/rc.h"

/*
 * An evicted connection keeps its QP for a while, and the new one does not wait for the
 * QP to go. So closing connections may exceed a limit by this fraction of the limit, or
 * by IPOIB_MIN_CLOSING if that is more.
 */
#define IPOIB_CLOSING_FRACTION	16
#define IPOIB_MIN_CLOSING	8U

#define IPOIB_EVICT_IDLE_TIME	HZ
#define IPOIB_RESTART_IDLE_TIME	(3 * HZ / 4)

struct ipoib_cm {
	struct ipoib_dev *priv;
	struct ib_cm_id *listeners[4];		/* under RTNL */
	atomic_t on_channel[IPOIB_MAX_CHANNELS];

	struct mutex *lock;	/* the port's; for all below, and changes to priv->nr_channels */
	struct list_head all;
	struct ipoib_cm_side opened;
	struct ipoib_cm_side accepted;
};

static struct ipoib_cm_side *ipoib_cm_side(struct ipoib_cm *cm, const struct ipoib_conn_attr *attr)
{
	struct ipoib_port *port = cm->priv->port;

	if (attr->automatic)
		return attr->accepted ? &port->auto_accepted : &port->auto_opened;
	return attr->accepted ? &cm->accepted : &cm->opened;
}

static struct ipoib_budget *ipoib_cm_budget(struct ipoib_cm *cm, const struct ipoib_conn_attr *attr)
{
	return attr->automatic ? &cm->priv->port->auto_budget : &cm->priv->port->receive_budget;
}

static void ipoib_cm_conn_closing(void *context)
{
	struct ipoib_cm_entry *entry = context;

	mutex_lock(&entry->priv->port->cm_lock);
	ipoib_sampler_remove(&entry->side->live, &entry->live);
	mutex_unlock(&entry->priv->port->cm_lock);
}

static void ipoib_cm_conn_destroyed(void *context)
{
	struct ipoib_cm_entry *entry = context;
	const struct ipoib_conn_attr *attr = ipoib_conn_attr(entry->conn);
	struct ipoib_cm *cm = entry->priv->cm;

	mutex_lock(cm->lock);
	list_del(&entry->node);
	entry->side->count--;
	ipoib_budget_refund(ipoib_cm_budget(cm, attr), entry->ring_bytes);
	mutex_unlock(cm->lock);
	kfree(entry);

	/* The waiter may free @cm at once, but wake_up_var() uses only its address. */
	if (atomic_dec_and_test(&cm->on_channel[attr->channel]))
		wake_up_var(cm);
}

static const struct ipoib_conn_ops ipoib_cm_conn_ops = {
	.closing	= ipoib_cm_conn_closing,
	.destroyed	= ipoib_cm_conn_destroyed,
};

/*
 * Spreads peers over the channels, and puts a peer's lanes on neighbouring ones. Both
 * directions use this function, so the channel that sends our lane N to a peer also
 * receives its lane N, and one CPU sees a socket's completions and its ACKs.
 */
static unsigned int ipoib_cm_choose_channel(struct ipoib_cm *cm, const struct ipoib_conn_attr *attr)
{
	u32 hash = jhash(&attr->path.dgid, sizeof(attr->path.dgid), attr->peer_qpn);
	unsigned int count = cm->priv->nr_channels;

	return (hash % count + attr->lane) % count;
}

/*
 * Creates a connection and enters it in the table. Returns ERR_PTR(-ENOBUFS) if
 * its budget does not allow the buffers that it starts with, or -ENOMEM.
 */
static struct ipoib_conn *ipoib_cm_add(struct ipoib_cm *cm, struct ipoib_conn_attr *attr)
{
	struct ipoib_budget *budget = ipoib_cm_budget(cm, attr);
	long ring_bytes = ipoib_rc_first_ring_bytes(cm->priv, attr->accepted);
	struct ipoib_cm_entry *entry;

	lockdep_assert_held(cm->lock);

	if (!ipoib_budget_charge(budget, ring_bytes, ipoib_left_to_parent(cm->priv, budget)))
		return ERR_PTR(-ENOBUFS);
	entry = kzalloc(sizeof(*entry), GFP_NOIO);
	if (!entry)
		goto refund;
	attr->channel = ipoib_cm_choose_channel(cm, attr);
	entry->conn = ipoib_conn_create(cm->priv, attr, budget, &ipoib_cm_conn_ops, entry);
	if (!entry->conn)
		goto free_entry;

	entry->priv = cm->priv;
	entry->ring_bytes = ring_bytes;
	entry->side = ipoib_cm_side(cm, attr);
	entry->side->count++;
	INIT_LIST_HEAD(&entry->live);
	ipoib_sampler_add(&entry->side->live, &entry->live);
	list_add_tail(&entry->node, &cm->all);
	atomic_inc(&cm->on_channel[attr->channel]);
	if (attr->automatic) {
		entry->load = (struct ipoib_load){ attr->load, jiffies };
		entry->busy_at = jiffies;
	}
	return entry->conn;

free_entry:
	kfree(entry);
refund:
	ipoib_budget_refund(budget, ring_bytes);
	return ERR_PTR(-ENOMEM);
}

static struct ipoib_conn *ipoib_cm_live_conn(struct list_head *live)
{
	return list_entry(live, struct ipoib_cm_entry, live)->conn;
}

/*
 * Rates a connection for eviction by ipoib_sampler_pick(). Returns the jiffies since its last
 * use, or -1, which protects it, if it was used within IPOIB_EVICT_IDLE_TIME.
 */
static long ipoib_cm_rate_idle(struct list_head *live)
{
	long unused = ipoib_unused_for(ipoib_conn_last_used(ipoib_cm_live_conn(live)));

	return unused > IPOIB_EVICT_IDLE_TIME ? unused : -1;
}

/*
 * Like ipoib_cm_rate_idle(), for making room for a plain REQ: even a busy connection may be
 * evicted if it is extended, though idle ones go first. An extended peer falls back to UD when
 * it has no connection, but the in-tree driver does not.
 */
static long ipoib_cm_rate_for_plain(struct list_head *live)
{
	long rating = ipoib_cm_rate_idle(live);

	if (rating < 0 && ipoib_conn_attr(ipoib_cm_live_conn(live))->remote.extended)
		return 0;
	return rating;
}

/*
 * Evicts a connection of @side to make room for one with @attr. Returns false if it finds no
 * connection that may be evicted.
 */
static bool ipoib_cm_evict(struct ipoib_cm_side *side, const struct ipoib_conn_attr *attr)
{
	bool plain_req = attr->accepted && !attr->remote.extended;
	struct list_head *victim;

	victim = ipoib_sampler_pick(&side->live,
				    plain_req ? ipoib_cm_rate_for_plain : ipoib_cm_rate_idle, 0);
	if (!victim)
		return false;
	ipoib_cm_evict_entry(list_entry(victim, struct ipoib_cm_entry, live));
	return true;
}

/*
 * Returns whether @side, which may have @most live connections, has room for a new one with
 * @attr. If @side already has that many, reports @limit as reached and tries to evict one.
 */
static bool ipoib_cm_make_room(struct ipoib_cm *cm, struct ipoib_cm_side *side, unsigned int most,
			       enum ipoib_limit limit, const struct ipoib_conn_attr *attr)
{
	unsigned int closing = max(most / IPOIB_CLOSING_FRACTION, IPOIB_MIN_CLOSING);

	lockdep_assert_held(cm->lock);

	/*
	 * Refuse if too many connections are still closing. The live ones alone can exceed
	 * @most, if an admin has lowered the limit.
	 */
	if (side->count >= max(most, side->live.count) + closing)
		return false;
	if (side->live.count < most)
		return true;
	ipoib_limit_reached(cm->priv, limit);
	return ipoib_cm_evict(side, attr);
}

/* Reports @limit, and returns it as the reason why there is no connection with @attr. */
static struct ipoib_reason ipoib_cm_no_room(struct ipoib_cm *cm, const struct ipoib_conn_attr *attr,
					    enum ipoib_limit limit)
{
	const char *what = attr->accepted ? "we have no room" : "limit reached";

	ipoib_limit_reached(cm->priv, limit);
	return (struct ipoib_reason){ what, ipoib_limit_text(limit) };
}

/*
 * The lowest lane number that none of our connections to the peer has. Both hosts number
 * their lanes from 0, whichever TX queues the lanes serve. So the two directions use the
 * same numbers, and ipoib_cm_choose_channel() puts our lane N and the peer's lane N on one
 * channel.
 */
static u8 ipoib_cm_free_lane(struct ipoib_cm *cm, const struct ipoib_conn_attr *attr)
{
	struct ipoib_cm_entry *entry;
	unsigned long taken = 0;

	lockdep_assert_held(cm->lock);

	list_for_each_entry(entry, &ipoib_cm_side(cm, attr)->live.members, live) {
		const struct ipoib_conn_attr *other = ipoib_conn_attr(entry->conn);

		if (entry->priv == cm->priv && ipoib_same_peer(other, attr))
			taken |= BIT(other->lane);
	}
	return find_first_zero_bit(&taken, IPOIB_MAX_CHANNELS - 1);
}

/*
 * Adds an automatic connection, opened or accepted. Returns NULL if ipoib_auto_has_room()
 * refuses it, if the port's auto_budget is too low, or if an allocation fails.
 */
static struct ipoib_conn *ipoib_cm_add_automatic(struct ipoib_cm *cm, struct ipoib_conn_attr *attr)
{
	struct ipoib_conn *conn;

	if (!ipoib_auto_has_room(cm->priv, ipoib_cm_side(cm, attr), attr))
		return NULL;
	conn = ipoib_cm_add(cm, attr);
	return IS_ERR(conn) ? NULL : conn;
}

/*
 * Adds a connection that is not automatic, opened or accepted. Returns NULL and sets @error if
 * its side's limit or the receive memory budget leaves no room for it, or if an allocation fails.
 */
static struct ipoib_conn *ipoib_cm_add_ordinary(struct ipoib_cm *cm, struct ipoib_conn_attr *attr,
						enum ipoib_cm_purpose purpose,
						struct ipoib_reason *error)
{
	unsigned int most = READ_ONCE(ipoib_params.max_opened_conns);
	enum ipoib_limit limit = IPOIB_LIMIT_OPENED_CONNECTIONS;
	struct ipoib_cm_side *side = ipoib_cm_side(cm, attr);
	struct ipoib_conn *conn;

	if (attr->accepted) {
		limit = IPOIB_LIMIT_ACCEPTED_CONNECTIONS;
		most = READ_ONCE(ipoib_params.max_accepted_conns);
		if (!cm->priv->use_srq)
			most = min_t(u32, most, ipoib_params.max_nonsrq_conn_qp);
	}

	/* Extra lanes leave the last quarter of max_opened_conns to peers' first connections. */
	if ((purpose == IPOIB_CM_LANE && side->live.count >= most - most / 4) ||
	    !ipoib_cm_make_room(cm, side, most, limit, attr)) {
		*error = ipoib_cm_no_room(cm, attr, limit);
		return NULL;
	}

	conn = ipoib_cm_add(cm, attr);
	if (!IS_ERR(conn))
		return conn;
	if (PTR_ERR(conn) != -ENOBUFS) {
		*error = (struct ipoib_reason){ "we have no memory for a connection" };
		return NULL;
	}

	*error = ipoib_cm_no_room(cm, attr, IPOIB_LIMIT_RECEIVE_MEMORY);
	/*
	 * A victim gives its memory back only when it has closed. That is too late for
	 * this REQ, but serves the peer's next REQ. Until then the peer may ask many
	 * times, so only one connection closes at a time.
	 */
	if (attr->accepted && side->count == side->live.count)
		ipoib_cm_evict(side, attr);
	return NULL;
}

/**
 * ipoib_cm_connect() - open a connection
 * @priv: the interface
 * @attr: the caller sets path, service, peer_qpn, automatic, load and gap_ns; we set the rest
 * @purpose: what the connection is for
 * @owner: a work item to kick whenever something happens to the connection
 * @error: set to the reason if there is no connection, unless it was to be automatic
 *
 * Whether the handshake succeeds or not, the connection stays allocated until
 * the caller passes it to ipoib_conn_release().
 *
 * Return: the connection, or NULL if a limit on connections or on receive memory leaves no
 * room for it, or if an allocation fails.
 */
struct ipoib_conn *ipoib_cm_connect(struct ipoib_dev *priv, struct ipoib_conn_attr *attr,
				    enum ipoib_cm_purpose purpose, struct delayed_work *owner,
				    struct ipoib_reason *error)
{
	struct ipoib_cm *cm = priv->cm;
	struct ipoib_conn *conn;

	mutex_lock(cm->lock);
	if (purpose == IPOIB_CM_LANE)
		attr->lane = ipoib_cm_free_lane(cm, attr);
	conn = attr->automatic ? ipoib_cm_add_automatic(cm, attr) :
				 ipoib_cm_add_ordinary(cm, attr, purpose, error);
	if (conn)
		ipoib_conn_open(conn, owner);
	mutex_unlock(cm->lock);
	return conn;
}

/*
 * Accepts the REQ on @id with a new connection, which takes @id over. Returns false if the
 * caller must reject the REQ. @why is then set to the reason.
 */
static bool ipoib_cm_admit(struct ipoib_cm *cm, struct ib_cm_id *id, struct ipoib_conn_attr *attr,
			   struct ipoib_reason *why)
{
	struct ipoib_conn *conn;

	lockdep_assert_held(cm->lock);

	conn = attr->automatic ? ipoib_cm_add_automatic(cm, attr) :
				 ipoib_cm_add_ordinary(cm, attr, IPOIB_CM_FIRST, why);
	if (!conn) {
		if (attr->automatic)
			why->what = "we take no automatic connection, or have busier ones";
		return false;
	}

	ipoib_conn_accept(conn, id);
	if (attr->automatic)
		ipoib_auto_trim(ipoib_cm_side(cm, attr));
	return true;
}

/*
 * A REQ shows that its sender is up, just as ARP does. It does not show whether the
 * sender's link address has IPOIB_ADDR_RC, and peers are looked up by the whole address, so
 * report both forms.
 */
static void ipoib_cm_heard_from(struct ipoib_dev *priv, struct ipoib_conn_attr *attr)
{
	struct ipoib_addr addr = { .flags_qpn = htonl(IPOIB_ADDR_RC | attr->peer_qpn) };

	memcpy(addr.gid, &attr->path.dgid, sizeof(addr.gid));
	ipoib_path_heard_from(priv, addr.gid, attr->lid);
	priv->heard_from(priv, &addr, IPOIB_SIGN_REQ);
	addr.flags_qpn = htonl(attr->peer_qpn);
	priv->heard_from(priv, &addr, IPOIB_SIGN_REQ);
}

/* The listeners' handler. @id is new, and the CM destroys it if we return an error. */
static int ipoib_cm_req_handler(struct ib_cm_id *id, const struct ib_cm_event *event)
{
	const struct ib_cm_req_event_param *req = &event->param.req_rcvd;
	struct ipoib_conn_attr attr = { .accepted = true };
	struct ipoib_cm *cm = id->context;
	struct ipoib_dev *priv = cm->priv;
	struct ipoib_conn_change refusal = {
		.netdev = priv->netdev,
		.attr = &attr,
		.state = IPOIB_CONN_CLOSING,
	};
	bool admitted;

	if (event->event != IB_CM_REQ_RECEIVED)
		return -EINVAL;
	attr.automatic = be64_to_cpu(id->service_id) == (IPOIB_SERVICE_AUTOMATIC | priv->qpn);

	/*
	 * The CM matches a REQ to a listener by HCA and service ID, so check the rest.
	 * The sender may write any P_Key in the path. The hardware has checked only
	 * the one in the packet's header.
	 */
	attr.path = *req->primary_path;
	if (req->port != priv->port->num || req->qp_type != IB_QPT_RC ||
	    (ntohs(attr.path.pkey) | IPOIB_PKEY_FULL) != priv->pkey ||
	    (req->bth_pkey | IPOIB_PKEY_FULL) != priv->pkey ||
	    !ipoib_wire_get_offer(event->private_data, ipoib_params.use_extension, &attr.remote)) {
		ipoib_conn_reject_req(priv, id, &attr, true);
		return -EPROTO;
	}
	attr.peer_qpn = attr.remote.qpn;
	attr.lane = attr.remote.lane;
	attr.load = attr.remote.load;
	attr.lid = ntohl(sa_path_get_dlid(&attr.path));

	ipoib_cm_heard_from(priv, &attr);

	mutex_lock(cm->lock);
	admitted = ipoib_cm_admit(cm, id, &attr, &refusal.reason);
	mutex_unlock(cm->lock);
	if (admitted)
		return 0;

	ipoib_conn_reject_req(priv, id, &attr, false);
	blocking_notifier_call_chain(&ipoib_conn_chain, 0, &refusal);
	return -ENOSPC;
}

/* Calls @fn for every connection, under the table's lock. */
void ipoib_cm_for_each(struct ipoib_dev *priv, void (*fn)(struct ipoib_conn *conn, void *data),
		       void *data)
{
	struct ipoib_cm_entry *entry;

	mutex_lock(priv->cm->lock);
	list_for_each_entry(entry, &priv->cm->all, node)
		fn(entry->conn, data);
	mutex_unlock(priv->cm->lock);
}

/* Ends the connections on channel @first and all later ones. */
static void ipoib_cm_end_from_channel(struct ipoib_cm *cm, unsigned int first, enum ipoib_end why)
{
	struct ipoib_cm_entry *entry;

	lockdep_assert_held(cm->lock);

	list_for_each_entry(entry, &cm->all, node)
		if (ipoib_conn_attr(entry->conn)->channel >= first)
			ipoib_conn_end(entry->conn, why);
}

static void ipoib_cm_wait_from_channel(struct ipoib_cm *cm, unsigned int first)
{
	unsigned int i;

	for (i = first; i < IPOIB_MAX_CHANNELS; i++)
		wait_var_event(cm, !atomic_read(&cm->on_channel[i]));
}

void ipoib_cm_end_all(struct ipoib_dev *priv, enum ipoib_end why)
{
	mutex_lock(priv->cm->lock);
	ipoib_cm_end_from_channel(priv->cm, 0, why);
	mutex_unlock(priv->cm->lock);
}

/*
 * Ends the connections that the port with @gid opened to us from @old_lid. The port has a new
 * LID, so they are dead. As long as our CM remembers them, it rejects as stale every REQ of
 * that port which reuses the QPN of such a connection.
 */
void ipoib_cm_peer_moved(struct ipoib_dev *priv, const union ib_gid *gid, u32 old_lid)
{
	struct ipoib_cm_entry *entry;

	mutex_lock(priv->cm->lock);
	list_for_each_entry(entry, &priv->cm->all, node) {
		const struct ipoib_conn_attr *attr = ipoib_conn_attr(entry->conn);

		if (attr->accepted && attr->lid == old_lid &&
		    ipoib_gid_equal(&attr->path.dgid, gid))
			ipoib_conn_end(entry->conn, IPOIB_END_ABORTED);
	}
	mutex_unlock(priv->cm->lock);
}

/*
 * The peer has restarted and forgotten the connection @lost, so it has also forgotten the
 * connections that it had opened to us. End those, or our CM could reject its new REQs as
 * stale. Two kinds must date from after the restart, and stay: a connection that is in use,
 * and one that was created since the ARP, ND or REQ that made us suspect the restart.
 */
void ipoib_cm_peer_restarted(struct ipoib_dev *priv, const struct ipoib_conn *lost)
{
	const struct ipoib_conn_attr *peer = ipoib_conn_attr(lost);
	unsigned long heard_at = ipoib_conn_heard_at(lost);
	struct list_head *live;

	mutex_lock(priv->cm->lock);
	list_for_each(live, &priv->cm->accepted.live.members) {
		struct ipoib_conn *conn = ipoib_cm_live_conn(live);
		const struct ipoib_conn_attr *attr = ipoib_conn_attr(conn);

		if (attr->lid == peer->lid && attr->peer_qpn == peer->peer_qpn &&
		    time_before(attr->created, heard_at) &&
		    ipoib_conn_idle_for(conn, IPOIB_RESTART_IDLE_TIME))
			ipoib_conn_end(conn, IPOIB_END_FORGOTTEN);
	}
	mutex_unlock(priv->cm->lock);
}

/*
 * Ends all connections with the peer that has @gid and the UD QPN @qpn. A @qpn of 0 matches
 * any QPN. Returns true if it ended a connection that was not already ending.
 */
bool ipoib_cm_reset_peer(struct ipoib_dev *priv, const union ib_gid *gid, u32 qpn)
{
	struct ipoib_cm_entry *entry;
	bool found = false;

	mutex_lock(priv->cm->lock);
	list_for_each_entry(entry, &priv->cm->all, node) {
		const struct ipoib_conn_attr *attr = ipoib_conn_attr(entry->conn);

		if (ipoib_gid_equal(&attr->path.dgid, gid) && (!qpn || attr->peer_qpn == qpn))
			found |= ipoib_conn_end(entry->conn, IPOIB_END_RESET);
	}
	mutex_unlock(priv->cm->lock);
	return found;
}

/* Confines connections to the first @count channels. Those on the others are gone on return. */
void ipoib_cm_set_channels(struct ipoib_dev *priv, unsigned int count)
{
	ASSERT_RTNL();

	mutex_lock(priv->cm->lock);
	WRITE_ONCE(priv->nr_channels, count);
	ipoib_cm_end_from_channel(priv->cm, count, IPOIB_END_ABORTED);
	mutex_unlock(priv->cm->lock);
	ipoib_cm_wait_from_channel(priv->cm, count);
}

static void ipoib_cm_count_one(struct ipoib_conn *conn, void *data)
{
	const struct ipoib_conn_attr *attr = ipoib_conn_attr(conn);
	struct ipoib_cm_counts *counts = data;

	if (!ipoib_conn_established(conn))
		return;
	if (attr->accepted)
		counts->accepted++;
	else
		counts->opened++;
	if (attr->remote.extended)
		counts->extended++;
}

struct ipoib_cm_counts ipoib_cm_count(struct ipoib_dev *priv)
{
	struct ipoib_cm_counts counts = {};

	ipoib_cm_for_each(priv, ipoib_cm_count_one, &counts);
	return counts;
}

static void ipoib_cm_list_one(struct ipoib_conn *conn, void *snap)
{
	const struct ipoib_conn_attr *attr = ipoib_conn_attr(conn);
	struct ipoib_peer_info *info;

	if (!attr->accepted || !ipoib_conn_established(conn))
		return;
	info = ipoib_snapshot_add(snap);
	if (!info)
		return;

	info->gid = attr->path.dgid;
	info->qpn = attr->peer_qpn;
	info->lid = attr->lid;
	info->state = IPOIB_PEER_PASSIVE;
	info->last_used = attr->created;
	ipoib_conn_describe(conn, info);
}

/* Lists each accepted connection as a passive peer: one that we send nothing to. */
void ipoib_cm_list_accepted(struct ipoib_dev *priv, struct ipoib_snapshot *snap)
{
	ipoib_cm_for_each(priv, ipoib_cm_list_one, snap);
}

/* Destroys the listeners. That waits for their handlers, so no REQ is admitted after this. */
static void ipoib_cm_stop_listening(struct ipoib_cm *cm)
{
	unsigned int i;

	ASSERT_RTNL();

	for (i = 0; i < ARRAY_SIZE(cm->listeners); i++) {
		if (cm->listeners[i])
			ib_destroy_cm_id(cm->listeners[i]);
		cm->listeners[i] = NULL;
	}
}

static void ipoib_cm_end_if_accepted(struct ipoib_conn *conn, void *unused)
{
	if (ipoib_conn_attr(conn)->accepted)
		ipoib_conn_end(conn, IPOIB_END_OUTDATED);
}

/*
 * Stops listening for REQs, and ends the accepted connections. To peers we then look like a
 * host without connected mode, until ipoib_cm_start().
 */
void ipoib_cm_stop_accepting(struct ipoib_dev *priv)
{
	ipoib_cm_stop_listening(priv->cm);
	ipoib_cm_for_each(priv, ipoib_cm_end_if_accepted, NULL);
}

/*
 * Stops listening, and waits until all connections are gone. All are ended before the wait,
 * so that they drain in parallel. No new connection can be opened, as the caller has
 * stopped the peers.
 */
void ipoib_cm_stop(struct ipoib_dev *priv)
{
	ipoib_cm_stop_listening(priv->cm);
	ipoib_cm_end_all(priv, IPOIB_END_ABORTED);
	ipoib_cm_wait_from_channel(priv->cm, 0);
}

static int ipoib_cm_listen(struct ipoib_cm *cm, unsigned int index, u64 service)
{
	struct ib_cm_id *id = ib_create_cm_id(cm->priv->port->hca, ipoib_cm_req_handler, cm);

	if (IS_ERR(id))
		return PTR_ERR(id);
	cm->listeners[index] = id;
	return ib_cm_listen(id, cpu_to_be64(service | cm->priv->qpn));
}

/* Listens for REQs, if we do not yet. Datagram mode listens too: the mode governs only sending. */
int ipoib_cm_start(struct ipoib_dev *priv)
{
	struct ipoib_cm *cm = priv->cm;
	int err;

	ASSERT_RTNL();

	if (cm->listeners[0])
		return 0;
	err = ipoib_cm_listen(cm, 0, IPOIB_SERVICE_LINUX);
	if (!err)
		err = ipoib_cm_listen(cm, 1, IPOIB_SERVICE_RFC);
	if (!err)
		err = ipoib_cm_listen(cm, 2, IPOIB_SERVICE_AUTOMATIC);
	if (!err && priv->provider)
		err = ipoib_cm_listen(cm, 3, IPOIB_SERVICE_UNFLAGGED);
	if (err)
		ipoib_cm_stop_listening(cm);
	return err;
}

int ipoib_cm_create(struct ipoib_dev *priv)
{
	struct ipoib_cm *cm = kzalloc(sizeof(*cm), GFP_KERNEL);

	if (!cm)
		return -ENOMEM;

	cm->priv = priv;
	cm->lock = &priv->port->cm_lock;
	INIT_LIST_HEAD(&cm->all);
	INIT_LIST_HEAD(&cm->opened.live.members);
	INIT_LIST_HEAD(&cm->accepted.live.members);
	priv->cm = cm;
	return 0;
}

void ipoib_cm_destroy(struct ipoib_dev *priv)
{
	kfree(priv->cm);
}
