/* SPDX-License-Identifier: GPL-2.0 */
/* What an interface's queues need to know of the HCA that they share with others. */
#ifndef IPOIB_HCA_H
#define IPOIB_HCA_H

#include "ipoib.h"

int ipoib_hca_use_create(struct ipoib_dev *priv);
void ipoib_hca_use_destroy(struct ipoib_dev *priv);

unsigned int ipoib_hca_near_cpus(struct ib_device *hca);
unsigned int ipoib_hca_vector(const struct ipoib_dev *priv, unsigned int channel);
int ipoib_hca_node(const struct ipoib_dev *priv, unsigned int channel);
bool ipoib_hca_failed(const struct ipoib_dev *priv);

#endif
