/* SPDX-License-Identifier: GPL-2.0 */
/* Snapshots of the driver's tables, so that readers hold none of their locks. */
#ifndef IPOIB_ROWS_H
#define IPOIB_ROWS_H

#include "ipoib.h"

/* Both are static strings, or NULL. */
struct ipoib_words {
	const char *what;
	const char *detail;
};

#define IPOIB_WORDS_LEN	128

static inline char *ipoib_words_text(struct ipoib_words words, char text[IPOIB_WORDS_LEN])
{
	snprintf(text, IPOIB_WORDS_LEN, "%s%s%s", words.what, words.detail ? ": " : "",
		 words.detail ?: "");
	return text;
}

struct ipoib_status_row {
	char hca[IB_DEVICE_NAME_MAX];
	union ib_gid gid;
	enum ipoib_link_state state;
	const char *cause;
	u32 port, qpn, lid;
	u32 mtu, group_mtu, channels;
	u32 peers, opened, accepted;
	u16 pkey;
	bool connected;
	bool srq;
	u64 posted_bytes;
	u64 pool_bytes;
};

struct ipoib_peer_row {
	union ib_gid gid;
	u32 qpn, lid, mtu;
	enum ipoib_peer_state state;
	enum ipoib_transport transport;
	enum ipoib_why_ud why_ud;
	bool extended;
	u32 opened, accepted;
	u32 backlog_bytes;
	u64 tx_bytes, rx_bytes;
	unsigned long last_used;
	struct ipoib_words error;
	unsigned long error_at;
};

struct ipoib_group_row {
	union ib_gid mgid;
	enum ipoib_group_state state;
	u16 mlid;			/* 0 while we cannot send to it */
	bool full_member;
	u32 held_packets, held_bytes;
	unsigned long created;
	const char *error;
};

struct ipoib_path_row {
	union ib_gid dgid;
	enum ipoib_path_state state;
	u32 dlid;			/* 0 while there is no record */
	u32 mtu, rate_mbps, users;
	u8 sl;
	unsigned long resolved_at;
	const char *error;
};

struct ipoib_rows {
	unsigned int row_size;
	unsigned int room;
	unsigned int count;		/* above @room if the table did not fit */
	u8 data[] __aligned(8);
};

static inline void *ipoib_rows_at(struct ipoib_rows *rows, unsigned int index)
{
	return rows->data + (size_t)index * rows->row_size;
}

/* A zeroed row, or NULL if this one is only counted. */
static inline void *ipoib_rows_add(struct ipoib_rows *rows)
{
	return rows->count++ < rows->room ? ipoib_rows_at(rows, rows->count - 1) : NULL;
}

static inline unsigned long ipoib_later(unsigned long a, unsigned long b)
{
	return time_after(a, b) ? a : b;
}

#endif
