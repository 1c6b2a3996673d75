// SPDX-License-Identifier: GPL-2.0
/*
 * The link is level-triggered. An event only queues the work item, which reads the
 * port's state afresh, starts or stops what depends on it, and sets the carrier.
 *
 * The work item holds RTNL throughout, so it never runs at the same time as
 * ndo_stop(). Therefore ndo_stop() need not cancel it, which would deadlock: if it
 * runs afterwards, it finds the interface down and starts nothing.
 */

#include <linux/rtnetlink.h>
#include <linux/sched/mm.h>
#include <rdma/ib_cache.h>

#include "common/stats.h"
#include "common/trace.h"
#include "dest/mcast.h"
#include "dest/peer.h"
#include "dest/reaper.h"
#include "ipoib_cm.h"
#include "netdev/announce.h"
#include "netdev/join_diag.h"
#include "netdev/link.h"
#include "netdev/mtu.h"
#include "transport/datagram.h"

/*
 * Events can be lost, and none reports a change of an alias GUID. So we poll the
 * port while there is no carrier, and while the interface uses an alias GUID.
 */
#define IPOIB_LINK_POLL		HZ

#define IPOIB_UD_RESTART_GAP	(HZ / 10)

static const char *const ipoib_link_causes[] = {
	[IPOIB_LINK_HCA_FAILED]	   = "the adapter failed a command, or memory is short",
	[IPOIB_LINK_NO_CABLE]	   = "the port has no physical link",
	[IPOIB_LINK_NO_SM]	   = "no subnet manager has activated the port",
	[IPOIB_LINK_NO_PKEY]	   = "the P_Key is not in the port's table",
	[IPOIB_LINK_NO_GID]	   = "the GID is not in the port's table",
	[IPOIB_LINK_SA_SILENT]	   = "the subnet manager does not answer",
	[IPOIB_LINK_NO_GROUP]	   = "the partition has no broadcast group",
	[IPOIB_LINK_RATE_MISMATCH] = "the broadcast group's rate is above the port's",
	[IPOIB_LINK_MTU_MISMATCH]  = "the broadcast group's MTU is above the port's",
	[IPOIB_LINK_JOIN_REFUSED]  = "the subnet manager refuses to join us to the broadcast group",
	[IPOIB_LINK_UP]		   = NULL,
	[IPOIB_LINK_PARENT_DOWN]   = "enhanced datagrams need the parent interface to be up",
};

/* Mb/s for each bit of enum ib_port_speed: SDR, DDR, QDR, FDR10, FDR, EDR, HDR, NDR, XDR. */
static const u32 ipoib_lane_speeds[] = {
	2500, 5000, 10000, 10000, 14000, 25000, 50000, 100000, 200000
};

/* The interface's addresses on the fabric, as read from the port. */
struct ipoib_identity {
	union ib_gid gid;
	u16 pkey;
	u16 pkey_index;
	u32 lid;
};

/**
 * struct ipoib_link - the state behind an interface's carrier, protected by RTNL
 * @priv: the interface
 * @work: reads the port, and brings the interface into line with it
 * @events: the handler for the port's events
 * @join_diag: finds out why the join of the broadcast group is refused
 * @announce: tells the neighbours our link address
 * @state: up, down, joining, or the reason why there is no carrier
 * @watching: @events is registered, and @work may act
 * @was_watched: @watching has been set, so @work may have been queued
 * @bound: we have started what depends on the present priv->gid and priv->pkey
 * @pkey_index: where priv->pkey is in the port's table
 * @lid: the port's LID when it was last active, or 0
 * @ud_started_at: when the UD QP was last started, in jiffies
 */
struct ipoib_link {
	struct ipoib_dev *priv;
	struct delayed_work work;
	struct ib_event_handler events;
	struct ipoib_join_diag join_diag;
	struct ipoib_announce announce;
	enum ipoib_link_state state;
	bool watching;
	bool was_watched;
	bool bound;
	u16 pkey_index;
	u32 lid;
	unsigned long ud_started_at;
};

static void ipoib_link_set_state(struct ipoib_link *link, enum ipoib_link_state state)
{
	struct net_device *netdev = link->priv->netdev;

	ASSERT_RTNL();

	if (state == link->state)
		return;
	ipoib_trace(link, netdev->name, &link->priv->gid, link->priv->pkey, link->state, state,
		    NULL);
	link->state = state;

	if (state == IPOIB_LINK_UP) {
		netif_carrier_on(netdev);
		ipoib_announce_start(&link->announce);
	} else {
		netif_carrier_off(netdev);
		ipoib_announce_stop(&link->announce);
	}
	if (ipoib_link_causes[state])
		ipoib_log(link->priv, "no carrier: %s\n", ipoib_link_causes[state]);
}

enum ipoib_link_state ipoib_link_state(const struct ipoib_dev *priv)
{
	ASSERT_RTNL();
	return priv->link->state;
}

/* Why there is no carrier, or NULL. */
const char *ipoib_link_cause(const struct ipoib_dev *priv)
{
	return ipoib_link_causes[ipoib_link_state(priv)];
}

/* The port's LID when it was last active, or 0. */
u32 ipoib_link_lid(const struct ipoib_dev *priv)
{
	ASSERT_RTNL();
	return priv->link->lid;
}

/* Whether we are a limited member: our entry of the P_Key table lacks the full-member bit. */
bool ipoib_link_is_limited(const struct ipoib_dev *priv)
{
	u16 pkey;

	ASSERT_RTNL();
	return !ib_get_cached_pkey(priv->port->hca, priv->port->num, priv->link->pkey_index,
				   &pkey) && (pkey ^ priv->pkey) == IPOIB_PKEY_FULL;
}

/* Returns the port's speed in Mb/s, or -EINVAL. */
int ipoib_link_speed(const struct ib_port_attr *attr)
{
	int lanes = ib_width_enum_to_int(attr->active_width);
	int speed = fls(attr->active_speed) - 1;

	if (lanes < 0 || speed < 0 || speed >= ARRAY_SIZE(ipoib_lane_speeds))
		return -EINVAL;
	return lanes * ipoib_lane_speeds[speed];
}

/* Writes priv->gid and priv->pkey into the link and broadcast addresses. */
void ipoib_link_set_address(struct ipoib_dev *priv)
{
	/* RFC 4391 defines the broadcast GID as ff12:401b:<P_Key>::ffff:ffff. */
	struct ipoib_addr broadcast = {
		.flags_qpn = htonl(IB_MULTICAST_QPN),
		.gid = { 0xff, 0x12, 0x40, 0x1b, priv->pkey >> 8, priv->pkey & 0xff,
			 [12] = 0xff, 0xff, 0xff, 0xff },
	};
	struct ipoib_addr addr = { .flags_qpn = htonl(priv->qpn) };

	/*
	 * With enhanced datagrams the in-tree driver's address lacks IPOIB_ADDR_RC. Ours
	 * must be the same, as hosts identify the interface by its address.
	 */
	if (!priv->provider)
		addr.flags_qpn |= htonl(IPOIB_ADDR_RC);
	memcpy(addr.gid, &priv->gid, sizeof(addr.gid));
	dev_addr_set(priv->netdev, (const u8 *)&addr);
	memcpy(priv->netdev->broadcast, &broadcast, sizeof(broadcast));
}

/*
 * Looks up @priv's P_Key in the port's table, and updates @id. A parent takes whichever P_Key
 * is at index 0. A child keeps its P_Key, and gets the index at which that is found.
 */
static int ipoib_link_find_pkey(struct ipoib_dev *priv, struct ipoib_identity *id)
{
	struct ipoib_port *port = priv->port;
	u16 pkey;

	if (!ipoib_is_parent(priv))
		return ib_find_cached_pkey(port->hca, port->num, id->pkey, &id->pkey_index);

	if (ib_get_cached_pkey(port->hca, port->num, 0, &pkey) || !(pkey & ~IPOIB_PKEY_FULL))
		return -ENOENT;
	id->pkey = pkey | IPOIB_PKEY_FULL;
	return 0;
}

/*
 * Reads the port's own GID. The core's cache lacks the GID for a moment during each
 * refresh, and then we ask the HCA.
 */
int ipoib_link_port_gid(struct ipoib_port *port, union ib_gid *gid)
{
	int err = rdma_query_gid(port->hca, port->num, 0, gid);

	if (err == -ENOENT)
		err = port->hca->ops.query_gid(port->hca, port->num, 0, gid);
	return err;
}

/*
 * Sets @id->gid to the GID that @priv should use. That is the port's first GID, unless the
 * admin chose another GUID. Such an alias GUID is combined with the port's subnet prefix, and
 * we return an error if the result is not in the port's table.
 */
static int ipoib_link_find_gid(struct ipoib_dev *priv, struct ipoib_identity *id)
{
	struct ipoib_port *port = priv->port;
	const struct ib_gid_attr *alias;
	union ib_gid first;
	int err;

	err = ipoib_link_port_gid(port, &first);
	if (err)
		return err;

	if (!priv->alias_guid || first.global.interface_id == id->gid.global.interface_id) {
		priv->alias_guid = false;
		id->gid = first;
		return 0;
	}

	id->gid.global.subnet_prefix = first.global.subnet_prefix;
	alias = rdma_find_gid_by_port(port->hca, &id->gid, IB_GID_TYPE_IB, port->num, NULL);
	if (IS_ERR(alias))
		return PTR_ERR(alias);
	rdma_put_gid_attr(alias);
	return 0;
}

static struct ipoib_identity ipoib_link_identity(const struct ipoib_link *link)
{
	const struct ipoib_dev *priv = link->priv;

	return (struct ipoib_identity){ priv->gid, priv->pkey, link->pkey_index, link->lid };
}

/*
 * Reads the port into @attr and @id. Returns the first reason why there can be no
 * carrier, or IPOIB_LINK_JOINING if the port is ready.
 */
static enum ipoib_link_state ipoib_link_probe(struct ipoib_dev *priv, struct ipoib_identity *id,
					      struct ib_port_attr *attr)
{
	struct ipoib_port *port = priv->port;
	int gid_err, pkey_err;

	if (ib_query_port(port->hca, port->num, attr))
		return IPOIB_LINK_HCA_FAILED;

	/* The link address follows the port's tables even while the port is not active. */
	pkey_err = ipoib_link_find_pkey(priv, id);
	gid_err = ipoib_link_find_gid(priv, id);

	if (attr->state == IB_PORT_DOWN)
		return IPOIB_LINK_NO_CABLE;
	if (attr->state != IB_PORT_ACTIVE)
		return IPOIB_LINK_NO_SM;
	id->lid = attr->lid;
	if (pkey_err)
		return IPOIB_LINK_NO_PKEY;
	if (gid_err)
		return IPOIB_LINK_NO_GID;
	return IPOIB_LINK_JOINING;
}

/*
 * Stops everything that depends on the present GID and P_Key. The peers go before
 * ipoib_cm_stop(), which waits for the connections that they own. Datagrams stop
 * last, since peers and groups send them.
 */
static void ipoib_link_unbind(struct ipoib_link *link)
{
	struct ipoib_dev *priv = link->priv;

	if (!link->bound)
		return;
	link->bound = false;

	ipoib_join_diag_forget(&link->join_diag);
	ipoib_reaper_stop(priv);
	ipoib_peers_stop(priv);
	ipoib_mcast_stop(priv);
	ipoib_cm_stop(priv);
	ipoib_datagram_stop(priv);
}

/*
 * Gives the interface the GID, P_Key and LID in @id. If the GID, the P_Key or its index
 * changes, first stops everything that used the old values. A new LID ends all connections.
 */
static void ipoib_link_adopt(struct ipoib_link *link, const struct ipoib_identity *id)
{
	bool moved = !ipoib_gid_equal(&id->gid, &link->priv->gid);
	struct ipoib_dev *priv = link->priv;

	if (moved || id->pkey != priv->pkey || id->pkey_index != link->pkey_index) {
		if (link->bound)
			ipoib_link_set_state(link, IPOIB_LINK_JOINING);
		ipoib_link_unbind(link);
		priv->gid = id->gid;
		WRITE_ONCE(priv->pkey, id->pkey);
		link->pkey_index = id->pkey_index;
		ipoib_link_set_address(priv);
		if (moved)
			call_netdevice_notifiers(NETDEV_CHANGEADDR, priv->netdev);
	}

	/* The far end of every connection still sends to the old LID. */
	if (link->lid != id->lid)
		ipoib_cm_end_all(priv, IPOIB_END_ABORTED);
	link->lid = id->lid;
}

/*
 * Starts the reaper, the listener for connections, the datagrams and multicast, unless they
 * are running already. Restarts the datagrams if they have failed. While flow rules apply to
 * the interface's datagrams, it stops accepting connections.
 */
static int ipoib_link_bind(struct ipoib_link *link)
{
	struct ipoib_dev *priv = link->priv;
	int err = 0;

	if (!link->bound)
		ipoib_reaper_start(priv);
	link->bound = true;

	/* Connections would bypass the admin's flow rules, which see only enhanced datagrams. */
	if (ipoib_is_enhanced(priv) && READ_ONCE(priv->port->has_flow_rules))
		ipoib_cm_stop_accepting(priv);
	else
		err = ipoib_cm_start(priv);
	if (err)
		return err;

	if (priv->datagram->started && READ_ONCE(priv->datagram->broken)) {
		ipoib_count(priv, IPOIB_UD_RESTARTS);
		/*
		 * The provider turns the carrier off when it closes its queues. Leave the UP
		 * state too, or ipoib_link_set_state() would see no change afterwards, and
		 * would not turn the carrier on again.
		 */
		if (ipoib_is_enhanced(priv))
			ipoib_link_set_state(link, IPOIB_LINK_JOINING);
		ipoib_datagram_stop(priv);
	}
	if (!priv->datagram->started) {
		link->ud_started_at = jiffies;
		err = ipoib_datagram_start(priv, link->pkey_index);
		if (err)
			return err;
	}
	return ipoib_mcast_start(priv);
}

/*
 * Joins the broadcast group, and applies its parameters once the SA has answered.
 * This does not wait: the answer queues the work item again. Returns the new
 * state.
 */
static enum ipoib_link_state ipoib_link_join(struct ipoib_link *link,
					     const struct ib_port_attr *attr)
{
	struct ipoib_dev *priv = link->priv;
	struct ib_sa_mcmember_rec rec;
	unsigned int mtu;
	int err;

	if (ipoib_link_bind(link))
		return IPOIB_LINK_HCA_FAILED;

	err = ipoib_mcast_broadcast(priv, &rec);
	/* -EINVAL means that the SA refused the join. */
	if (err == -EINVAL)
		return ipoib_join_diag_cause(&link->join_diag, attr->active_mtu,
					   ipoib_link_speed(attr));
	ipoib_join_diag_forget(&link->join_diag);

	switch (err) {
	case 0:
		break;
	case -EINPROGRESS:
		return IPOIB_LINK_JOINING;
	case -ETIMEDOUT:
		return IPOIB_LINK_SA_SILENT;
	case -EPROTO:
		return IPOIB_LINK_JOIN_REFUSED;
	default:
		return IPOIB_LINK_HCA_FAILED;
	}

	/* An Omni-Path group can have an MTU of 10240, but the HCA sends at most 8192 by UD. */
	mtu = rounddown_pow_of_two(rdma_mtu_enum_to_int(priv->port->hca, priv->port->num, rec.mtu));
	mtu = min_t(unsigned int, mtu - sizeof(struct ipoib_header), priv->port_mtu);
	if (priv->datagram->ops->configure(priv, ntohl(rec.qkey), mtu))
		return IPOIB_LINK_HCA_FAILED;

	WRITE_ONCE(priv->traffic_class, rec.traffic_class);
	ipoib_mtu_set_group(priv, mtu);
	ipoib_peers_start(priv);
	return IPOIB_LINK_UP;
}

/* Changes over from enhanced datagrams to a UD QP, and so to a new link address. */
static int ipoib_link_use_verbs(struct ipoib_link *link)
{
	struct ipoib_dev *priv = link->priv;
	int err;

	if (link->bound)
		ipoib_link_set_state(link, IPOIB_LINK_JOINING);
	ipoib_link_unbind(link);
	err = ipoib_datagram_use_verbs(priv);
	if (err)
		return err;

	ipoib_link_set_address(priv);
	call_netdevice_notifiers(NETDEV_CHANGEADDR, priv->netdev);
	netdev_update_features(priv->netdev);
	return 0;
}

/* Joins the broadcast group. If enhanced datagrams turn out not to work, joins again by verbs. */
static enum ipoib_link_state ipoib_link_start(struct ipoib_link *link,
					      const struct ib_port_attr *attr)
{
	enum ipoib_link_state state;

	if (ipoib_datagram_needs_parent(link->priv))
		return IPOIB_LINK_PARENT_DOWN;

	if (!ipoib_datagram_needs_verbs(link->priv)) {
		state = ipoib_link_join(link, attr);
		if (!ipoib_datagram_needs_verbs(link->priv))
			return state;
	}
	if (ipoib_link_use_verbs(link))
		return IPOIB_LINK_HCA_FAILED;
	return ipoib_link_join(link, attr);
}

static void ipoib_link_reconcile(struct ipoib_link *link)
{
	struct ipoib_identity id = ipoib_link_identity(link);
	struct ipoib_dev *priv = link->priv;
	enum ipoib_link_state state;
	struct ib_port_attr attr;

	state = ipoib_link_probe(priv, &id, &attr);
	ipoib_link_adopt(link, &id);
	if (!netif_running(priv->netdev))
		return;

	if (state == IPOIB_LINK_JOINING)
		state = ipoib_link_start(link, &attr);
	ipoib_link_set_state(link, state);

	/*
	 * Without our P_Key or GID nothing can work. A port that is merely
	 * inactive may soon be back, so then we keep the peers and connections,
	 * and leave only the groups.
	 */
	if (state == IPOIB_LINK_NO_PKEY || state == IPOIB_LINK_NO_GID)
		ipoib_link_unbind(link);
	else if (state == IPOIB_LINK_NO_CABLE || state == IPOIB_LINK_NO_SM)
		ipoib_mcast_stop(priv);

	if (state != IPOIB_LINK_UP || priv->alias_guid)
		queue_delayed_work(ipoib_link_wq, &link->work, IPOIB_LINK_POLL);
}

static void ipoib_link_work(struct work_struct *work)
{
	struct ipoib_link *link = container_of(work, struct ipoib_link, work.work);
	unsigned int noio;

	rtnl_lock();
	noio = memalloc_noio_save();
	if (link->watching) {
		netdev_lock_ops(link->priv->netdev);
		ipoib_link_reconcile(link);
		netdev_unlock_ops(link->priv->netdev);
	}
	memalloc_noio_restore(noio);
	rtnl_unlock();
}

/* Has the work item read the port again. It may be called from any context. */
void ipoib_link_changed(struct ipoib_dev *priv)
{
	struct ipoib_link *link = priv->link;
	bool just_started = jiffies - READ_ONCE(link->ud_started_at) < IPOIB_UD_RESTART_GAP;
	unsigned long delay = 0;

	/*
	 * If the datagrams have failed right after they were started, delay the next restart.
	 * The work item holds RTNL, and a QP that fails every time would keep it running.
	 */
	if (just_started && READ_ONCE(priv->datagram->broken))
		delay = IPOIB_UD_RESTART_GAP;
	mod_delayed_work(ipoib_link_wq, &link->work, delay);
}

/* Changes the GUID in our link address. There is no carrier until the port has that GUID. */
void ipoib_link_set_guid(struct ipoib_dev *priv, __be64 guid)
{
	struct ipoib_identity id = ipoib_link_identity(priv->link);

	ASSERT_RTNL();

	priv->alias_guid = true;
	id.gid.global.interface_id = guid;
	ipoib_link_adopt(priv->link, &id);
	ipoib_link_changed(priv);
}

/*
 * Called when the admin has added @port's first ethtool flow rule (@exist is true), or removed
 * its last. Interfaces with enhanced datagrams then stop or resume accepting connections,
 * whose packets would bypass the rules.
 */
void ipoib_link_set_flow_rules(struct ipoib_port *port, bool exist)
{
	struct ipoib_dev *child;

	WRITE_ONCE(port->has_flow_rules, exist);
	ipoib_log(port->parent, "connections are %s\n",
		  exist ? "refused, as flow rules would not apply to them" : "accepted again");
	ipoib_link_changed(port->parent);
	rcu_read_lock();
	list_for_each_entry_rcu(child, &port->children, sibling)
		ipoib_link_changed(child);
	rcu_read_unlock();
}

void ipoib_link_down(struct ipoib_dev *priv)
{
	ipoib_link_set_state(priv->link, IPOIB_LINK_DOWN);
	ipoib_link_unbind(priv->link);
}

static void ipoib_link_event(struct ib_event_handler *handler, struct ib_event *event)
{
	struct ipoib_link *link = container_of(handler, struct ipoib_link, events);

	if (event->event != IB_EVENT_DEVICE_FATAL &&
	    event->element.port_num != link->priv->port->num)
		return;

	ipoib_link_changed(link->priv);
	ipoib_mcast_retry_joins(link->priv);
}

/*
 * Registers for the port's events, and queues the link's work item to read the port's state.
 * The interface must be registered.
 */
void ipoib_link_watch(struct ipoib_dev *priv)
{
	ASSERT_RTNL();

	priv->link->watching = true;
	priv->link->was_watched = true;
	ib_register_event_handler(&priv->link->events);
	ipoib_link_changed(priv);
}

void ipoib_link_unwatch(struct ipoib_dev *priv)
{
	ASSERT_RTNL();

	if (priv->link->watching)
		ib_unregister_event_handler(&priv->link->events);
	priv->link->watching = false;
}

int ipoib_link_create(struct ipoib_dev *priv)
{
	struct ipoib_link *link = kzalloc(sizeof(*link), GFP_KERNEL);

	if (!link)
		return -ENOMEM;

	link->priv = priv;
	priv->link_changed = ipoib_link_changed;
	ipoib_join_diag_init(&link->join_diag, priv);
	ipoib_announce_init(&link->announce, priv->netdev);
	INIT_DELAYED_WORK(&link->work, ipoib_link_work);
	INIT_IB_EVENT_HANDLER(&link->events, priv->port->hca, ipoib_link_event);
	priv->link = link;
	return 0;
}

/*
 * Waits for the link's and the announcer's work items, and frees priv->link. They take RTNL,
 * so we must not hold RTNL while we wait. The netdev's destructor runs without RTNL, except
 * when registration fails. In that case the work items were never queued, and we do not wait.
 */
void ipoib_link_destroy(struct ipoib_dev *priv)
{
	if (priv->link && priv->link->was_watched) {
		cancel_delayed_work_sync(&priv->link->work);
		ipoib_announce_destroy(&priv->link->announce);
	}
	kfree(priv->link);
	priv->link = NULL;
}
