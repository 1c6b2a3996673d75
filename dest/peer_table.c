// SPDX-License-Identifier: GPL-2.0
/*
 * A hash table for senders, who read it under RCU, and a list for everyone who needs all
 * peers. A peer leaves the hash table when it dies, so that a new peer can take its
 * address, and leaves the list when it is about to be freed.
 */

#include "common/limit.h"
#include "dest/peer_table.h"

/*
 * An evicted peer stays in the table until its work item runs, and the sender that creates
 * a new peer cannot wait for that. So the table may exceed max_peers by this many.
 */
#define IPOIB_MAX_EXTRA_PEERS	1024

static __always_inline int ipoib_peer_table_compare(struct rhashtable_compare_arg *arg,
						    const void *obj)
{
	const struct ipoib_peer_entry *entry = obj;

	return !ipoib_addr_equal(arg->key, &entry->addr);
}

static const struct rhashtable_params ipoib_peer_table_params = {
	.head_offset = offsetof(struct ipoib_peer_entry, hash),
	.key_offset = offsetof(struct ipoib_peer_entry, addr),
	.key_len = sizeof(struct ipoib_addr),
	.obj_cmpfn = ipoib_peer_table_compare,
	.automatic_shrinking = true,
};

/* Under RCU, or with bottom halves off. */
struct ipoib_peer_entry *ipoib_peer_table_find(struct ipoib_peer_table *table,
					       const struct ipoib_addr *addr)
{
	return rhashtable_lookup_fast(&table->hash, addr, ipoib_peer_table_params);
}

/* Evicts the best candidate among a sample of peers. Returns false if none may be evicted. */
static bool ipoib_peer_table_evict(struct ipoib_peer_table *table,
				   const struct ipoib_evict_ops *ops)
	__must_hold(&table->lock)
{
	struct list_head *victim = ipoib_sampler_pick(&table->candidates, ops->rate, 0);

	if (!victim)
		return false;

	ipoib_sampler_remove(&table->candidates, victim);
	ops->evict(list_entry(victim, struct ipoib_peer_entry, candidate));
	return true;
}

/* Tries to evict peers if @table is at max_peers. Returns whether a peer may be inserted. */
static bool ipoib_peer_table_make_room(struct ipoib_peer_table *table,
				       const struct ipoib_evict_ops *ops)
	__must_hold(&table->lock)
{
	unsigned int limit = READ_ONCE(ipoib_params.max_peers);

	if (table->candidates.count >= limit) {
		ipoib_limit_reached(table->priv, IPOIB_LIMIT_PEERS);
		/*
		 * If an earlier search found no peer to evict, the table has grown past the
		 * limit. Evict a second peer then, so that the table shrinks again.
		 */
		if (ipoib_peer_table_evict(table, ops) && table->candidates.count >= limit)
			ipoib_peer_table_evict(table, ops);
	}
	return ipoib_peer_table_count(table) < limit + IPOIB_MAX_EXTRA_PEERS;
}

/*
 * Adds @entry to @table, and uses @ops to evict if the table is full. Returns 0, -EEXIST if
 * another sender has just inserted the same address, -ENETDOWN if the table is closed, -ENOSPC
 * if there is no room, or another error from the rhashtable.
 */
int ipoib_peer_table_insert(struct ipoib_peer_table *table, struct ipoib_peer_entry *entry,
			    const struct ipoib_evict_ops *ops)
{
	int err;

	spin_lock_bh(&table->lock);
	if (!table->open)
		err = -ENETDOWN;
	else if (ipoib_peer_table_find(table, &entry->addr))
		err = -EEXIST;
	else if (!ipoib_peer_table_make_room(table, ops))
		err = -ENOSPC;
	else
		err = rhashtable_insert_fast(&table->hash, &entry->hash, ipoib_peer_table_params);
	if (!err) {
		list_add_rcu(&entry->node, &table->all);
		INIT_LIST_HEAD(&entry->candidate);
		ipoib_sampler_add(&table->candidates, &entry->candidate);
		atomic_inc(&table->count);
	}
	spin_unlock_bh(&table->lock);
	return err;
}

void ipoib_peer_table_unhash(struct ipoib_peer_table *table, struct ipoib_peer_entry *entry)
{
	rhashtable_remove_fast(&table->hash, &entry->hash, ipoib_peer_table_params);
	/* Pairs with ipoib_peer_table_find_again(). */
	atomic_long_inc_return_release(&table->unhashed);
}

/*
 * Takes @entry, which is already unhashed, off the table's lists. Link-down waits only for the
 * last entry to be removed, so @table and its interface may be freed at any time after this
 * call.
 */
void ipoib_peer_table_remove(struct ipoib_peer_table *table, struct ipoib_peer_entry *entry)
{
	spin_lock_bh(&table->lock);
	list_del_rcu(&entry->node);
	ipoib_sampler_remove(&table->candidates, &entry->candidate);
	spin_unlock_bh(&table->lock);

	if (atomic_dec_and_test(&table->count))
		wake_up_var(table);
}

/* Calls @fn for every entry, under the table's lock, so no entry is removed while @fn runs. */
void ipoib_peer_table_for_each(struct ipoib_peer_table *table,
			       void (*fn)(struct ipoib_peer_entry *entry))
{
	struct ipoib_peer_entry *entry;

	spin_lock_bh(&table->lock);
	list_for_each_entry(entry, &table->all, node)
		fn(entry);
	spin_unlock_bh(&table->lock);
}

/* A closed table takes no new entries. */
void ipoib_peer_table_set_open(struct ipoib_peer_table *table, bool open)
{
	spin_lock_bh(&table->lock);
	WRITE_ONCE(table->open, open);
	spin_unlock_bh(&table->lock);
}

void ipoib_peer_table_wait_empty(struct ipoib_peer_table *table)
{
	wait_var_event(table, !ipoib_peer_table_count(table));
}

int ipoib_peer_table_create(struct ipoib_dev *priv)
{
	struct ipoib_peer_table *table;
	int err;

	table = kvzalloc(struct_size(table, hints, priv->max_txqs), GFP_KERNEL);
	if (!table)
		return -ENOMEM;

	err = rhashtable_init(&table->hash, &ipoib_peer_table_params);
	if (err) {
		kvfree(table);
		return err;
	}
	spin_lock_init(&table->lock);
	INIT_LIST_HEAD(&table->all);
	INIT_LIST_HEAD(&table->candidates.members);
	table->priv = priv;
	priv->peers = table;
	return 0;
}

void ipoib_peer_table_destroy(struct ipoib_dev *priv)
{
	rhashtable_destroy(&priv->peers->hash);
	kvfree(priv->peers);
}
