// SPDX-License-Identifier: GPL-2.0
/* Each section that compiles becomes a HAVE_ macro in compat/config.h. */

#ifdef PROBE_CREATE_CQ_BUNDLE
#include <rdma/ib_verbs.h>
int create(struct ib_cq *cq, const struct ib_cq_init_attr *attr, struct uverbs_attr_bundle *attrs);
const struct ib_device_ops probe = { .create_cq = create };
#endif

#ifdef PROBE_REG_MR_DMAH
#include <rdma/ib_verbs.h>
int probe = sizeof(struct ib_dmah);
#endif

#ifdef PROBE_DMA_MAP_PHYS
#include <linux/dma-map-ops.h>
const struct dma_map_ops probe = { .map_phys = NULL };
#endif

#ifdef PROBE_HRTIMER_SETUP
#include <linux/hrtimer.h>
void *probe = hrtimer_setup;
#endif

#ifdef PROBE_LINUX_UNALIGNED_H
#include <linux/unaligned.h>
#endif

#ifdef PROBE_LINUX_HEX_H
#include <linux/hex.h>
#endif

#ifdef PROBE_CQ_PERIOD_MODE_MODIFY
#include <linux/mlx5/cq.h>

int probe = MLX5_CQ_MODIFY_PERIOD_MODE;
#endif
