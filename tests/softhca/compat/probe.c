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

#ifdef PROBE_STREAM_OPEN
#include <linux/fs.h>
void *probe = stream_open;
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

#ifdef PROBE_WIDE_PORT_NUMBERS
#include <rdma/ib_verbs.h>
int query(struct ib_device *device, u32 port, struct ib_port_attr *attr);
const struct ib_device_ops probe = { .query_port = query };
#endif

#ifdef PROBE_KERNEL_CAP_FLAGS
#include <rdma/ib_verbs.h>
int probe = IBK_LOCAL_DMA_LKEY;
#endif

#ifdef PROBE_CORE_ALLOCATES_QP
#include <rdma/ib_verbs.h>
const struct ib_device_ops probe = { .size_ib_qp = 1 };
#endif

#ifdef PROBE_CREATE_USER_AH
#include <rdma/ib_verbs.h>
const struct ib_device_ops probe = { .create_user_ah = NULL };
#endif

#ifdef PROBE_RXE_QUEUE_BUF
#include <rdma/rdma_user_rxe.h>
int probe = sizeof(struct rxe_queue_buf);
#endif

#ifdef PROBE_RXE_AH_NUM
#include <rdma/rdma_user_rxe.h>
int probe = sizeof(struct rxe_create_ah_resp);
#endif

#ifdef PROBE_CQC_APU_ELEMENT
#include <linux/mlx5/device.h>
int probe = offsetof(struct mlx5_ifc_cqc_bits, c_eqn_or_apu_element);
#endif

#ifdef PROBE_IFC_FLOW_DESTINATION
#include <linux/mlx5/device.h>
int probe = MLX5_IFC_FLOW_DESTINATION_TYPE_TIR;
#endif
