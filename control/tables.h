/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An interface's tables, as admins see them.
 *
 * A table is copied into a snapshot under its lock, where we cannot allocate. So a
 * reader calls ipoib_table_alloc_snapshot(), ->list() and
 * ipoib_table_finish_snapshot() in a loop, until the snapshot was large enough.
 * The interface need only exist during ->list(). The status table also needs RTNL
 * then.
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
