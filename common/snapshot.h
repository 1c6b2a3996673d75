/* SPDX-License-Identifier: GPL-2.0 */
/* Snapshots of the driver's tables, so that readers hold none of the tables' locks. */
#ifndef IPOIB_SNAPSHOT_H
#define IPOIB_SNAPSHOT_H

#include "ipoib.h"

/* Why something failed or ended. Each field is a static string, or NULL. */
struct ipoib_reason {
	const char *what;
	const char *detail;
};

#define IPOIB_REASON_LEN	128

static inline char *ipoib_reason_text(struct ipoib_reason reason, char text[IPOIB_REASON_LEN])
{
	if (reason.detail)
		snprintf(text, IPOIB_REASON_LEN, "%s: %s", reason.what, reason.detail);
	else
		snprintf(text, IPOIB_REASON_LEN, "%s", reason.what);
	return text;
}

struct ipoib_status_info {
	char hca[IB_DEVICE_NAME_MAX];
	union ib_gid gid;
	enum ipoib_link_state state;
	const char *cause;
	u32 port, qpn, lid;
	u32 mtu, asked_mtu, group_mtu, channels;
	u32 vectors[IPOIB_MAX_CHANNELS];
	u32 peers, opened, accepted;
	u32 limits_reached;		/* a bit for each enum ipoib_limit */
	u16 pkey;
	bool limited;
	bool connected;
	bool auto_connect;
	bool srq;
	bool enhanced;
	enum ipoib_why_verbs why_verbs;
	u64 posted_bytes;
	u64 pool_bytes;
};

/* Enough for a connection each way on every channel, unless the admin has added channels. */
#define IPOIB_SHOWN_QPNS	(2 * IPOIB_USUAL_CHANNELS)

struct ipoib_peer_info {
	union ib_gid gid;
	u32 qpn, lid, mtu;
	enum ipoib_peer_state state;
	enum ipoib_transport transport;
	enum ipoib_why_ud why_ud;
	bool extended;
	bool automatic;
	u32 opened, accepted;
	u32 backlog_bytes;
	u64 tx_bytes, rx_bytes;
	unsigned long last_used;
	struct ipoib_reason error;
	unsigned long error_at;
	u32 nr_qpns;
	u32 local_qpns[IPOIB_SHOWN_QPNS], remote_qpns[IPOIB_SHOWN_QPNS];
};

static inline void ipoib_peer_info_add_qpns(struct ipoib_peer_info *info, u32 local, u32 remote)
{
	if (info->nr_qpns == IPOIB_SHOWN_QPNS)
		return;
	info->local_qpns[info->nr_qpns] = local;
	info->remote_qpns[info->nr_qpns++] = remote;
}

struct ipoib_group_info {
	union ib_gid mgid;
	enum ipoib_group_state state;
	u16 mlid;			/* 0 while we cannot send to the group */
	bool full_member;
	u32 pending_packets, pending_bytes;
	unsigned long created;
	const char *error;
};

struct ipoib_path_info {
	union ib_gid dgid;
	enum ipoib_path_state state;
	u32 dlid;			/* 0 while there is no record */
	u32 mtu, rate_mbps, users;
	u8 sl;
	unsigned long resolved_at;
	const char *error;
};

/**
 * struct ipoib_snapshot - a copy of one table
 * @entry_size: the size of an entry, which is one of the info structs above
 * @room: how many entries @data can hold
 * @count: how many entries the table had; more than @room if it did not fit
 * @data: the entries
 */
struct ipoib_snapshot {
	unsigned int entry_size;
	unsigned int room;
	unsigned int count;
	u8 data[] __aligned(8);
};

static inline void *ipoib_snapshot_entry(struct ipoib_snapshot *snap, unsigned int index)
{
	return snap->data + (size_t)index * snap->entry_size;
}

/* Counts one more entry. Returns it, zeroed, or NULL if the snapshot has no room for it. */
static inline void *ipoib_snapshot_add(struct ipoib_snapshot *snap)
{
	unsigned int index = snap->count++;

	if (index >= snap->room)
		return NULL;
	return ipoib_snapshot_entry(snap, index);
}

/* Returns the later of two times in jiffies. */
static inline unsigned long ipoib_later(unsigned long a, unsigned long b)
{
	return time_after(a, b) ? a : b;
}

#endif
