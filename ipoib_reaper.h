/* SPDX-License-Identifier: GPL-2.0 */
/* Decides what must go. Each connection, peer and group then ends itself. */
#ifndef IPOIB_REAPER_H
#define IPOIB_REAPER_H

#include "ipoib.h"

struct ipoib_conn;

int ipoib_reaper_create(struct ipoib_dev *priv);
void ipoib_reaper_destroy(struct ipoib_dev *priv);
void ipoib_reaper_start(struct ipoib_dev *priv);
void ipoib_reaper_stop(struct ipoib_dev *priv);
int ipoib_reaper_admit(struct ipoib_conn *conn);

#endif
