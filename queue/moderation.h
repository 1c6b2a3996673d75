/* SPDX-License-Identifier: GPL-2.0 */
/* How long a channel's CQs wait before they interrupt. */
#ifndef IPOIB_MODERATION_H
#define IPOIB_MODERATION_H

#include "ipoib.h"

struct ipoib_channel;

/**
 * struct ipoib_channel_load - what adaptive moderation knows of a channel; only NAPI writes it
 * @packets: received so far
 * @bytes: their length
 * @interrupts: how often the channel was armed
 * @dim: the state of the kernel's algorithm
 */
struct ipoib_channel_load {
	u64 packets;
	u64 bytes;
	u16 interrupts;
	struct dim dim;
};

void ipoib_moderation_init(struct ipoib_channel *ch);
void ipoib_moderation_stop(struct ipoib_channel *ch);
void ipoib_moderation_sample(struct ipoib_channel *ch);
void ipoib_moderation_add_cq(struct ipoib_channel *ch, struct ib_cq *ibcq);
int ipoib_moderation_set(struct ipoib_dev *priv, struct ipoib_moderation moderation);

#endif
