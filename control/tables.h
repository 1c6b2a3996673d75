/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An interface's tables, as admins see them. To read one, repeat
 * ipoib_table_alloc_snapshot() and ->list() until ipoib_table_finish_snapshot() agrees.
 * Only ->list() needs the interface to stay, and for the status, RTNL.
 */
#ifndef IPOIB_TABLES_H
#define IPOIB_TABLES_H

#include "common/snapshot.h"

struct ipoib_table {
	size_t entry_size;
	void (*list)(struct ipoib_dev *priv, struct ipoib_snapshot *snap);
	void (*sort)(struct ipoib_snapshot *snap);
};

extern const struct ipoib_table ipoib_status_table;
extern const struct ipoib_table ipoib_peers_table;
extern const struct ipoib_table ipoib_groups_table;
extern const struct ipoib_table ipoib_paths_table;

struct ipoib_snapshot *ipoib_table_alloc_snapshot(const struct ipoib_table *table,
					  struct ipoib_snapshot *old);
bool ipoib_table_finish_snapshot(const struct ipoib_table *table, struct ipoib_snapshot *snap);

#endif
