/* SPDX-License-Identifier: GPL-2.0 */
/* Ends the connections and peers that nobody uses. */
#ifndef IPOIB_REAPER_H
#define IPOIB_REAPER_H

#include "ipoib.h"

void ipoib_reaper_start(struct ipoib_dev *priv);
void ipoib_reaper_stop(struct ipoib_dev *priv);

#endif
