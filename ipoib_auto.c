// SPDX-License-Identifier: GPL-2.0
/*
 * Decides which automatic connections a port keeps.
 *
 * They only save CPU time, and nobody has asked for them. So they have a small table and
 * budget of their own, which all of a port's interfaces share, and a refusal or an
 * eviction is not treated as a fault. When the table is full, it holds the busiest.
 */

#include "ipoib_auto.h"
#include "ipoib_cm_table.h"

/*
 * The most memory for the receive buffers of a port's automatic connections. At the default
 * max_auto_conns their send rings take another 20 MiB, and the total should stay under 64
 * MiB.
 */
#define IPOIB_AUTO_BUFFER_MIB	40U

/* So many connections may be closing, in addition to max_auto_conns live ones. */
#define IPOIB_AUTO_MAX_CLOSING	8

/*
 * An automatic connection that we opened ends when its traffic has stayed under
 * auto_connect_rate / IPOIB_CALM_FRACTION for IPOIB_CALM_TIME.
 */
#define IPOIB_CALM_FRACTION	8
#define IPOIB_CALM_TIME		(30 * HZ)

#define ipoib_for_each_live(entry, side) list_for_each_entry(entry, &(side)->live.members, live)

/*
 * Refuse automatic connections where datagrams serve this host better. Packets that arrive
 * on a connection get no hardware timestamp. And with receive checksums or GRO off, we
 * would have to checksum and segment those packets in software.
 */
static bool ipoib_auto_may_accept(const struct ipoib_dev *priv)
{
	return READ_ONCE(priv->auto_connect) && !READ_ONCE(priv->rx_timestamps) &&
	       (READ_ONCE(priv->netdev->features) & NETIF_F_RXCSUM) &&
	       !netif_elide_gro(priv->netdev);
}

static struct ipoib_cm_entry *ipoib_auto_least_busy(struct ipoib_cm_side *side)
{
	struct ipoib_cm_entry *entry, *least = NULL;

	ipoib_for_each_live(entry, side)
		if (!least || entry->load.kib < least->load.kib)
			least = entry;
	return least;
}

/*
 * Whether a new automatic connection with @attr may be added to @side. When @side has
 * max_auto_conns live connections, one more is allowed if attr->load is over twice the load of
 * the least busy one. The margin keeps equally busy connections from replacing each other.
 * ipoib_auto_trim() then restores the limit.
 */
bool ipoib_auto_has_room(struct ipoib_dev *priv, struct ipoib_cm_side *side,
			 const struct ipoib_conn_attr *attr)
{
	unsigned int most = READ_ONCE(ipoib_params.max_auto_conns);

	lockdep_assert_held(&priv->port->cm_lock);

	if (attr->accepted && (!ipoib_auto_may_accept(priv) || !attr->remote.extended ||
			       (!priv->use_srq && !ipoib_params.max_nonsrq_conn_qp)))
		return false;
	if (side->count >= most + IPOIB_AUTO_MAX_CLOSING || side->live.count > most)
		return false;
	return side->live.count < most || ipoib_auto_least_busy(side)->load.kib < attr->load / 2;
}

void ipoib_auto_trim(struct ipoib_cm_side *side)
{
	while (side->live.count > READ_ONCE(ipoib_params.max_auto_conns))
		ipoib_cm_evict_entry(ipoib_auto_least_busy(side));
}

static void ipoib_auto_review_one(struct ipoib_cm_entry *entry)
{
	const struct ipoib_conn_attr *attr = ipoib_conn_attr(entry->conn);
	u32 kib = ipoib_conn_traffic(entry->conn) - entry->traffic;
	u32 single = ipoib_conn_single_traffic(entry->conn) - entry->single_traffic;

	entry->traffic += kib;
	entry->single_traffic += single;
	ipoib_load_add(&entry->load, kib);
	if (kib > single + READ_ONCE(ipoib_params.auto_connect_rate) / IPOIB_CALM_FRACTION)
		entry->busy_at = jiffies;

	/* No verb takes a posted buffer back. An SRQ frees its buffers with its last QP. */
	if (time_after(jiffies, entry->busy_at + HZ / 2) && ipoib_conn_hoards_buffers(entry->conn))
		ipoib_cm_evict_entry(entry);

	if (attr->accepted) {
		/* The peer's REQ could claim any load, so cap it by the traffic seen. */
		if (time_in_range(jiffies, attr->created + HZ, attr->created + 3 * HZ))
			entry->load.kib = min_t(u64, entry->load.kib,
						(u64)entry->traffic * IPOIB_LOAD_DECAY);
		if (!ipoib_auto_may_accept(entry->priv))
			ipoib_conn_end(entry->conn, IPOIB_END_OUTDATED);
	} else if (!ipoib_auto_may_open(entry->priv)) {
		ipoib_conn_end(entry->conn, IPOIB_END_OUTDATED);
	} else if (time_after(jiffies, entry->busy_at + IPOIB_CALM_TIME)) {
		ipoib_conn_end(entry->conn, IPOIB_END_CALM);
	}
}

static void ipoib_auto_review_side(struct ipoib_dev *priv, struct ipoib_cm_side *side)
{
	struct ipoib_cm_entry *entry, *next;
	bool settled = true;

	list_for_each_entry_safe(entry, next, &side->live.members, live) {
		settled &= ipoib_conn_established(entry->conn);
		if (entry->priv == priv)
			ipoib_auto_review_one(entry);
	}
	/*
	 * Evict only when no handshake is going on. The peer may yet refuse the new
	 * connection, and we would have evicted a working one for nothing.
	 */
	if (settled)
		ipoib_auto_trim(side);
}

/*
 * Updates the measured load of @priv's automatic connections. Ends those that we opened
 * and that have had little traffic for IPOIB_CALM_TIME, those that the settings now rule
 * out, and quiet ones whose receive buffers are needed. If the port is over max_auto_conns,
 * it may also evict the port's least busy ones. Called every second, and when auto_connect
 * changes.
 */
void ipoib_auto_review(struct ipoib_dev *priv)
{
	struct ipoib_port *port = priv->port;

	mutex_lock(&port->cm_lock);
	ipoib_auto_review_side(priv, &port->auto_opened);
	ipoib_auto_review_side(priv, &port->auto_accepted);
	mutex_unlock(&port->cm_lock);
}

static void ipoib_auto_end_like(struct ipoib_dev *priv, struct ipoib_cm_side *side,
				const struct ipoib_conn *lost)
{
	struct ipoib_cm_entry *entry;

	ipoib_for_each_live(entry, side)
		if (entry->priv == priv &&
		    ipoib_same_peer(ipoib_conn_attr(entry->conn), ipoib_conn_attr(lost)))
			ipoib_conn_end(entry->conn, ipoib_conn_ended(lost));
}

/*
 * The connection @lost has stalled, or its peer is too far away, so end our other lanes to
 * that peer too. After a stall, also end the connections that the peer opened to us.
 * Otherwise the peer would go on answering our datagrams by RC, and those answers would be
 * lost until it noticed the stall itself.
 */
void ipoib_auto_give_up(struct ipoib_dev *priv, const struct ipoib_conn *lost)
{
	struct ipoib_port *port = priv->port;

	mutex_lock(&port->cm_lock);
	ipoib_auto_end_like(priv, &port->auto_opened, lost);
	if (ipoib_conn_ended(lost) == IPOIB_END_STALLED)
		ipoib_auto_end_like(priv, &port->auto_accepted, lost);
	mutex_unlock(&port->cm_lock);
}

void ipoib_auto_init_port(struct ipoib_port *port)
{
	INIT_LIST_HEAD(&port->auto_opened.live.members);
	INIT_LIST_HEAD(&port->auto_accepted.live.members);
	ipoib_budget_init(&port->auto_budget,
			  min(ipoib_params.max_receive_buffer, IPOIB_AUTO_BUFFER_MIB));
	port->auto_budget.optional = true;
}
