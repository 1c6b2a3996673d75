// SPDX-License-Identifier: GPL-2.0
/*
 * A packet only notes the time in its connection, so the order here lags behind.
 * A search corrects it as far as it must, and moves a busy connection at most once
 * in each idle time, however many searches there are.
 */

#include "transport/conn.h"
#include "transport/lru.h"

static bool ipoib_lru_before(struct rb_node *a, const struct rb_node *b)
{
	return time_before(rb_entry(a, struct ipoib_lru_node, rb)->stamp,
			   rb_entry(b, struct ipoib_lru_node, rb)->stamp);
}

void ipoib_lru_add(struct ipoib_lru *lru, struct ipoib_lru_node *node, struct ipoib_conn *conn)
{
	node->conn = conn;
	node->stamp = ipoib_conn_last_used(conn);
	rb_add_cached(&node->rb, &lru->root, ipoib_lru_before);
}

void ipoib_lru_del(struct ipoib_lru *lru, struct ipoib_lru_node *node)
{
	rb_erase_cached(&node->rb, &lru->root);
}

/* Returns the connection that was least recently used when we last looked, or NULL. */
struct ipoib_lru_node *ipoib_lru_first(struct ipoib_lru *lru)
{
	return rb_entry_safe(rb_first_cached(&lru->root), struct ipoib_lru_node, rb);
}

/* Returns the least recently used connection if it has been idle for @idle_time, or NULL. */
struct ipoib_lru_node *ipoib_lru_find_idle(struct ipoib_lru *lru, unsigned long idle_time)
{
	unsigned long since = jiffies - idle_time;
	struct ipoib_lru_node *node;

	while ((node = ipoib_lru_first(lru)) && time_before(node->stamp, since)) {
		if (node->stamp == ipoib_conn_last_used(node->conn))
			return node;
		ipoib_lru_del(lru, node);
		ipoib_lru_add(lru, node, node->conn);
	}
	return NULL;
}
