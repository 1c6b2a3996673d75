/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An interface's tables, as admins see them. To read one, repeat
 * ipoib_report_make_room() and ->list() until ipoib_report_finish() agrees.
 * Only ->list() needs the interface to stay, and for the status, RTNL.
 */
#ifndef IPOIB_REPORT_H
#define IPOIB_REPORT_H

#include "ipoib_rows.h"

struct ipoib_report {
	size_t row_size;
	void (*list)(struct ipoib_dev *priv, struct ipoib_rows *rows);
	void (*tidy)(struct ipoib_rows *rows);
};

extern const struct ipoib_report ipoib_status_report;
extern const struct ipoib_report ipoib_peers_report;
extern const struct ipoib_report ipoib_groups_report;
extern const struct ipoib_report ipoib_paths_report;

struct ipoib_rows *ipoib_report_make_room(const struct ipoib_report *report,
					  struct ipoib_rows *old);
bool ipoib_report_finish(const struct ipoib_report *report, struct ipoib_rows *rows);

#endif
