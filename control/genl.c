// SPDX-License-Identifier: GPL-2.0
/* The generic netlink family "ipoib": it dumps tables, reports connections and resets peers. */

#include <linux/rtnetlink.h>
#include <net/genetlink.h>

#include "control/control.h"
#include "control/tables.h"
#include "ipoib_cm.h"
#include "netdev/netdev.h"

static struct genl_family ipoib_family;

static int ipoib_put_u64(struct sk_buff *msg, int type, u64 value)
{
	return nla_put_u64_64bit(msg, type, value, IPOIB_A_PAD);
}

static int ipoib_put_age(struct sk_buff *msg, int type, unsigned long then)
{
	return ipoib_put_u64(msg, type, jiffies64_to_msecs(max_t(long, jiffies - then, 0)));
}

static int ipoib_put_gid(struct sk_buff *msg, const union ib_gid *gid)
{
	return nla_put(msg, IPOIB_A_GID, sizeof(*gid), gid);
}

/* Adds the u32 attribute @type to @msg, unless @value is 0, which stands for "unknown". */
static int ipoib_put_known(struct sk_buff *msg, int type, u32 value)
{
	return value ? nla_put_u32(msg, type, value) : 0;
}

static int ipoib_put_reason(struct sk_buff *msg, int type, struct ipoib_reason reason)
{
	char text[IPOIB_REASON_LEN];

	return reason.what ? nla_put_string(msg, type, ipoib_reason_text(reason, text)) : 0;
}

static int ipoib_put_error(struct sk_buff *msg, const char *error)
{
	return error ? nla_put_string(msg, IPOIB_A_ERROR, error) : 0;
}

static int ipoib_put_interface(struct sk_buff *msg, int ifindex, const char *name)
{
	if (nla_put_u32(msg, IPOIB_A_IFINDEX, ifindex) || nla_put_string(msg, IPOIB_A_IFNAME, name))
		return -EMSGSIZE;
	return 0;
}

static int ipoib_put_status(struct sk_buff *msg, const void *data)
{
	const struct ipoib_status_info *info = data;
	u32 group_mtu = info->state == IPOIB_LINK_UP ? info->group_mtu : 0;
	u32 asked_mtu = info->asked_mtu > info->mtu ? info->asked_mtu : 0;

	if (nla_put_string(msg, IPOIB_A_HCA, info->hca) ||
	    nla_put_u32(msg, IPOIB_A_PORT, info->port) ||
	    ipoib_put_gid(msg, &info->gid) ||
	    nla_put_u32(msg, IPOIB_A_QPN, info->qpn) ||
	    ipoib_put_known(msg, IPOIB_A_LID, info->lid) ||
	    nla_put_u16(msg, IPOIB_A_PKEY, info->pkey) ||
	    (info->limited && nla_put_flag(msg, IPOIB_A_LIMITED)) ||
	    nla_put_u8(msg, IPOIB_A_LINK_STATE, info->state) ||
	    ipoib_put_error(msg, info->cause) ||
	    nla_put_u8(msg, IPOIB_A_MODE, info->connected) ||
	    (info->auto_connect && nla_put_flag(msg, IPOIB_A_AUTO_CONNECT)) ||
	    nla_put_u32(msg, IPOIB_A_MTU, info->mtu) ||
	    ipoib_put_known(msg, IPOIB_A_ASKED_MTU, asked_mtu) ||
	    ipoib_put_known(msg, IPOIB_A_GROUP_MTU, group_mtu) ||
	    nla_put_u32(msg, IPOIB_A_CHANNELS, info->channels) ||
	    nla_put(msg, IPOIB_A_VECTORS, info->channels * sizeof(u32), info->vectors) ||
	    nla_put_u32(msg, IPOIB_A_PEERS, info->peers) ||
	    nla_put_u32(msg, IPOIB_A_OPENED, info->opened) ||
	    nla_put_u32(msg, IPOIB_A_ACCEPTED, info->accepted) ||
	    nla_put_u8(msg, IPOIB_A_RECEIVE, info->srq) ||
	    ipoib_put_u64(msg, IPOIB_A_RX_POSTED_BYTES, info->posted_bytes) ||
	    ipoib_put_u64(msg, IPOIB_A_RX_POOL_BYTES, info->pool_bytes) ||
	    nla_put_u8(msg, IPOIB_A_DATAGRAMS, info->enhanced) ||
	    (!info->enhanced && nla_put_u8(msg, IPOIB_A_WHY_VERBS, info->why_verbs)) ||
	    (info->limits_reached &&
	     nla_put_u32(msg, IPOIB_A_LIMITS_REACHED, info->limits_reached)))
		return -EMSGSIZE;
	return 0;
}

static int ipoib_put_peer(struct sk_buff *msg, const void *data)
{
	const struct ipoib_peer_info *info = data;
	bool uses_ud = info->transport == IPOIB_TRANSPORT_UD;
	bool has_conns = info->opened || info->accepted;
	int qpns_len = info->nr_qpns * sizeof(u32);

	if (ipoib_put_gid(msg, &info->gid) ||
	    nla_put_u32(msg, IPOIB_A_QPN, info->qpn) ||
	    ipoib_put_known(msg, IPOIB_A_LID, info->lid) ||
	    nla_put_u8(msg, IPOIB_A_PEER_STATE, info->state) ||
	    nla_put_u8(msg, IPOIB_A_TRANSPORT, info->transport) ||
	    (uses_ud && nla_put_u8(msg, IPOIB_A_WHY_UD, info->why_ud)) ||
	    (has_conns && nla_put_u8(msg, IPOIB_A_FORMAT, info->extended)) ||
	    (info->automatic && nla_put_flag(msg, IPOIB_A_AUTOMATIC)) ||
	    ipoib_put_known(msg, IPOIB_A_MTU, info->mtu) ||
	    nla_put_u32(msg, IPOIB_A_OPENED, info->opened) ||
	    nla_put_u32(msg, IPOIB_A_ACCEPTED, info->accepted) ||
	    (qpns_len && nla_put(msg, IPOIB_A_LOCAL_QPNS, qpns_len, info->local_qpns)) ||
	    (qpns_len && nla_put(msg, IPOIB_A_REMOTE_QPNS, qpns_len, info->remote_qpns)) ||
	    ipoib_put_age(msg, IPOIB_A_IDLE_MS, info->last_used) ||
	    ipoib_put_u64(msg, IPOIB_A_TX_BYTES, info->tx_bytes) ||
	    ipoib_put_u64(msg, IPOIB_A_RX_BYTES, info->rx_bytes) ||
	    nla_put_u32(msg, IPOIB_A_BACKLOG_BYTES, info->backlog_bytes) ||
	    ipoib_put_reason(msg, IPOIB_A_ERROR, info->error) ||
	    (info->error.what && ipoib_put_age(msg, IPOIB_A_ERROR_AGE_MS, info->error_at)))
		return -EMSGSIZE;
	return 0;
}

static int ipoib_put_group(struct sk_buff *msg, const void *data)
{
	const struct ipoib_group_info *info = data;

	if (ipoib_put_gid(msg, &info->mgid) ||
	    ipoib_put_known(msg, IPOIB_A_LID, info->mlid) ||
	    nla_put_u8(msg, IPOIB_A_GROUP_STATE, info->state) ||
	    nla_put_u8(msg, IPOIB_A_MEMBERSHIP, info->full_member) ||
	    ipoib_put_age(msg, IPOIB_A_AGE_MS, info->created) ||
	    nla_put_u32(msg, IPOIB_A_BACKLOG_BYTES, info->pending_bytes) ||
	    ipoib_put_error(msg, info->error))
		return -EMSGSIZE;
	return 0;
}

static int ipoib_put_path(struct sk_buff *msg, const void *data)
{
	const struct ipoib_path_info *info = data;

	if (ipoib_put_gid(msg, &info->dgid) ||
	    nla_put_u8(msg, IPOIB_A_PATH_STATE, info->state) ||
	    nla_put_u32(msg, IPOIB_A_PEERS, info->users) ||
	    ipoib_put_error(msg, info->error))
		return -EMSGSIZE;
	if (!info->dlid)
		return 0;

	if (nla_put_u32(msg, IPOIB_A_LID, info->dlid) ||
	    nla_put_u8(msg, IPOIB_A_SL, info->sl) ||
	    ipoib_put_known(msg, IPOIB_A_MTU, info->mtu) ||
	    ipoib_put_known(msg, IPOIB_A_RATE_MBPS, info->rate_mbps) ||
	    ipoib_put_age(msg, IPOIB_A_AGE_MS, info->resolved_at))
		return -EMSGSIZE;
	return 0;
}

static const struct ipoib_dump_ops {
	const struct ipoib_table *table;
	int (*put)(struct sk_buff *msg, const void *info);
} ipoib_dumps[] = {
	[IPOIB_CMD_STATUS_GET]	= { &ipoib_status_table, ipoib_put_status },
	[IPOIB_CMD_PEER_GET]	= { &ipoib_peers_table, ipoib_put_peer },
	[IPOIB_CMD_GROUP_GET]	= { &ipoib_groups_table, ipoib_put_group },
	[IPOIB_CMD_PATH_GET]	= { &ipoib_paths_table, ipoib_put_path },
};

/*
 * The state of a dump, kept in cb->ctx. A dump goes through the interfaces in the
 * order of their ifindex, and takes a snapshot of each when it gets there.
 */
struct ipoib_dump {
	struct ipoib_snapshot *snap;
	unsigned int next_entry;
	int ifindex;
	char name[IFNAMSIZ];
};

static struct ipoib_dump *ipoib_dump_of(struct netlink_callback *cb)
{
	BUILD_BUG_ON(sizeof(struct ipoib_dump) > sizeof(cb->ctx));
	return (struct ipoib_dump *)cb->ctx;
}

static struct net_device *ipoib_find_netdev(struct net *net, const struct nlattr *ifindex,
					    struct netlink_ext_ack *extack)
{
	struct net_device *netdev;

	ASSERT_RTNL();

	netdev = __dev_get_by_index(net, nla_get_u32(ifindex));
	if (netdev && ipoib_netdev_is_ours(netdev))
		return netdev;
	NL_SET_ERR_MSG_ATTR(extack, ifindex, "Not an IPoIB interface");
	return ERR_PTR(-ENODEV);
}

/* Returns the next interface to dump, NULL after the last, or an ERR_PTR(). */
static struct net_device *ipoib_dump_next_netdev(struct netlink_callback *cb)
{
	const struct nlattr *only = compat_genl_dump_attrs(cb)[IPOIB_A_IFINDEX];
	struct net_device *netdev, *next = NULL;
	struct net *net = sock_net(cb->skb->sk);
	int last = ipoib_dump_of(cb)->ifindex;

	if (only)
		return last ? NULL : ipoib_find_netdev(net, only, cb->extack);

	for_each_netdev(net, netdev)
		if (ipoib_netdev_is_ours(netdev) && netdev->ifindex > last &&
		    (!next || netdev->ifindex < next->ifindex))
			next = netdev;
	return next;
}

/*
 * Takes a snapshot of the next interface. Returns 1 if it did, 0 after the last
 * interface, or an error. RTNL is not held while we allocate, because a reader at
 * its cgroup's memory limit could make that slow.
 */
static int ipoib_dump_next_snapshot(struct netlink_callback *cb, const struct ipoib_table *table)
{
	struct ipoib_dump *dump = ipoib_dump_of(cb);
	struct net_device *netdev;
	int ifindex;

	dump->next_entry = 0;
	do {
		dump->snap = ipoib_table_alloc_snapshot(table, dump->snap);
		if (!dump->snap)
			return -ENOMEM;

		rtnl_lock();
		netdev = ipoib_dump_next_netdev(cb);
		if (IS_ERR_OR_NULL(netdev)) {
			rtnl_unlock();
			return PTR_ERR_OR_ZERO(netdev);
		}
		ifindex = netdev->ifindex;
		strscpy(dump->name, netdev->name, sizeof(dump->name));
		table->list(ipoib_priv(netdev), dump->snap);
		rtnl_unlock();
	} while (!ipoib_table_finish_snapshot(table, dump->snap));

	dump->ifindex = ifindex;
	return 1;
}

static int ipoib_dump_entry(struct sk_buff *msg, struct netlink_callback *cb, u8 cmd)
{
	struct ipoib_dump *dump = ipoib_dump_of(cb);
	void *header;

	header = genlmsg_put(msg, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq, &ipoib_family,
			     NLM_F_MULTI, cmd);
	if (!header)
		return -EMSGSIZE;
	if (ipoib_put_interface(msg, dump->ifindex, dump->name) ||
	    ipoib_dumps[cmd].put(msg, ipoib_snapshot_entry(dump->snap, dump->next_entry))) {
		genlmsg_cancel(msg, header);
		return -EMSGSIZE;
	}
	genlmsg_end(msg, header);
	dump->next_entry++;
	return 0;
}

static int ipoib_genl_dump(struct sk_buff *msg, struct netlink_callback *cb)
{
	const struct genlmsghdr *request = nlmsg_data(cb->nlh);
	struct ipoib_dump *dump = ipoib_dump_of(cb);
	int more;

	do {
		while (dump->snap && dump->next_entry < dump->snap->count)
			if (ipoib_dump_entry(msg, cb, request->cmd))
				return msg->len;
		more = ipoib_dump_next_snapshot(cb, ipoib_dumps[request->cmd].table);
	} while (more > 0);
	return more;
}

static int ipoib_genl_dump_done(struct netlink_callback *cb)
{
	kvfree(ipoib_dump_of(cb)->snap);
	return 0;
}

static int ipoib_genl_reset(struct sk_buff *request, struct genl_info *info)
{
	u32 qpn = info->attrs[IPOIB_A_QPN] ? nla_get_u32(info->attrs[IPOIB_A_QPN]) : 0;
	struct net_device *netdev;
	union ib_gid gid;
	int err = 0;

	if (GENL_REQ_ATTR_CHECK(info, IPOIB_A_IFINDEX) || GENL_REQ_ATTR_CHECK(info, IPOIB_A_GID))
		return -EINVAL;
	nla_memcpy(&gid, info->attrs[IPOIB_A_GID], sizeof(gid));

	rtnl_lock();
	netdev = ipoib_find_netdev(genl_info_net(info), info->attrs[IPOIB_A_IFINDEX], info->extack);
	if (IS_ERR(netdev)) {
		err = PTR_ERR(netdev);
	} else if (!ipoib_netdev_reset_peer(ipoib_priv(netdev), &gid, qpn)) {
		NL_SET_ERR_MSG_ATTR(info->extack, info->attrs[IPOIB_A_GID], "No such peer");
		err = -ENOENT;
	}
	rtnl_unlock();
	return err;
}

static int ipoib_put_conn(struct sk_buff *msg, const struct ipoib_conn_change *change)
{
	const struct ipoib_conn_attr *conn = change->attr;

	if (ipoib_put_interface(msg, change->netdev->ifindex, change->netdev->name) ||
	    ipoib_put_gid(msg, &conn->path.dgid) ||
	    nla_put_u32(msg, IPOIB_A_QPN, conn->peer_qpn) ||
	    ipoib_put_known(msg, IPOIB_A_LID, conn->lid) ||
	    nla_put_u8(msg, IPOIB_A_CONN_STATE, change->state) ||
	    nla_put_u8(msg, IPOIB_A_ROLE, conn->accepted) ||
	    nla_put_u8(msg, IPOIB_A_LANE, conn->lane) ||
	    (conn->automatic && nla_put_flag(msg, IPOIB_A_AUTOMATIC)))
		return -EMSGSIZE;

	if (change->state == IPOIB_CONN_CLOSING)
		return ipoib_put_reason(msg, IPOIB_A_REASON, change->reason);
	if (change->state == IPOIB_CONN_ESTABLISHED &&
	    (nla_put_u8(msg, IPOIB_A_FORMAT, conn->remote.extended) ||
	     nla_put_u32(msg, IPOIB_A_MTU, conn->remote.mtu)))
		return -EMSGSIZE;
	return 0;
}

static int ipoib_genl_conn_changed(struct notifier_block *block, unsigned long unused, void *data)
{
	const struct ipoib_conn_change *change = data;
	struct net *net = dev_net(change->netdev);
	struct sk_buff *msg;
	void *header;

	if (!genl_has_listeners(&ipoib_family, net, 0))
		return NOTIFY_DONE;

	msg = genlmsg_new(GENLMSG_DEFAULT_SIZE, GFP_KERNEL);
	header = msg ? genlmsg_put(msg, 0, 0, &ipoib_family, 0, IPOIB_CMD_CONN_NTF) : NULL;
	if (!header || ipoib_put_conn(msg, change)) {
		nlmsg_free(msg);
		genl_set_err(&ipoib_family, net, 0, 0, -ENOBUFS);
		return NOTIFY_DONE;
	}
	genlmsg_end(msg, header);
	genlmsg_multicast_netns(&ipoib_family, net, msg, 0, 0, GFP_KERNEL);
	return NOTIFY_OK;
}

static struct notifier_block ipoib_genl_notifier = {
	.notifier_call = ipoib_genl_conn_changed,
};

static const struct nla_policy ipoib_dump_policy[] = {
	[IPOIB_A_IFINDEX]	= NLA_POLICY_MIN(NLA_U32, 1),
};

static const struct nla_policy ipoib_reset_policy[] = {
	[IPOIB_A_IFINDEX]	= NLA_POLICY_MIN(NLA_U32, 1),
	[IPOIB_A_GID]		= NLA_POLICY_EXACT_LEN(sizeof(union ib_gid)),
	[IPOIB_A_QPN]		= NLA_POLICY_MIN(NLA_U32, 1),
};

#define IPOIB_DUMP_OP(command) {			\
	.cmd		= (command),			\
	.dumpit		= ipoib_genl_dump,		\
	.done		= ipoib_genl_dump_done,		\
	.policy		= ipoib_dump_policy,		\
	.maxattr	= IPOIB_A_IFINDEX,		\
}

static const struct genl_ops ipoib_genl_ops[] = {
	IPOIB_DUMP_OP(IPOIB_CMD_STATUS_GET),
	IPOIB_DUMP_OP(IPOIB_CMD_PEER_GET),
	IPOIB_DUMP_OP(IPOIB_CMD_GROUP_GET),
	IPOIB_DUMP_OP(IPOIB_CMD_PATH_GET),
	{
		.cmd		= IPOIB_CMD_PEER_RESET,
		.flags		= GENL_UNS_ADMIN_PERM,
		.doit		= ipoib_genl_reset,
		.policy		= ipoib_reset_policy,
		.maxattr	= IPOIB_A_QPN,
	},
};

static const struct genl_multicast_group ipoib_genl_groups[] = {
	{ .name = IPOIB_MCGRP_MONITOR },
};

static struct genl_family ipoib_family __ro_after_init = {
	.name		= IPOIB_FAMILY_NAME IPOIB_SUFFIX,
	.version	= IPOIB_FAMILY_VERSION,
	.module		= THIS_MODULE,
	.netnsok	= true,
	.parallel_ops	= true,
	.ops		= ipoib_genl_ops,
	.n_ops		= ARRAY_SIZE(ipoib_genl_ops),
	.mcgrps		= ipoib_genl_groups,
	.n_mcgrps	= ARRAY_SIZE(ipoib_genl_groups),
};

int __init ipoib_genl_register(void)
{
	int err = genl_register_family(&ipoib_family);

	if (!err)
		blocking_notifier_chain_register(&ipoib_conn_chain, &ipoib_genl_notifier);
	return err;
}

void ipoib_genl_unregister(void)
{
	blocking_notifier_chain_unregister(&ipoib_conn_chain, &ipoib_genl_notifier);
	genl_unregister_family(&ipoib_family);
}
