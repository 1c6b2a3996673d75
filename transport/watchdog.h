/* SPDX-License-Identifier: GPL-2.0 */
/* Gets a provider's queues going again when they have stopped. */
#ifndef IPOIB_WATCHDOG_H
#define IPOIB_WATCHDOG_H

#include "ipoib.h"

struct ipoib_watchdog {
	struct ipoib_dev *priv;
	struct timer_list timer;
	unsigned long next_tick;
	unsigned int ticks;
	bool hung;		/* polling did not help, so the queues must be replaced */
};

void ipoib_watchdog_init(struct ipoib_watchdog *watchdog, struct ipoib_dev *priv);
void ipoib_watchdog_reset(struct ipoib_watchdog *watchdog);
void ipoib_watchdog_resume(struct ipoib_watchdog *watchdog);
void ipoib_watchdog_pause(struct ipoib_watchdog *watchdog);

#endif
