/* SPDX-License-Identifier: GPL-2.0 */
/* A bulk query gets the paths from one GID to the whole subnet, which ib_sa cannot do. */
#ifndef IPOIB_PATH_BULK_H
#define IPOIB_PATH_BULK_H

#include "sa/mad.h"

struct ipoib_path_bulk;

/**
 * struct ipoib_path_bulk_ops - the callbacks of a bulk query, which run on the MAD workqueue
 * @record: called for each path record in the reply
 * @done: the query is over; its argument says whether a valid reply came
 */
struct ipoib_path_bulk_ops {
	void (*record)(struct ipoib_path_bulk *bulk, const struct sa_path_rec *rec);
	void (*done)(struct ipoib_path_bulk *bulk, bool answered);
};

/* It may have one query in flight, which ipoib_sa_close() on @sa cancels. */
struct ipoib_path_bulk {
	const struct ipoib_path_bulk_ops *ops;
	struct ipoib_sa sa;
	bool answered;
};

int ipoib_path_bulk_query(struct ipoib_path_bulk *bulk, struct ipoib_port *port,
			  struct sa_path_rec *source);

#endif
