/* SPDX-License-Identifier: GPL-2.0 */
/* Asks the SA for the paths from one GID to the whole subnet, which ib_sa cannot. */
#ifndef IPOIB_PATH_TABLE_H
#define IPOIB_PATH_TABLE_H

#include "ipoib_sa.h"

struct ipoib_path_table;

/* Both run on the port's MAD worker. */
struct ipoib_path_table_ops {
	void (*record)(struct ipoib_path_table *table, const struct sa_path_rec *rec);
	void (*done)(struct ipoib_path_table *table, bool answered);
};

/* One query at a time. ipoib_sa_close() cancels it. */
struct ipoib_path_table {
	const struct ipoib_path_table_ops *ops;
	struct ipoib_sa sa;
	bool answered;
};

int ipoib_path_table_query(struct ipoib_path_table *table, struct ipoib_port *port,
			   struct sa_path_rec *source);

#endif
