/* SPDX-License-Identifier: GPL-2.0 */
/* An interface's tables, as admins see them. Each is NULL, or the caller's to kvfree(). */
#ifndef IPOIB_REPORT_H
#define IPOIB_REPORT_H

#include "ipoib_rows.h"

struct ipoib_rows *ipoib_report_status(struct ipoib_dev *priv);
struct ipoib_rows *ipoib_report_peers(struct ipoib_dev *priv);
struct ipoib_rows *ipoib_report_groups(struct ipoib_dev *priv);
struct ipoib_rows *ipoib_report_paths(struct ipoib_dev *priv);

#endif
