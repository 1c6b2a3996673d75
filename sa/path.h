/* SPDX-License-Identifier: GPL-2.0 */
/* The path cache: one for each port, shared by its interfaces. */
#ifndef IPOIB_PATH_H
#define IPOIB_PATH_H

#include <rdma/ib_sa.h>

#include "common/snapshot.h"

enum path_state {
	PATH_SETTLED,
	PATH_WANTED,		/* it waits for its turn to query the SA */
	PATH_ASKING,
	PATH_ANSWERED,		/* the work item has yet to publish the result */
};

struct ipoib_path_key {
	union ib_gid sgid;
	union ib_gid dgid;
	u16 pkey;
};

/* The cache owns it, and keeps it while it has users. Under the cache's lock. */
struct ipoib_path {
	struct ipoib_ah __rcu *ah;	/* set from the first good ipoib_path_read() on */
	struct ipoib_path_key key;
	struct ipoib_paths *paths;
	struct hlist_node hash;
	struct list_head queue;		/* the list for its state */
	struct list_head users;
	enum path_state state;

	struct sa_path_rec rec;		/* serves until a newer one arrives */
	bool valid;
	bool ah_stale;
	bool expired;
	u8 traffic_class;
	u8 failures;
	u8 jitter;
	int error;
	unsigned long resolved_at;
	unsigned long ask_after;

	struct ib_sa_query *query;
	int query_id;
	struct rcu_head rcu;
};

/* @work is kicked whenever ipoib_path_read() may have something new to say. */
struct ipoib_path_user {
	struct list_head node;
	struct ipoib_dev *priv;
	struct delayed_work *work;
	struct ipoib_path *path;
};

int ipoib_paths_create(struct ipoib_port *port);
void ipoib_paths_destroy(struct ipoib_port *port);
void ipoib_paths_stats(struct ipoib_port *port, u64 *queries, u64 *table_queries);
void ipoib_paths_list(struct ipoib_dev *priv, struct ipoib_snapshot *snap);

int ipoib_path_get(struct ipoib_path_user *user, const u8 *dgid);
void ipoib_path_put(struct ipoib_path_user *user);
int ipoib_path_read(struct ipoib_path *path, struct sa_path_rec *rec);
void ipoib_path_refresh(struct ipoib_path *path);
void ipoib_path_heard_from(struct ipoib_dev *priv, const u8 *gid, u32 lid);
bool ipoib_path_same_route(struct sa_path_rec *a, struct sa_path_rec *b);

#endif
