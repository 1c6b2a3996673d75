/* SPDX-License-Identifier: GPL-2.0 */
/* The path cache: one for each port, shared by its interfaces. */
#ifndef IPOIB_PATH_H
#define IPOIB_PATH_H

#include <rdma/ib_sa.h>

#include "common/snapshot.h"

struct ipoib_path_key {
	union ib_gid sgid;
	union ib_gid dgid;
	u16 pkey;
};

/**
 * struct ipoib_path - the cached route to one GID
 * @ah: the address handle; set from a user's first successful ipoib_path_read()
 *	until the last user puts the path
 * @key: what the path is looked up by
 * @paths: the cache
 * @hash: in the cache's hash table
 * @queue: in the cache's list for its @state; a settled path only while it has no user
 * @users: the list of struct ipoib_path_user
 * @state: how far its query has got. A settled path has nothing to do, whether or not it has
 *	a record. A wanted one waits to query the SA, and an asking one has its query in flight.
 *	For an answered one, the work item has yet to publish the result.
 * @rec: the latest record, which stays in use until a newer one arrives
 * @valid: there is a record in @rec
 * @ah_stale: the route has changed since @ah was created
 * @expired: something suggests that @rec is out of date
 * @traffic_class: the traffic class to ask for
 * @doublings: how often the back-off has doubled since the last record
 * @jitter: a random number that shortens the lifetime of @rec
 * @error: why the last query, or the creation of @ah, failed; or 0
 * @resolved_at: when @rec arrived, in jiffies
 * @ask_after: the earliest time for the next query, in jiffies
 * @deaf_until: before this time, no packet from the GID ends the back-off
 * @query: ib_sa's handle for the query in flight
 * @query_id: and its ID, which is needed to cancel it
 * @rcu: for freeing it
 *
 * The cache owns the path, and keeps it at least while it has users. Senders
 * read @ah under RCU. The cache's lock protects everything else.
 */
struct ipoib_path {
	struct ipoib_ah __rcu *ah;
	struct ipoib_path_key key;
	struct ipoib_paths *paths;
	struct hlist_node hash;
	struct list_head queue;
	struct list_head users;
	enum ipoib_path_state state;

	struct sa_path_rec rec;
	bool valid;
	bool ah_stale;
	bool expired;
	u8 traffic_class;
	u8 doublings;
	u8 jitter;
	int error;
	unsigned long resolved_at;
	unsigned long ask_after;
	unsigned long deaf_until;

	struct ib_sa_query *query;
	int query_id;
	struct rcu_head rcu;
};

/* A reference to a path. @work is kicked whenever ipoib_path_read() may have a new result. */
struct ipoib_path_user {
	struct list_head node;
	struct ipoib_dev *priv;
	struct delayed_work *work;
	struct ipoib_path *path;
};

int ipoib_paths_create(struct ipoib_port *port);
void ipoib_paths_destroy(struct ipoib_port *port);
void ipoib_paths_stats(struct ipoib_port *port, u64 *queries, u64 *bulk_queries);
void ipoib_paths_list(struct ipoib_dev *priv, struct ipoib_snapshot *snap);

int ipoib_path_get(struct ipoib_path_user *user, const u8 *dgid);
void ipoib_path_put(struct ipoib_path_user *user);
int ipoib_path_read(struct ipoib_path *path, struct sa_path_rec *rec);
bool ipoib_path_refresh(struct ipoib_path *path);
void ipoib_path_heard_from(struct ipoib_dev *priv, const u8 *gid, u32 lid);
bool ipoib_path_same_route(struct sa_path_rec *a, struct sa_path_rec *b);

#endif
