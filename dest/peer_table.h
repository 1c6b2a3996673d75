/* SPDX-License-Identifier: GPL-2.0 */
/* The container in which an interface finds its peers by link address. */
#ifndef IPOIB_PEER_TABLE_H
#define IPOIB_PEER_TABLE_H

#include <linux/rhashtable.h>
#include <net/ipv6.h>

#include "common/sampler.h"
#include "ipoib.h"

/* The part of a peer that the table knows */
struct ipoib_peer_entry {
	struct rhash_head hash;
	struct ipoib_addr addr;
	struct list_head node;
	struct list_head candidate;	/* in the table's @candidates, until it is evicted */
};

/**
 * struct ipoib_evict_ops - how a full table makes room; called under its lock
 * @rate: rates a peer's @candidate for ipoib_sampler_pick()
 * @evict: makes the peer remove itself soon
 */
struct ipoib_evict_ops {
	long (*rate)(struct list_head *candidate);
	void (*evict)(struct ipoib_peer_entry *entry);
};

/* The entry that a TX queue found last. It is valid only while no entry has been unhashed. */
struct ipoib_peer_hint {
	struct ipoib_peer_entry *entry;
	long unhashed;
} ____cacheline_aligned_in_smp;

struct ipoib_peer_table {
	struct rhashtable hash;
	struct ipoib_dev *priv;
	atomic_t count;
	atomic_long_t unhashed;

	spinlock_t lock;		/* protects all below, and insertions into @hash */
	struct list_head all;		/* RCU readers need no lock */
	struct ipoib_sampler candidates;	/* for eviction */
	bool open;

	struct ipoib_peer_hint hints[];	/* one for each TX queue, under that queue's lock */
};

/* A GID has the form of an IPv6 address. memcmp() would be a function call for every packet. */
static __always_inline bool ipoib_addr_equal(const struct ipoib_addr *a, const struct ipoib_addr *b)
{
	return a->flags_qpn == b->flags_qpn &&
	       ipv6_addr_equal((const struct in6_addr *)a->gid, (const struct in6_addr *)b->gid);
}

struct ipoib_peer_entry *ipoib_peer_table_find(struct ipoib_peer_table *table,
					       const struct ipoib_addr *addr);

/*
 * Like ipoib_peer_table_find(), under the lock of TX queue @queue. It skips the
 * hashing if that queue's previous packet had the same address.
 *
 * hint->entry was found in an earlier RCU section, so it could have been freed since. But
 * unhashing an entry increments table->unhashed, and the entry is freed only a grace period
 * after that. So if the count is unchanged, any such grace period must wait for our present
 * RCU section, and the entry is safe to use.
 */
static __always_inline struct ipoib_peer_entry *
ipoib_peer_table_find_again(struct ipoib_peer_table *table, const struct ipoib_addr *addr,
			    unsigned int queue)
{
	/* Pairs with ipoib_peer_table_unhash(): a new count means that the entry is gone. */
	long unhashed = atomic_long_read_acquire(&table->unhashed);
	struct ipoib_peer_hint *hint = &table->hints[queue];

	if (hint->unhashed != unhashed || !hint->entry ||
	    !ipoib_addr_equal(addr, &hint->entry->addr)) {
		hint->entry = ipoib_peer_table_find(table, addr);
		hint->unhashed = unhashed;
	}
	return hint->entry;
}

static inline unsigned int ipoib_peer_table_count(const struct ipoib_peer_table *table)
{
	return atomic_read(&table->count);
}

static inline bool ipoib_peer_table_is_open(const struct ipoib_peer_table *table)
{
	return READ_ONCE(table->open);
}

int ipoib_peer_table_create(struct ipoib_dev *priv);
void ipoib_peer_table_destroy(struct ipoib_dev *priv);
void ipoib_peer_table_set_open(struct ipoib_peer_table *table, bool open);
void ipoib_peer_table_wait_empty(struct ipoib_peer_table *table);

int ipoib_peer_table_insert(struct ipoib_peer_table *table, struct ipoib_peer_entry *entry,
			    const struct ipoib_evict_ops *ops);
void ipoib_peer_table_unhash(struct ipoib_peer_table *table, struct ipoib_peer_entry *entry);
void ipoib_peer_table_remove(struct ipoib_peer_table *table, struct ipoib_peer_entry *entry);
void ipoib_peer_table_for_each(struct ipoib_peer_table *table,
			       void (*fn)(struct ipoib_peer_entry *entry));

#endif
