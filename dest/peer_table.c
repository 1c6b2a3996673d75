// SPDX-License-Identifier: GPL-2.0
/*
 * A hash table for senders, who read it under RCU, and a list for everyone who
 * needs all peers. A peer leaves in two steps: the hash table when it dies, so
 * that a new one can take its address, and the list when it is about to be freed.
 */

#include "dest/peer_table.h"

/* Returns -EEXIST if another sender was faster, and -ENETDOWN if the table is closed. */
int ipoib_peer_table_insert(struct ipoib_peer_table *table, struct ipoib_peer_entry *entry)
{
	int err;

	spin_lock_bh(&table->lock);
	if (!table->open)
		err = -ENETDOWN;
	else if (ipoib_peer_table_count(table) >= IPOIB_MAX_PEERS)
		err = -ENOSPC;
	else
		err = rhashtable_lookup_insert_fast(&table->hash, &entry->hash,
						    ipoib_peer_table_params);
	if (!err) {
		list_add_rcu(&entry->node, &table->all);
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

/* After this call the table, and its interface, may be freed at any time. */
void ipoib_peer_table_remove(struct ipoib_peer_table *table, struct ipoib_peer_entry *entry)
{
	spin_lock_bh(&table->lock);
	list_del_rcu(&entry->node);
	spin_unlock_bh(&table->lock);

	if (atomic_dec_and_test(&table->count))
		wake_up_var(table);
}

/* Holds the table's lock, so no entry is removed while @fn runs. */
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
	struct ipoib_peer_table *table = kzalloc(sizeof(*table), GFP_KERNEL);
	int err;

	if (!table)
		return -ENOMEM;

	err = rhashtable_init(&table->hash, &ipoib_peer_table_params);
	if (err) {
		kfree(table);
		return err;
	}
	spin_lock_init(&table->lock);
	INIT_LIST_HEAD(&table->all);
	priv->peers = table;
	return 0;
}

void ipoib_peer_table_destroy(struct ipoib_dev *priv)
{
	rhashtable_destroy(&priv->peers->hash);
	kfree(priv->peers);
}
