/* SPDX-License-Identifier: GPL-2.0 */
/* Asks the SA for the paths from one GID to the whole subnet, which ib_sa cannot. */
#ifndef IPOIB_PATH_BULK_H
#define IPOIB_PATH_BULK_H

#include "sa/mad.h"

struct ipoib_path_bulk;

/* Both run on the port's MAD worker. */
struct ipoib_path_bulk_ops {
	void (*record)(struct ipoib_path_bulk *bulk, const struct sa_path_rec *rec);
	void (*done)(struct ipoib_path_bulk *bulk, bool answered);
};

/* One query at a time. ipoib_sa_close() cancels it. */
struct ipoib_path_bulk {
	const struct ipoib_path_bulk_ops *ops;
	struct ipoib_sa sa;
	bool answered;
};

int ipoib_path_bulk_query(struct ipoib_path_bulk *bulk, struct ipoib_port *port,
			   struct sa_path_rec *source);

#endif
