/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the least recently used of many connections. The caller provides the lock. */
#ifndef IPOIB_LRU_H
#define IPOIB_LRU_H

#include <linux/rbtree.h>

struct ipoib_conn;

struct ipoib_lru {
	struct rb_root_cached root;
};

struct ipoib_lru_node {
	struct rb_node rb;
	struct ipoib_conn *conn;
	unsigned long stamp;	/* when @conn had last been used, the last time we looked */
};

void ipoib_lru_add(struct ipoib_lru *lru, struct ipoib_lru_node *node, struct ipoib_conn *conn);
void ipoib_lru_del(struct ipoib_lru *lru, struct ipoib_lru_node *node);
struct ipoib_lru_node *ipoib_lru_first(struct ipoib_lru *lru);
struct ipoib_lru_node *ipoib_lru_find_idle(struct ipoib_lru *lru, unsigned long idle_time);

#endif
