// SPDX-License-Identifier: GPL-2.0
/*
 * The cache of path records.
 *
 * All peers with the same GID and P_Key share one path, and so one query. Only a
 * few queries are in flight at a time, and when many paths are wanted at once, a
 * single bulk query fetches those of the whole subnet. A record stays in use until
 * the SA gives a newer one, so established traffic never depends on the SM.
 *
 * Beyond max_paths, paths are kept only while in use. The limit on peers bounds the
 * paths in use.
 *
 * Each query that brings no record doubles the wait for the next. Such a path is
 * cached too, so that its back-off outlasts its users. A packet from the GID ends
 * the wait.
 *
 * The SA's callbacks only store the answer. The work item sends the queries, creates
 * the address handles and kicks the users. Only a settled path is ever freed, and only
 * the work item settles a path that is being asked for or published. So the work item
 * can keep a pointer to such a path while it drops the lock.
 */

#include <linux/hashtable.h>
#include <linux/siphash.h>
#include <rdma/ib_cache.h>
#include <rdma/ib_mad.h>

#include "common/limit.h"
#include "common/trace.h"
#include "queue/ah.h"
#include "sa/mad.h"
#include "sa/path.h"

#define IPOIB_MAX_QUERIES	8	/* in flight at a time */
#define IPOIB_QUERY_TIMEOUT_MS	5000	/* ib_sa spreads its retries over this */
#define IPOIB_QUERY_INTERVAL	HZ	/* between two queries for the same path */
#define IPOIB_QUERY_DOUBLINGS	4	/* how often failures may double that */
#define IPOIB_LONGEST_BACKOFF	(IPOIB_QUERY_INTERVAL << IPOIB_QUERY_DOUBLINGS)
#define IPOIB_FAILURE_MEMORY	(60 * HZ)	/* a failed path outlasts its back-off by this */
#define IPOIB_QUERY_PAUSE	(HZ / 10)
#define IPOIB_EVENT_SPREAD	(HZ / 2)

/* A miss is the first request for a path that the cache has no record of. */
#define IPOIB_BULK_MISSES	8		/* so many misses in a burst prompt a bulk query */
#define IPOIB_BURST_GAP		(10 * HZ)	/* so long without a miss resets their count */
#define IPOIB_BULK_INTERVAL	(5 * HZ)	/* from a bulk reply to the next bulk query */
#define IPOIB_BULK_RETRY	(60 * HZ)	/* the wait after a failure or a port event */

#define IPOIB_SCANS_PER_LIFETIME 32
/*
 * Each unit of path->jitter shortens a record's lifetime by 1/1024, so the largest u8 takes
 * off a quarter.
 */
#define IPOIB_JITTER_STEPS	1024

/**
 * struct ipoib_paths - the path cache of one port
 * @port: the port
 * @events: the handler for the port's events
 * @work: sends queries, publishes their results, and ages the paths
 * @lock: protects the members after it, and every path
 * @hash: all paths
 * @hash_key: the secret of the hash function
 * @count: the number of paths
 * @unused: the paths in IPOIB_PATH_SETTLED that have no user, oldest first
 * @wanted: the paths in IPOIB_PATH_WANTED, oldest first, except for those in @retries
 * @retries: the paths in IPOIB_PATH_WANTED whose last query failed; they go after all others
 * @answered: the paths in IPOIB_PATH_ANSWERED
 * @asking: the number of paths in IPOIB_PATH_ASKING
 * @query_done: woken when a single query has ended
 * @closing: the cache is being destroyed, so @work must not be queued
 * @resume_at: no query is sent before this time
 * @scanned_at: when the paths were last checked for their age
 * @bulk: sends the bulk query, which ib_sa cannot
 * @bulk_key: the source GID and P_Key that the bulk query asks for
 * @bulk_busy: the bulk query is in flight, and single queries wait for it
 * @bulk_expired: a port event came after the bulk query was sent, so its records may be out of date
 * @sa_answers: the SA has given a record since the last port event
 * @misses: how many paths were wanted for the first time in the present burst
 * @missed_at: when the last such path was first wanted
 * @bulk_after: no bulk query is sent before this time
 * @queries: the count of single queries, for ethtool
 * @bulk_queries: the count of bulk queries, for ethtool
 */
struct ipoib_paths {
	struct ipoib_port *port;
	struct ib_event_handler events;
	struct delayed_work work;

	spinlock_t lock;		/* protects all below, and every path */
	DECLARE_HASHTABLE(hash, 10);
	hsiphash_key_t hash_key;
	unsigned int count;
	struct list_head unused;
	struct list_head wanted;
	struct list_head retries;
	struct list_head answered;
	unsigned int asking;
	wait_queue_head_t query_done;
	bool closing;
	unsigned long resume_at;
	unsigned long scanned_at;

	struct ipoib_sa bulk;
	struct ipoib_path_key bulk_key;
	bool bulk_busy;
	bool bulk_expired;
	bool sa_answers;
	unsigned int misses;
	unsigned long missed_at;
	unsigned long bulk_after;

	u64 queries;
	u64 bulk_queries;
};

/*
 * Whether @when is still to come. time_before() would take a time that passed
 * weeks ago for a future one, once jiffies has wrapped. No delay in this file is
 * longer than IPOIB_BULK_RETRY, so a time further ahead must be past.
 */
static bool ipoib_still_before(unsigned long when)
{
	return time_in_range_open(jiffies, when - IPOIB_BULK_RETRY, when);
}

static u32 ipoib_path_hash(struct ipoib_paths *paths, const struct ipoib_path_key *key)
{
	return hsiphash(key, offsetofend(struct ipoib_path_key, pkey), &paths->hash_key);
}

static struct ipoib_path *ipoib_path_find(struct ipoib_paths *paths,
					  const struct ipoib_path_key *key)
	__must_hold(&paths->lock)
{
	struct ipoib_path *path;

	hash_for_each_possible(paths->hash, path, hash, ipoib_path_hash(paths, key))
		if (path->key.pkey == key->pkey && ipoib_gid_equal(&path->key.dgid, &key->dgid) &&
		    ipoib_gid_equal(&path->key.sgid, &key->sgid))
			return path;
	return NULL;
}

static struct ipoib_path *ipoib_path_add(struct ipoib_paths *paths,
					 const struct ipoib_path_key *key)
	__must_hold(&paths->lock)
{
	struct ipoib_path *path = kzalloc(sizeof(*path), GFP_ATOMIC | __GFP_NOWARN);

	if (!path)
		return NULL;

	path->key = *key;
	path->paths = paths;
	path->ask_after = jiffies;
	path->deaf_until = jiffies;
	INIT_LIST_HEAD(&path->queue);
	INIT_LIST_HEAD(&path->users);
	hash_add(paths->hash, &path->hash, ipoib_path_hash(paths, key));
	paths->count++;
	return path;
}

static void ipoib_path_free(struct ipoib_path *path)
{
	list_del(&path->queue);
	hash_del(&path->hash);
	path->paths->count--;
	kfree_rcu(path, rcu);
}

/* Frees the path that has been unused for longest. Returns false if all are in use. */
static bool ipoib_paths_evict(struct ipoib_paths *paths)
	__must_hold(&paths->lock)
{
	if (list_empty(&paths->unused))
		return false;
	ipoib_path_free(list_first_entry(&paths->unused, struct ipoib_path, queue));
	return true;
}

static void ipoib_path_set_state(struct ipoib_path *path, enum ipoib_path_state state)
{
	struct ipoib_paths *paths = path->paths;

	lockdep_assert_held(&paths->lock);

	ipoib_trace(path, paths->port->hca->name, &path->key.dgid, path->key.pkey,
		    path->state, state, NULL);
	if (path->state == IPOIB_PATH_ASKING)
		paths->asking--;
	if (state == IPOIB_PATH_ASKING) {
		paths->asking++;
		/*
		 * Clear expired now and not when the answer comes. If a port event sets
		 * it in between, the answer may predate the event, and the path must be
		 * queried again.
		 */
		path->expired = false;
	}
	path->state = state;

	list_del_init(&path->queue);
	if (state == IPOIB_PATH_SETTLED && list_empty(&path->users))
		list_add_tail(&path->queue, &paths->unused);
	if (state == IPOIB_PATH_WANTED)
		list_add_tail(&path->queue, path->error ? &paths->retries : &paths->wanted);
	else if (state == IPOIB_PATH_ANSWERED)
		list_add_tail(&path->queue, &paths->answered);
	else
		return;

	if (!paths->closing)
		ipoib_kick(&paths->work);
}

static bool ipoib_path_is_miss(const struct ipoib_path *path)
{
	return !path->valid && !path->error;
}

/* Queues @path for a query, if it has a user and no query is under way. */
static void ipoib_path_want(struct ipoib_path *path)
{
	struct ipoib_paths *paths = path->paths;

	if (path->state != IPOIB_PATH_SETTLED || list_empty(&path->users))
		return;

	/*
	 * If the path has no record and its next query is over IPOIB_QUERY_INTERVAL away,
	 * leave it settled. Its users then see the last error and drop their packets,
	 * instead of holding them through a long back-off.
	 */
	if (!path->valid && ipoib_still_before(path->ask_after - IPOIB_QUERY_INTERVAL))
		return;

	/*
	 * Only the first query for a path counts towards a bulk query. While a record is
	 * renewed the old one stays in use, so no packet waits.
	 */
	if (ipoib_path_is_miss(path)) {
		if (time_after(jiffies, paths->missed_at + IPOIB_BURST_GAP))
			paths->misses = 0;
		paths->missed_at = jiffies;
		paths->misses++;
	}
	ipoib_path_set_state(path, IPOIB_PATH_WANTED);
}

/* Delays @path's next query by IPOIB_QUERY_INTERVAL, doubled @doublings times, with jitter. */
static void ipoib_path_back_off(struct ipoib_path *path, unsigned int doublings)
{
	path->doublings = min_t(unsigned int, doublings, IPOIB_QUERY_DOUBLINGS);
	path->ask_after = jiffies + ipoib_jitter(IPOIB_QUERY_INTERVAL << path->doublings);
}

static void ipoib_path_reset_backoff(struct ipoib_path *path)
{
	path->doublings = 0;
	path->ask_after = jiffies;
}

/* Whether QPs and address handles that were set up from @a are still right for @b. */
bool ipoib_path_same_route(struct sa_path_rec *a, struct sa_path_rec *b)
{
	return sa_path_get_dlid(a) == sa_path_get_dlid(b) &&
	       sa_path_get_slid(a) == sa_path_get_slid(b) &&
	       a->sl == b->sl && a->mtu == b->mtu && a->rate == b->rate &&
	       a->hop_limit == b->hop_limit && a->traffic_class == b->traffic_class &&
	       a->flow_label == b->flow_label;
}

static bool ipoib_path_plausible(struct sa_path_rec *rec)
{
	u32 dlid = ntohl(sa_path_get_dlid(rec));

	if (sa_path_is_opa(rec))
		return dlid;
	return dlid && dlid < ntohs(IB_MULTICAST_LID_BASE) && rec->mtu >= IB_MTU_256;
}

static void ipoib_path_learn(struct ipoib_path *path, const struct sa_path_rec *answer)
{
	struct sa_path_rec old = path->rec;

	lockdep_assert_held(&path->paths->lock);

	path->rec = *answer;
	if (!ipoib_path_same_route(&old, &path->rec))
		path->ah_stale = true;
	path->valid = true;
	path->error = 0;
	path->resolved_at = jiffies;
	path->jitter = get_random_u32();
	ipoib_path_back_off(path, 0);
	ipoib_path_set_state(path, IPOIB_PATH_ANSWERED);
}

static void ipoib_path_answer(int status, struct sa_path_rec *rec, unsigned int count,
			      void *context)
{
	struct ipoib_path *path = context;
	struct ipoib_paths *paths = path->paths;

	if (!status && !ipoib_path_plausible(rec))
		status = -EPROTO;

	spin_lock_bh(&paths->lock);
	/* A time-out suggests that the SA is overloaded, so put off the costlier bulk query. */
	if (status == -ETIMEDOUT)
		paths->bulk_after = jiffies + IPOIB_BULK_RETRY;
	if (status) {
		path->error = status;
		ipoib_path_set_state(path, IPOIB_PATH_ANSWERED);
	} else {
		paths->sa_answers = true;
		ipoib_path_learn(path, rec);
	}
	/* Wake under the lock, which ipoib_paths_destroy() takes before it frees the cache. */
	wake_up(&paths->query_done);
	spin_unlock_bh(&paths->lock);
}

COMPAT_PATH_ANSWER(ipoib_path_answer)

/* Caches one record of a bulk reply, even if nobody has asked for that path yet. */
static void ipoib_paths_bulk_record(struct ipoib_paths *paths, void *record)
{
	struct sa_path_rec rec = { .rec_type = SA_PATH_REC_TYPE_IB };
	struct ipoib_path_key key = paths->bulk_key;
	struct ipoib_path *path;

	ib_sa_unpack_path(record, &rec);
	if (!ipoib_path_plausible(&rec) || !ipoib_gid_equal(&rec.sgid, &key.sgid) ||
	    (ntohs(rec.pkey) | IPOIB_PKEY_FULL) != key.pkey)
		return;
	key.dgid = rec.dgid;

	spin_lock_bh(&paths->lock);
	path = ipoib_path_find(paths, &key);
	if (!path && paths->count < ipoib_params.max_paths)
		path = ipoib_path_add(paths, &key);
	if (path && path->state != IPOIB_PATH_ASKING) {
		path->expired = paths->bulk_expired;
		ipoib_path_learn(path, &rec);
	}
	spin_unlock_bh(&paths->lock);
}

/*
 * Caches the path records in the SA's reply to a bulk query. The reply is a list of MADs, and
 * a record can begin in one MAD and end in the next.
 */
static void ipoib_paths_bulk_reply(struct ipoib_sa *sa, struct ib_mad_recv_wc *wc)
{
	struct ipoib_paths *paths = container_of(sa, struct ipoib_paths, bulk);
	const struct ib_sa_mad *first = (const void *)wc->recv_buf.mad;
	struct ipoib_table_reader reader;
	struct ib_mad_recv_buf *segment;

	if (first->mad_hdr.status || wc->mad_len < IB_MGMT_SA_HDR)
		return;
	if (!ipoib_wire_table_begin(&reader, wc->mad_len - IB_MGMT_SA_HDR,
				    ntohs(first->sa_hdr.attr_offset)))
		return;

	list_for_each_entry(segment, &wc->rmpp_list, list) {
		const u8 *data = ((const struct ib_sa_mad *)segment->mad)->data;
		u32 len = IB_MGMT_SA_DATA;

		while (ipoib_wire_table_next(&reader, &data, &len))
			ipoib_paths_bulk_record(paths, reader.record);
	}

	/* The SA copes, so the next bulk query may come sooner than after a failure. */
	spin_lock_bh(&paths->lock);
	if (!paths->bulk_expired)
		paths->bulk_after = jiffies + IPOIB_BULK_INTERVAL;
	spin_unlock_bh(&paths->lock);
}

/* The bulk query has finished or failed. Paths that are still wanted now get single queries. */
static void ipoib_paths_bulk_done(struct ipoib_sa *sa)
{
	struct ipoib_paths *paths = container_of(sa, struct ipoib_paths, bulk);

	spin_lock_bh(&paths->lock);
	paths->bulk_busy = false;
	paths->misses = 0;
	if (!paths->closing)
		ipoib_kick(&paths->work);
	spin_unlock_bh(&paths->lock);
}

static const struct ipoib_sa_ops ipoib_paths_bulk_ops = {
	.reply	= ipoib_paths_bulk_reply,
	.done	= ipoib_paths_bulk_done,
};

/* Asks for all paths with the source GID, P_Key and traffic class of @source. */
static void ipoib_paths_ask_bulk(struct ipoib_paths *paths, struct sa_path_rec *source)
{
	struct ipoib_sa_question question = {
		.attribute = IB_SA_ATTR_PATH_REC,
		.mask = IB_SA_PATH_REC_SGID | IB_SA_PATH_REC_PKEY | IB_SA_PATH_REC_NUMB_PATH |
			IB_SA_PATH_REC_TRAFFIC_CLASS,
	};

	/* Omni-Path's path records have a different format. */
	if (!sa_path_is_opa(source)) {
		ib_sa_pack_path(source, question.record);
		if (!ipoib_sa_ask(&paths->bulk, paths->port, &question))
			return;
	}
	ipoib_paths_bulk_done(&paths->bulk);
}

static struct sa_path_rec ipoib_path_question(const struct ipoib_path *path)
{
	struct ipoib_port *port = path->paths->port;

	return (struct sa_path_rec) {
		.rec_type = rdma_cap_opa_ah(port->hca, port->num) ? SA_PATH_REC_TYPE_OPA :
								    SA_PATH_REC_TYPE_IB,
		.sgid = path->key.sgid,
		.dgid = path->key.dgid,
		.pkey = htons(path->key.pkey),
		.traffic_class = path->traffic_class,
		.numb_path = 1,
	};
}

static void ipoib_path_ask(struct ipoib_path *path)
{
	struct sa_path_rec question = ipoib_path_question(path);
	struct ipoib_paths *paths = path->paths;
	int id;

	id = ib_sa_path_rec_get(&ipoib_sa_client, paths->port->hca, paths->port->num, &question,
				IB_SA_PATH_REC_DGID | IB_SA_PATH_REC_SGID | IB_SA_PATH_REC_PKEY |
				IB_SA_PATH_REC_NUMB_PATH | IB_SA_PATH_REC_TRAFFIC_CLASS,
				IPOIB_QUERY_TIMEOUT_MS, GFP_KERNEL,
				compat_path_answer(ipoib_path_answer), path, &path->query);
	if (id < 0 && id != -EAGAIN) {
		ipoib_path_answer(id, NULL, 0, path);
		return;
	}

	spin_lock_bh(&paths->lock);
	if (id == -EAGAIN) {
		/* ib_sa has no address for the SM at the moment, so pause all queries. */
		paths->resume_at = jiffies + IPOIB_QUERY_PAUSE;
		ipoib_path_reset_backoff(path);
		ipoib_path_set_state(path, IPOIB_PATH_WANTED);
	} else {
		path->query_id = id;
		paths->queries++;
	}
	spin_unlock_bh(&paths->lock);
}

/*
 * Whether @path should be fetched by a bulk query. That takes a burst of IPOIB_BULK_MISSES
 * misses. Their count outlasts the burst, so @path must be a miss itself. And since the SA must
 * then compute a path to every port, it must have answered since the last port event, and
 * paths->bulk_after must have passed.
 */
static bool ipoib_paths_bulk_pays(struct ipoib_paths *paths, const struct ipoib_path *path)
{
	return ipoib_path_is_miss(path) && paths->misses >= IPOIB_BULK_MISSES &&
	       paths->sa_answers && !ipoib_still_before(paths->bulk_after);
}

/* Returns the path to query next, or NULL if none may be queried now. */
static struct ipoib_path *ipoib_paths_next_wanted(struct ipoib_paths *paths)
	__must_hold(&paths->lock)
{
	struct ipoib_path *path;

	if (paths->asking >= IPOIB_MAX_QUERIES || paths->bulk_busy ||
	    ipoib_still_before(paths->resume_at))
		return NULL;

	list_for_each_entry(path, &paths->wanted, queue)
		if (!ipoib_still_before(path->ask_after))
			return path;
	list_for_each_entry(path, &paths->retries, queue)
		if (!ipoib_still_before(path->ask_after))
			return path;
	return NULL;
}

/* Sends one query, single or bulk. Returns false if there was none to send. */
static bool ipoib_paths_ask_next(struct ipoib_paths *paths)
{
	struct sa_path_rec question;
	struct ipoib_path *path;
	bool bulk;

	spin_lock_bh(&paths->lock);
	path = ipoib_paths_next_wanted(paths);
	if (!path) {
		spin_unlock_bh(&paths->lock);
		return false;
	}
	bulk = ipoib_paths_bulk_pays(paths, path);
	if (bulk) {
		question = ipoib_path_question(path);
		paths->bulk_key = path->key;
		paths->bulk_busy = true;
		paths->bulk_expired = false;
		paths->bulk_after = jiffies + IPOIB_BULK_RETRY;
		paths->bulk_queries++;
	} else {
		/*
		 * Set the back-off as if the query had already failed. A packet from the GID or a
		 * port event that comes before the answer can then cancel it, which would not
		 * work if the answer set it.
		 */
		ipoib_path_back_off(path, path->doublings + 1);
		ipoib_path_set_state(path, IPOIB_PATH_ASKING);
	}
	spin_unlock_bh(&paths->lock);

	if (bulk)
		ipoib_paths_ask_bulk(paths, &question);
	else
		ipoib_path_ask(path);
	return true;
}

static struct ipoib_ah *ipoib_path_create_ah(struct ipoib_port *port, struct sa_path_rec *rec)
{
	struct rdma_ah_attr attr;
	int err;

	err = ib_init_ah_attr_from_path(port->hca, port->num, rec, &attr, NULL);
	return err ? ERR_PTR(err) : ipoib_ah_create(port, &attr);
}

static void ipoib_path_set_ah(struct ipoib_path *path, struct ipoib_ah *ah)
{
	ipoib_ah_retire(rcu_replace_pointer(path->ah, ah, lockdep_is_held(&path->paths->lock)));
}

static bool ipoib_path_needs_ah(const struct ipoib_path *path)
{
	return path->valid && !list_empty(&path->users) &&
	       (path->ah_stale || !rcu_access_pointer(path->ah));
}

/* Settles @path, and kicks its users so that they read the record or the error. */
static void ipoib_path_settle(struct ipoib_path *path)
{
	struct ipoib_path_user *user;

	ipoib_path_set_state(path, IPOIB_PATH_SETTLED);
	list_for_each_entry(user, &path->users, node)
		ipoib_kick(user->work);

	/*
	 * A record that could not be renewed, or has expired meanwhile, is queued
	 * for another query. A path without a record waits until a user has
	 * another packet for it.
	 */
	if (path->valid && (path->error || path->expired))
		ipoib_path_want(path);
}

/*
 * Takes one step with the first answered path: creates its address handle if it
 * needs one, and settles it otherwise. Returns false if there is no such path.
 */
static bool ipoib_paths_publish_next(struct ipoib_paths *paths)
{
	struct ipoib_path *path;
	struct sa_path_rec rec;
	struct ipoib_ah *ah;

	spin_lock_bh(&paths->lock);
	path = list_first_entry_or_null(&paths->answered, struct ipoib_path, queue);
	if (!path) {
		spin_unlock_bh(&paths->lock);
		return false;
	}
	if (!ipoib_path_needs_ah(path)) {
		ipoib_path_settle(path);
		spin_unlock_bh(&paths->lock);
		return true;
	}
	rec = path->rec;
	path->ah_stale = false;
	spin_unlock_bh(&paths->lock);

	ah = ipoib_path_create_ah(paths->port, &rec);

	/*
	 * Creating the handle can sleep, and meanwhile the last user may have left
	 * or a newer record arrived. So on success the path stays on the list, and
	 * the next call looks at it again.
	 */
	spin_lock_bh(&paths->lock);
	if (IS_ERR(ah)) {
		path->ah_stale = true;
		path->error = PTR_ERR(ah);
		ipoib_path_settle(path);
	} else if (list_empty(&path->users)) {
		ipoib_ah_put(ah);
	} else {
		ipoib_path_set_ah(path, ah);
	}
	spin_unlock_bh(&paths->lock);
	return true;
}

static unsigned long ipoib_path_lifetime(void)
{
	return (unsigned long)READ_ONCE(ipoib_params.path_refresh_time) * HZ;
}

/*
 * Whether @path's record is marked as expired or is too old. Each record becomes too old at a
 * random time in the last quarter of path_refresh_time, to spread the queries.
 */
static bool ipoib_path_outdated(const struct ipoib_path *path)
{
	unsigned long lifetime = ipoib_path_lifetime();

	lifetime -= lifetime / IPOIB_JITTER_STEPS * path->jitter;
	return path->expired || jiffies - path->resolved_at > lifetime;
}

static bool ipoib_path_worth_keeping(const struct ipoib_path *path)
{
	if (path->error)
		return time_before(jiffies, path->ask_after + IPOIB_FAILURE_MEMORY);
	return path->valid && !ipoib_path_outdated(path);
}

/* Renews the outdated paths that have users, and frees the unused ones not worth keeping. */
static void ipoib_paths_scan(struct ipoib_paths *paths)
	__must_hold(&paths->lock)
{
	unsigned long interval = ipoib_path_lifetime() / IPOIB_SCANS_PER_LIFETIME;
	struct hlist_node *next;
	struct ipoib_path *path;
	unsigned int bucket;

	while (paths->count > ipoib_params.max_paths && ipoib_paths_evict(paths))
		;
	if (jiffies - paths->scanned_at < interval)
		return;
	paths->scanned_at = jiffies;

	hash_for_each_safe(paths->hash, bucket, next, path, hash) {
		if (path->state != IPOIB_PATH_SETTLED)
			continue;
		if (!list_empty(&path->users)) {
			if (path->valid && ipoib_path_outdated(path))
				ipoib_path_want(path);
		} else if (!ipoib_path_worth_keeping(path)) {
			ipoib_path_free(path);
		}
	}
}

static void ipoib_paths_work(struct work_struct *work)
{
	struct ipoib_paths *paths = container_of(work, struct ipoib_paths, work.work);
	unsigned int noio = memalloc_noio_save();
	bool idle;

	while (ipoib_paths_publish_next(paths) || ipoib_paths_ask_next(paths))
		cond_resched();

	spin_lock_bh(&paths->lock);
	ipoib_paths_scan(paths);
	idle = list_empty(&paths->wanted) && list_empty(&paths->retries);
	if (!paths->closing && paths->count)
		ipoib_run_at(&paths->work, jiffies + (idle ? HZ : IPOIB_QUERY_PAUSE));
	spin_unlock_bh(&paths->lock);
	memalloc_noio_restore(noio);
}

/* After these events any route may have changed, so all records expire. */
static void ipoib_paths_event(struct ib_event_handler *handler, struct ib_event *event)
{
	struct ipoib_paths *paths = container_of(handler, struct ipoib_paths, events);
	struct ipoib_path *path;
	unsigned int bucket;

	switch (event->event) {
	case IB_EVENT_PORT_ACTIVE:
	case IB_EVENT_LID_CHANGE:
	case IB_EVENT_PKEY_CHANGE:
	case IB_EVENT_SM_CHANGE:
	case IB_EVENT_CLIENT_REREGISTER:
		break;
	default:
		return;
	}
	if (event->element.port_num != paths->port->num)
		return;

	/*
	 * After an SM failover every host gets the same event. To spare the SA, wait a
	 * random time before querying, and put off bulk queries. A host whose cache is
	 * empty is only just starting, and does not wait.
	 */
	spin_lock_bh(&paths->lock);
	if (paths->count) {
		paths->resume_at = jiffies + ipoib_jitter(IPOIB_EVENT_SPREAD);
		/* A new partition often means that a job starts, which needs the table most. */
		if (event->event != IB_EVENT_PKEY_CHANGE)
			paths->bulk_after = jiffies + ipoib_jitter(IPOIB_BULK_RETRY);
	}
	paths->bulk_expired = true;
	paths->sa_answers = false;
	hash_for_each(paths->hash, bucket, path, hash) {
		path->expired = true;
		ipoib_path_reset_backoff(path);
		ipoib_path_want(path);
	}
	spin_unlock_bh(&paths->lock);
}

static struct ipoib_path_key ipoib_path_key(struct ipoib_dev *priv, const u8 *dgid)
{
	struct ipoib_path_key key = { .sgid = priv->gid, .pkey = priv->pkey };

	memcpy(&key.dgid, dgid, sizeof(key.dgid));
	return key;
}

/**
 * ipoib_path_get() - start to use the path to a GID
 * @user: the reference, with its interface and work item filled in
 * @dgid: the destination
 *
 * This does not wait for the SA. While ipoib_path_read() returns -EINPROGRESS,
 * the caller waits for its work item to be kicked.
 *
 * Return: 0 with @user->path set, or -ENOMEM.
 */
int ipoib_path_get(struct ipoib_path_user *user, const u8 *dgid)
{
	struct ipoib_path_key key = ipoib_path_key(user->priv, dgid);
	struct ipoib_paths *paths = user->priv->port->paths;
	struct ipoib_path *path;

	spin_lock_bh(&paths->lock);
	path = ipoib_path_find(paths, &key);
	if (!path && paths->count >= ipoib_params.max_paths) {
		ipoib_limit_reached(user->priv, IPOIB_LIMIT_PATHS);
		ipoib_paths_evict(paths);
	}
	if (!path)
		path = ipoib_path_add(paths, &key);
	if (path) {
		if (path->state == IPOIB_PATH_SETTLED)
			list_del_init(&path->queue);
		user->path = path;
		list_add(&user->node, &path->users);
		path->traffic_class = READ_ONCE(user->priv->traffic_class);
		if (!path->valid) {
			ipoib_path_want(path);
		} else if (path->state != IPOIB_PATH_ASKING && ipoib_path_needs_ah(path)) {
			/*
			 * The cached record only lacks an address handle, so treat it
			 * as a new answer. That takes the path off the wanted list;
			 * marking it expired puts it back there afterwards.
			 */
			if (path->state == IPOIB_PATH_WANTED)
				path->expired = true;
			path->error = 0;
			ipoib_path_set_state(path, IPOIB_PATH_ANSWERED);
		}
	}
	spin_unlock_bh(&paths->lock);
	return path ? 0 : -ENOMEM;
}

/* Drops the reference. The user's work item is not kicked again, and the record stays cached. */
void ipoib_path_put(struct ipoib_path_user *user)
{
	struct ipoib_path *path = user->path;
	struct ipoib_paths *paths = path->paths;

	spin_lock_bh(&paths->lock);
	list_del(&user->node);
	if (list_empty(&path->users)) {
		ipoib_path_set_ah(path, NULL);
		if (path->state == IPOIB_PATH_SETTLED || path->state == IPOIB_PATH_WANTED)
			ipoib_path_set_state(path, IPOIB_PATH_SETTLED);
	}
	spin_unlock_bh(&paths->lock);
}

/*
 * Copies @path's record to @rec and returns 0, if the path has an address handle. Otherwise
 * returns path->error if resolving the path has failed, or -EINPROGRESS if it is not over yet.
 */
int ipoib_path_read(struct ipoib_path *path, struct sa_path_rec *rec)
{
	int err = 0;

	spin_lock_bh(&path->paths->lock);
	if (rcu_access_pointer(path->ah))
		*rec = path->rec;
	else if (path->state == IPOIB_PATH_SETTLED && path->error)
		err = path->error;
	else
		err = -EINPROGRESS;
	spin_unlock_bh(&path->paths->lock);
	return err;
}

/*
 * Asks for a new SA query for @path, to be sent when its back-off allows. Returns true if a
 * query is now queued or under way, so that the path's users will be kicked with the result.
 */
bool ipoib_path_refresh(struct ipoib_path *path)
{
	bool coming;

	spin_lock_bh(&path->paths->lock);
	ipoib_path_want(path);
	coming = path->state != IPOIB_PATH_SETTLED;
	spin_unlock_bh(&path->paths->lock);
	return coming;
}

/*
 * A packet from @gid came from @lid, which is 0 if unknown. If the last query for @gid
 * failed, the port may have come up since, so end the path's back-off. If the record has
 * another LID, the port may have moved, so query the SA again.
 *
 * The packet could be forged or old. So it never changes the record itself, and packets may
 * end a path's back-off only once in each IPOIB_LONGEST_BACKOFF.
 */
void ipoib_path_heard_from(struct ipoib_dev *priv, const u8 *gid, u32 lid)
{
	struct ipoib_path_key key = ipoib_path_key(priv, gid);
	struct ipoib_port *port = priv->port;
	struct ipoib_path *path;
	u8 lmc = 0;

	/* A port may send from any LID that differs from its own only in the low LMC bits. */
	ib_get_cached_lmc(port->hca, port->num, &lmc);

	spin_lock_bh(&port->paths->lock);
	path = ipoib_path_find(port->paths, &key);
	if (path && path->error && !ipoib_still_before(path->deaf_until)) {
		path->deaf_until = jiffies + IPOIB_LONGEST_BACKOFF;
		path->ask_after = jiffies;
		if (path->state == IPOIB_PATH_WANTED)
			ipoib_kick(&port->paths->work);
	}
	if (lid && path && path->valid &&
	    (ntohl(sa_path_get_dlid(&path->rec)) >> lmc) != (lid >> lmc)) {
		path->expired = true;
		ipoib_path_want(path);
	}
	spin_unlock_bh(&port->paths->lock);
}

void ipoib_paths_stats(struct ipoib_port *port, u64 *queries, u64 *bulk_queries)
{
	spin_lock_bh(&port->paths->lock);
	*queries = port->paths->queries;
	*bulk_queries = port->paths->bulk_queries;
	spin_unlock_bh(&port->paths->lock);
}

static unsigned int ipoib_path_users_on(struct ipoib_path *path, const struct ipoib_dev *priv)
	__must_hold(&path->paths->lock)
{
	struct ipoib_path_user *user;
	unsigned int count = 0;

	list_for_each_entry(user, &path->users, node)
		if (user->priv == priv)
			count++;
	return count;
}

static void ipoib_path_describe(struct ipoib_path *path, struct ipoib_path_info *info)
	__must_hold(&path->paths->lock)
{
	struct ipoib_port *port = path->paths->port;

	info->dgid = path->key.dgid;
	info->state = path->state;
	info->error = ipoib_sa_strerror(path->error);
	if (!path->valid)
		return;

	info->dlid = ntohl(sa_path_get_dlid(&path->rec));
	info->sl = path->rec.sl;
	info->mtu = max(rdma_mtu_enum_to_int(port->hca, port->num, path->rec.mtu), 0);
	info->rate_mbps = max(ib_rate_to_mbps(path->rec.rate), 0);
	info->resolved_at = path->resolved_at;
}

/*
 * Lists the paths with the interface's GID and P_Key. Interfaces share the cache,
 * so one outside the initial namespace is shown only the paths that it uses
 * itself.
 */
void ipoib_paths_list(struct ipoib_dev *priv, struct ipoib_snapshot *snap)
{
	bool all = net_eq(dev_net(priv->netdev), &init_net);
	struct ipoib_paths *paths = priv->port->paths;
	struct ipoib_path_info *info;
	unsigned int bucket, users;
	struct ipoib_path *path;

	spin_lock_bh(&paths->lock);
	hash_for_each(paths->hash, bucket, path, hash) {
		if (path->key.pkey != priv->pkey || !ipoib_gid_equal(&path->key.sgid, &priv->gid))
			continue;
		users = ipoib_path_users_on(path, priv);
		if (!all && !users)
			continue;
		info = ipoib_snapshot_add(snap);
		if (!info)
			continue;
		info->users = users;
		ipoib_path_describe(path, info);
	}
	spin_unlock_bh(&paths->lock);
}

int ipoib_paths_create(struct ipoib_port *port)
{
	struct ipoib_paths *paths = kvzalloc(sizeof(*paths), GFP_KERNEL);

	if (!paths)
		return -ENOMEM;

	paths->port = port;
	get_random_bytes(&paths->hash_key, sizeof(paths->hash_key));
	paths->bulk.ops = &ipoib_paths_bulk_ops;
	paths->resume_at = jiffies;
	paths->missed_at = jiffies;
	paths->bulk_after = jiffies;
	spin_lock_init(&paths->lock);
	INIT_LIST_HEAD(&paths->unused);
	INIT_LIST_HEAD(&paths->wanted);
	INIT_LIST_HEAD(&paths->retries);
	INIT_LIST_HEAD(&paths->answered);
	init_waitqueue_head(&paths->query_done);
	INIT_DELAYED_WORK(&paths->work, ipoib_paths_work);
	INIT_IB_EVENT_HANDLER(&paths->events, port->hca, ipoib_paths_event);
	ib_register_event_handler(&paths->events);
	port->paths = paths;
	return 0;
}

/* Cancels all queries and frees the cache. No path may have a user left. */
void ipoib_paths_destroy(struct ipoib_port *port)
{
	struct ipoib_paths *paths = port->paths;
	struct hlist_node *next;
	struct ipoib_path *path;
	unsigned int bucket;

	ib_unregister_event_handler(&paths->events);
	spin_lock_bh(&paths->lock);
	paths->closing = true;
	spin_unlock_bh(&paths->lock);
	cancel_delayed_work_sync(&paths->work);
	ipoib_sa_close(&paths->bulk);

	/*
	 * Nothing adds or frees paths any more, so the walk needs no lock. A
	 * cancelled query still calls ipoib_path_answer(), and we must wait for
	 * that.
	 */
	hash_for_each(paths->hash, bucket, path, hash)
		if (READ_ONCE(path->state) == IPOIB_PATH_ASKING)
			ib_sa_cancel_query(path->query_id, path->query);
	spin_lock_bh(&paths->lock);
	wait_event_cmd(paths->query_done, !paths->asking, spin_unlock_bh(&paths->lock),
		       spin_lock_bh(&paths->lock));
	spin_unlock_bh(&paths->lock);

	hash_for_each_safe(paths->hash, bucket, next, path, hash)
		ipoib_path_free(path);
	kvfree(paths);
}
